package doctor

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/instructions"
)

const (
	// modulePath is in every build of ours, stripped or not.
	modulePath = "github.com/gcl-lock/gcl"
	// readLimit is several times the size of our programs.
	readLimit = 32 << 20

	longName = "type 'git commit-lock' in its place"
)

func (e *examination) checkPrograms() {
	if path, err := exec.LookPath("gcl"); err == nil && !isOurs(path) {
		e.add(Problem, "shadowed", path, "gcl on PATH is another program, "+path+"; GNU Common Lisp has that name too",
			longName+", or put this program's directory first on PATH")
	}
	path, err := exec.LookPath("git-commit-lock")
	if err != nil {
		level := Note
		if e.checkout.Top != "" && instructions.Installed(e.checkout.Top) {
			level = Problem
		}
		e.add(level, "not-on-path", "", "git-commit-lock is not on PATH, so 'git commit-lock', which agents are told to "+
			"run, does not work", "install git-commit-lock beside gcl, in a directory on PATH")
	} else if !isOurs(path) {
		e.add(Problem, "shadowed", path, "git-commit-lock on PATH is another program, "+path+", which may lack the "+
			"commands that agents are told to run", "put this program's directory first on PATH")
	}
}

// isOurs does not run the program, which could be anything.
func isOurs(path string) bool {
	self, _ := os.Executable()
	own, _ := os.Stat(self)
	if info, err := os.Stat(path); err == nil && os.SameFile(info, own) {
		return true
	}
	return bytes.Contains(readHead(path), []byte(modulePath))
}

// checkAliases reads the shells' start-up files, since a program cannot see the aliases of the shell that started it.
func (e *examination) checkAliases() {
	home, err := os.UserHomeDir()
	if err != nil {
		return
	}
	zsh := cmp.Or(os.Getenv("ZDOTDIR"), home)
	fish := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "fish")
	for _, path := range []string{
		filepath.Join(zsh, ".zshrc"), filepath.Join(home, ".bashrc"), filepath.Join(home, ".bash_aliases"),
		filepath.Join(home, ".bash_profile"), filepath.Join(fish, "config.fish"),
	} {
		if source := aliasIn(string(readHead(path))); source != "" {
			e.add(Note, "shadowed", path, path+" makes gcl an alias, through "+source+", so in that shell gcl is not "+
				"this program", longName+", or end that file with 'unalias gcl'")
		}
	}
}

// aliasIn says what in a start-up file leaves gcl an alias, if anything.
func aliasIn(script string) (source string) {
	var inPlugins bool
	for line := range strings.Lines(strings.TrimPrefix(script, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=()'\";", r) })
		first := cmp.Or(words...)
		inPlugins = inPlugins || first == "plugins" || first == "plugins+"
		switch named := slices.Contains(words, "gcl"); {
		case named && (slices.Contains(words, "unalias") || first == "abbr" && slices.Contains(words, "--erase")):
			source = ""
		case (first == "alias" || first == "abbr") && aliasName(words[1:]) == "gcl" && !strings.Contains(line, "commit-lock"):
			source = "the line '" + strings.TrimSpace(line) + "'"
		case inPlugins && slices.Contains(words, "git"):
			source = "the git plugin of oh-my-zsh or oh-my-bash, where it means git clone"
		}
		inPlugins = inPlugins && !strings.Contains(line, ")")
	}
	return source
}

func aliasName(arguments []string) string {
	return cmp.Or(slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return word[0] == '-' })...)
}

func readHead(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, readLimit))
	return content
}
