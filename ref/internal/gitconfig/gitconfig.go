// Package gitconfig reads settings from git's configuration. Starting git costs more than the rest of a hook, so the
// files of every scope are read here, and git is asked only when the answer depends on something that it alone knows.
package gitconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

const (
	// includeLimit is git's own limit on nested includes.
	includeLimit   = 10
	worktreeConfig = "extensions.worktreeconfig"
)

// Values holds the last value of each key that is set. A key without "=" has the value "true".
type Values map[string]string

// Bool reads a value as git does. A key that is unset, or no boolean, is false.
func (v Values) Bool(key string) bool { return isTrue(v[key]) }

func isTrue(value string) bool {
	on, _ := ParseBool(value)
	return on
}

// ParseBool knows git's words for true and false, and decimal numbers.
func ParseBool(value string) (on, known bool) {
	switch strings.ToLower(value) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off", "":
		return false, true
	}
	number, err := strconv.Atoi(value)
	return err == nil && number != 0, err == nil
}

// Get returns the given keys, each a lower-case "section.name", as git sees them in the repository with these
// directories. Outside a repository both are empty.
func Get(ctx context.Context, gitDir, commonDir string, keys ...string) (Values, error) {
	if values, certain := readFiles(gitDir, commonDir, keys); certain {
		return values, nil
	}
	return askGit(ctx, gitDir, keys)
}

// Git returns a git command with which `git config` sees what git's other commands do.
func Git(ctx context.Context, args ...string) *exec.Cmd {
	git := exec.CommandContext(ctx, "git", args...)
	// This variable would hide every other file, and only from `git config`.
	git.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_CONFIG=") })
	return git
}

func askGit(ctx context.Context, gitDir string, keys []string) (Values, error) {
	listing, err := Git(ctx, "--git-dir", cmp.Or(gitDir, os.DevNull), "config", "--list", "-z").Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("git config: %s", strings.TrimSpace(string(failure.Stderr)))
	}
	values := Values{}
	for item := range strings.SplitSeq(string(listing), "\x00") {
		key, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		if slices.Contains(keys, key) {
			values[key] = value
		}
	}
	return values, err
}

// A reader goes through files in git's order, so that the last value wins.
type reader struct {
	keys   []string
	values Values
	// perWorktree is whether the file that was read last turns on config.worktree.
	perWorktree bool
	uncertain   bool
}

func readFiles(gitDir, commonDir string, keys []string) (values Values, certain bool) {
	r := reader{keys: keys, values: Values{}, uncertain: environmentMatters(keys)}
	system, surely := systemFiles()
	for _, path := range system {
		r.read(path, surely, 0)
	}
	for _, path := range globalFiles() {
		r.read(path, true, 0)
	}
	if r.perWorktree = false; gitDir != "" {
		r.read(filepath.Join(commonDir, "config"), true, 0)
	}
	if r.perWorktree {
		r.read(filepath.Join(gitDir, "config.worktree"), true, 0)
	}
	return r.values, !r.uncertain
}

// read takes in a file and those that it includes. If git may or may not read it, it matters only if it sets a key.
func (r *reader) read(path string, surely bool, depth int) {
	content, err := os.ReadFile(path)
	if osfile.IsAbsent(err) {
		return
	}
	entries, wellFormed := parse(string(content))
	if err != nil || !wellFormed || depth > includeLimit {
		r.uncertain = true
	}
	for _, e := range entries {
		switch {
		case r.uncertain:
			return
		case slices.Contains(r.keys, e.key):
			r.values[e.key], r.uncertain = e.value, !surely
		case e.key == worktreeConfig && depth == 0:
			r.perWorktree = isTrue(e.value)
		case e.key == "include.path":
			r.include(path, e.value, surely, depth)
		case strings.HasPrefix(e.key, "includeif.") && strings.HasSuffix(e.key, ".path"):
			r.include(path, e.value, false, depth)
		}
	}
}

func (r *reader) include(from, path string, surely bool, depth int) {
	switch rest, inHome := strings.CutPrefix(path, "~/"); {
	case inHome:
		path = home() + "/" + rest
	case strings.HasPrefix(path, "~"), strings.HasPrefix(path, "%("):
		r.uncertain = true
		return
	case !filepath.IsAbs(path):
		dir, _ := filepath.Split(from)
		path = dir + path
	}
	r.read(path, surely, depth+1)
}

// environmentMatters tells whether `git -c` or its equivalents may set one of the keys.
func environmentMatters(keys []string) bool {
	given := os.Getenv("GIT_CONFIG_PARAMETERS")
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for i := range count {
		key, set := os.LookupEnv("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		if !set {
			return true
		}
		given += " " + key
	}
	given = strings.ToLower(given)
	return strings.Contains(given, "include") ||
		slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(given, key) })
}
