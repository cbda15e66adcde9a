// Package script plays testscript files as cases, with the commands that every profile needs. docs/conformance.md
// lists them.
package script

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/suite"
)

// Call is one use of a command in a script.
type Call struct {
	*sandbox.Box
	Script *testscript.TestScript
	// Negated says that the line starts with "!".
	Negated bool
	Args    []string
}

// Command is a script command.
type Command struct {
	// Usage names the arguments. Those in brackets are optional, and "!" in front allows negation.
	Usage string
	Run   func(Call)
}

// Dialect is what a profile adds to the script language.
type Dialect struct {
	Commands map[string]Command
	// Variables returns NAME=value entries for scripts. The implementation does not get them.
	Variables func(*sandbox.Box) []string
}

// Cases reads the scripts in a directory. The file topic-rest.txtar is the case topic/rest, and starts with
//
//	# A summary, which may take several lines.
//	# checks: ID...
//	# needs: NEED...
//
// The last line is optional. Among the needs, "slow" stands for suite.Case.Slow.
func Cases(files fs.FS, dir string, dialect Dialect) ([]suite.Case, error) {
	names, err := fs.Glob(files, dir+"/*.txtar")
	if err != nil {
		return nil, err
	}
	cases := make([]suite.Case, len(names))
	for i, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		cases[i] = parseHeader(string(data))
		cases[i].Name = strings.Replace(strings.TrimSuffix(path.Base(name), ".txtar"), "-", "/", 1)
		cases[i].Play = func(b *sandbox.Box) { dialect.play(b, txtar.Parse(data)) }
	}
	return cases, nil
}

func parseHeader(text string) (c suite.Case) {
	for line := range strings.Lines(text) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "# ")
		if !isComment {
			break
		}
		if ids, found := strings.CutPrefix(comment, "checks:"); found {
			c.Requirements = strings.Fields(ids)
		} else if needs, found := strings.CutPrefix(comment, "needs:"); found {
			all := strings.Fields(needs)
			c.Slow = slices.Contains(all, "slow")
			c.Needs = slices.DeleteFunc(all, func(need string) bool { return need == "slow" })
		} else if c.Requirements == nil {
			c.Summary = strings.TrimSpace(c.Summary + " " + comment)
		}
	}
	return c
}

func (d Dialect) play(b *sandbox.Box, archive *txtar.Archive) {
	b.Check(txtar.Write(archive, b.Work))
	file := filepath.Join(b.Root, "case.txt")
	b.Check(os.WriteFile(file, traced(archive.Comment), 0o666))
	commands := maps.Clone(generalCommands)
	maps.Copy(commands, d.Commands)
	t := &runT{box: b}
	params := testscript.Params{
		Files: []string{file}, WorkdirRoot: b.Root,
		Setup: func(env *testscript.Env) error {
			env.Cd = b.Work
			env.Vars = slices.Concat(env.Vars, b.Environ(), d.Variables(b), []string{
				"WORK=" + b.Work, "MARKS=" + b.Marks, "HELPER=" + helper.Do()[0],
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			traceCommand: func(_ *testscript.TestScript, _ bool, args []string) {
				t.line = args[0]
				b.Step("> %s", t.line)
			},
		},
	}
	for name, command := range commands {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if !command.accepts(negated, args) {
				ts.Fatalf("usage: %s %s", name, command.Usage)
			}
			b.Dir = ts.MkAbs(".")
			command.Run(Call{Box: b, Script: ts, Negated: negated, Args: args})
		}
	}
	testscript.RunT(t, params)
	if t.failed {
		b.Fail(t.line, t.problem())
	}
}

func (c Command) accepts(negated bool, args []string) bool {
	usage, negatable := strings.CutPrefix(c.Usage, "!")
	required, _, _ := strings.Cut(usage, "[")
	return (negatable || !negated) && len(args) >= len(strings.Fields(required)) &&
		(len(args) <= len(strings.Fields(usage)) || strings.Contains(usage, "..."))
}

// traceCommand is put before each line, so that a failure can show the steps that led to it.
const traceCommand = "trace-line"

func traced(script []byte) (out []byte) {
	for line := range strings.Lines(string(script)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			out = fmt.Appendf(out, "%s '%s'\n%s\n", traceCommand, strings.ReplaceAll(line, "'", "''"), line)
		}
	}
	return out
}

// runT stands in for *testing.T. It hears only of failures of testscript's own commands; ours end the case directly.
type runT struct {
	box    *sandbox.Box
	line   string
	log    string
	failed bool
}

// abandon unwinds testscript, which hands over its log only then.
type abandon struct{}

var failureLine = regexp.MustCompile(`(?s)FAIL: .*?case\.txt:\d+: (.*)`)

func (t *runT) Run(_ string, body func(testscript.T)) {
	defer func() {
		if r := recover(); r != nil && r != (abandon{}) {
			panic(r)
		}
	}()
	body(t)
}

func (t *runT) FailNow() {
	t.failed = true
	panic(abandon{})
}

func (t *runT) Fatal(args ...any) {
	t.Log(args...)
	t.FailNow()
}

func (t *runT) Log(args ...any)  { t.log += fmt.Sprint(args...) }
func (t *runT) Skip(args ...any) { t.box.Skip(fmt.Sprint(args...)) }
func (t *runT) Parallel()        {}
func (t *runT) Verbose() bool    { return false }

func (t *runT) problem() string {
	if match := failureLine.FindStringSubmatch(t.log); match != nil {
		return strings.TrimSpace(match[1])
	}
	return t.log
}
