package main

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/gcl-lock/gcl/cmd/internal/cli"
)

const (
	// name is the page that git looks for when it is asked for `git commit-lock --help`.
	name = "git-commit-lock"
	// width is that of the help's paragraphs.
	width = 90
)

// withDescendants returns a command and all those below it that help shows.
func withDescendants(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			all = append(all, withDescendants(child)...)
		}
	}
	return all
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func (g *generator) manPages() {
	for _, command := range withDescendants(cli.NewRoot(name)) {
		g.manPage(command)
	}
	g.write("man/man1/gcl.1", ".so man1/"+name+".1\n")

	// The commands of the other programs cannot be imported, so their pages hold their help.
	g.manPage(&cobra.Command{Use: "gcl-mutex COMMAND", Short: "Take turns across machines", Long: g.ask("gcl-mutex", "help")})
	help := g.ask("gcl-conformance", "help")
	for _, command := range []string{"run", "interop", "race", "bench", "list"} {
		help += "\n\ngcl-conformance " + command + "\n\n" + g.ask("gcl-conformance", "help", command)
	}
	g.manPage(&cobra.Command{Use: "gcl-conformance COMMAND", Short: "Test an implementation of the gcl locks", Long: help})
}

// verbatim keeps the generator, which reads Markdown, from running tables together and dropping words such as <dir>.
func verbatim(text string) string { return "```\n" + strings.TrimRight(text, "\n") + "\n```" }

func (g *generator) manPage(command *cobra.Command) {
	command.Long = verbatim(cmp.Or(command.Long, command.Short))
	if command.HasAvailableSubCommands() {
		command.Long += "\n\n# COMMANDS"
		for _, child := range command.Commands() {
			if child.IsAvailableCommand() {
				command.Long += fmt.Sprintf("\n\n**%s**\n: %s", child.Name(), child.Short)
			}
		}
	}
	// The generator's own list of flags does not say what values they take.
	if command.HasAvailableLocalFlags() {
		command.Long += "\n\n# OPTIONS\n" + verbatim(command.LocalFlags().FlagUsagesWrapped(width))
	}
	command.InitDefaultHelpFlag()
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	command.Use = strings.ReplaceAll(command.Use, "[", `\[`)
	command.DisableAutoGenTag = true
	var page strings.Builder
	g.check(doc.GenMan(command, &doc.GenManHeader{Source: "gcl " + g.version, Manual: "gcl manual"}, &page))
	g.write("man/man1/"+pageName(command)+".1", page.String())
}

// webPage writes what git shows in place of a manual page on Windows. It stands alone, since it has to be copied.
func (g *generator) webPage() {
	page := fmt.Sprintf("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>%s</title>\n<h1>%[1]s %s</h1>\n",
		name, html.EscapeString(g.version))
	for _, command := range withDescendants(cli.NewRoot(name)) {
		page += fmt.Sprintf("<h2 id=%q>%s</h2>\n<pre>%s</pre>\n", pageName(command), command.CommandPath(),
			html.EscapeString(cmp.Or(command.Long, command.Short)+"\n\n"+command.UsageString()))
	}
	g.write("git-commit-lock/html/"+name+".html", page+"</html>\n")
}
