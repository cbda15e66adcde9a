package commit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// stagingCommands refuse a file that has the skip-worktree flag, though the hook may have generated it.
var stagingCommands = []string{"add", "stage", "rm", "mv", "update-index"}

// standInForGit runs a hook's git command. Untracked files have no flag to shield them, so they are passed off as ignored.
func (p *plan) standInForGit(ctx context.Context, args []string) error {
	at := proc.GitCommandAt(args)
	switch {
	case at == len(args):
	case slices.Contains(stagingCommands, args[at]):
		return p.stageForHook(ctx, args, at)
	case args[at] == "clean" && !slices.ContainsFunc(args[at+1:], cleansIgnored):
		// An exclusion given here outranks a "!" in .gitignore.
		args = slices.Insert(args, at+1, "--exclude=*")
	case args[at] == "stash":
		ignoreAll := p.work.path("ignore-all")
		if err := os.WriteFile(ignoreAll, []byte("*\n"), 0o666); err != nil {
			return err
		}
		args = append([]string{"-c", "core.excludesFile=" + ignoreAll}, args...)
	}
	return p.forHook(p.work.index(hookIndex), args).Run()
}

// cleansIgnored tells whether an argument of git clean has -x or -X, which aim at the very files that are ignored.
func cleansIgnored(arg string) bool {
	flags, _, _ := strings.Cut(arg, "e") // The rest is a pattern.
	return strings.HasPrefix(flags, "-") && strings.ContainsAny(flags, "xX")
}

func (p *plan) forHook(index string, args []string) *exec.Cmd {
	cmd := exec.Command(p.program, args...)
	cmd.Env = append(os.Environ(), "GIT_INDEX_FILE="+index)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// stageForHook runs the command on an index without the shield, and copies back the entries that may be committed.
func (p *plan) stageForHook(ctx context.Context, args []string, at int) error {
	trial := p.work.index("trial-" + strconv.Itoa(os.Getpid()))
	defer os.Remove(trial)
	before, err := p.unshield(ctx, trial)
	if err != nil {
		return err
	}
	cmd, dir := p.forHook(trial, args), commandDir(args[:at])
	listed, err := listedPaths(cmd, dir, args[at+1:])
	if err != nil {
		return err
	}
	failure := cmd.Run()
	after, err := p.readIndex(ctx, trial)
	if err != nil {
		return err
	}
	words := slices.Concat(args[at+1:], listed)
	admitted, refused, leftOut := p.judge(diffEntries(before.entries, after.entries), p.namedByHook(dir, words),
		p.matchedByHook(trial, args[:at], words))
	if len(refused) > 0 {
		return p.refuse(errMayBePeers(refused))
	}
	p.noteGenerated(admitted)
	return errors.Join(appendList(p.work.path(admittedFile), admitted.paths()), appendList(p.work.path(leftOutFile), leftOut),
		p.applyToKeep(ctx, p.work.index(hookIndex), admitted), failure)
}

// unshield copies hookIndex, with only the skip-worktree flags that the checkout itself has.
func (p *plan) unshield(ctx context.Context, to string) (*indexFile, error) {
	original, err := p.readIndex(ctx, p.work.index(wantedIndex))
	if err != nil {
		return nil, err
	}
	skipped := pathSet{}
	for _, e := range original.entries {
		if e.isSkipped() {
			skipped[e.path] = true
		}
	}
	index, err := p.readIndex(ctx, p.work.index(hookIndex))
	if err != nil {
		return nil, err
	}
	return index, p.writeIndex(to, index, func(e indexEntry) bool { return skipped[e.path] })
}

// commandDir returns the directory in which git works, given the options before its command.
func commandDir(options []string) string {
	dir, _ := os.Getwd()
	for i := 1; i < len(options); i++ {
		if options[i-1] == "-C" {
			dir = inDir(dir, options[i])
		}
	}
	return dir
}

func inDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// listedPaths returns the paths that a git command is to read from its input or a file, and leaves them for it to read.
func listedPaths(cmd *exec.Cmd, dir string, args []string) (paths []string, err error) {
	var source string
	for i, arg := range args {
		if file, found := strings.CutPrefix(arg, "--pathspec-from-file="); found {
			source = file
		} else if i > 0 && args[i-1] == "--pathspec-from-file" {
			source = arg
		} else if arg == "--stdin" {
			source = "-"
		}
	}
	var list []byte
	if source == "-" {
		list, err = io.ReadAll(cmd.Stdin)
		cmd.Stdin = bytes.NewReader(list)
	} else if info, err := os.Stat(inDir(dir, source)); err == nil && info.Mode().IsRegular() {
		// A pipe can be read only once, and git reports a file that cannot be read.
		list, _ = os.ReadFile(inDir(dir, source))
	}
	if bytes.IndexByte(list, 0) >= 0 {
		return splitNUL(string(list)), err
	}
	for line := range strings.Lines(string(list)) {
		line = strings.TrimRight(line, "\r\n")
		if unquoted, err := strconv.Unquote(line); err == nil && line[0] == '"' {
			line = unquoted
		}
		paths = append(paths, line)
	}
	return paths, err
}

// namedByHook returns the paths among a git command's arguments. It leaves out each directory that has the caller's
// files, since `git add .` or `git add src` says nothing about whose the other changes there are.
func (p *plan) namedByHook(dir string, words []string) pathSet {
	shared, named := withParents(append(p.changes.paths(), ".")), pathSet{}
	for _, word := range words {
		path, err := p.locate(dir, word)
		if fromTop, found := strings.CutPrefix(word, ":/"); found {
			path, err = p.locate(p.top, fromTop)
		}
		if err == nil && !shared[path] {
			named[path] = true
		}
	}
	return named
}

// matchedByHook returns the files that the patterns among a git command's arguments match. Like a directory, a pattern
// counts only if it has none of the caller's files.
func (p *plan) matchedByHook(index string, options, words []string) pathSet {
	list := append(slices.Clone(options), "ls-files", "-z", "--full-name")
	if p.base.commit != "" {
		// This adds the files that have been deleted.
		list = append(list, "--with-tree="+p.base.commit)
	}
	callers, matched := newPathSet(p.changes.paths()), pathSet{}
	for _, word := range words {
		// A file such as [id].ts is named already. An exclusion alone would match all other files.
		if len(callers) == 0 || !strings.ContainsAny(word, "*?[") || osfile.Exists(inDir(commandDir(options), word)) ||
			word[0] == ':' && (strings.ContainsAny(word, "!^") || strings.Contains(word, "exclude")) {
			continue
		}
		cmd := p.forHook(index, slices.Concat(list, []string{"--", word}))
		cmd.Stdin, cmd.Stdout = nil, nil
		listing, _, err := output(cmd)
		if paths := splitNUL(listing); err == nil && !slices.ContainsFunc(paths, callers.has) {
			for _, path := range paths {
				matched[path] = true
			}
		}
	}
	return matched
}

// judge decides whose each change is that a hook has staged. What it neither admits nor refuses is left out: a peer's
// edit, which the hook did not touch and did not ask for by name. Of those, it returns the ones that may instead be an
// earlier hook's work.
func (p *plan) judge(staged changes, named, matched pathSet) (admitted changes, refused, leftOut []string) {
	isOwn, leftByHooks := p.ownPaths(), p.leftByHooks()
	for _, c := range staged {
		switch stamp := p.dirty[c.path]; {
		case isOwn(c.path), (stamp == "" || leftByHooks[c.path]) && (named.covers(c.path) || matched[c.path]):
			admitted = append(admitted, c)
		case stamp != p.stamp(c.path) || named[c.path]:
			refused = append(refused, c.path)
		case leftByHooks[c.path]:
			leftOut = append(leftOut, c.path)
		}
	}
	return admitted, refused, leftOut
}
