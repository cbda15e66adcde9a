package commit

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// The git commands of a hook that the skip-worktree flag alone gets wrong.
var (
	// stagingCommands refuse a file that has the flag, though the hook may have generated it.
	stagingCommands = []string{"add", "stage", "rm", "mv", "update-index"}
	// sweepingCommands can take away untracked files, which have no flag.
	sweepingCommands = []string{"stash", "clean"}
)

// standInForGit runs a hook's git command.
func (p *plan) standInForGit(ctx context.Context, args []string) error {
	at := proc.GitCommandAt(args)
	switch {
	case at == len(args):
	case slices.Contains(stagingCommands, args[at]):
		return p.stageForHook(ctx, args, at)
	case slices.Contains(sweepingCommands, args[at]):
		ignoreAll := p.work.path("ignore-all")
		if err := os.WriteFile(ignoreAll, []byte("*\n"), 0o666); err != nil {
			return err
		}
		args = append([]string{"-c", "core.excludesFile=" + ignoreAll}, args...)
	}
	return p.runForHook(p.work.index(hookIndex), args)
}

func (p *plan) runForHook(index string, args []string) error {
	cmd := exec.Command(p.program, args...)
	cmd.Env = append(os.Environ(), "GIT_INDEX_FILE="+index)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// stageForHook runs the command on an index without the shield, and copies back the entries that may be committed.
func (p *plan) stageForHook(ctx context.Context, args []string, at int) error {
	trial := p.work.index("trial-" + strconv.Itoa(os.Getpid()))
	defer os.Remove(trial)
	before, err := p.unshield(ctx, trial)
	if err != nil {
		return err
	}
	failure := p.runForHook(trial, args)
	after, err := p.readIndex(ctx, trial)
	if err != nil {
		return err
	}
	admitted, refused := p.judge(diffEntries(before.entries, after.entries), p.namedByHook(args, at))
	if len(refused) > 0 {
		return p.refuse(errMayBePeers(refused))
	}
	p.noteGenerated(admitted)
	return errors.Join(appendList(p.work.path(admittedFile), admitted.paths()),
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
		if e.extended&flagSkipWorktree != 0 {
			skipped[e.path] = true
		}
	}
	index, err := p.readIndex(ctx, p.work.index(hookIndex))
	if err != nil {
		return nil, err
	}
	return index, p.writeIndex(to, index, func(e indexEntry) bool { return skipped[e.path] })
}

// namedByHook returns the paths among a git command's arguments. It leaves out each directory that has the caller's
// files, since `git add .` or `git add src` says nothing about whose the other changes there are.
func (p *plan) namedByHook(args []string, at int) pathSet {
	dir, _ := os.Getwd()
	for i := range at {
		if args[i] == "-C" && filepath.IsAbs(args[i+1]) {
			dir = args[i+1]
		} else if args[i] == "-C" {
			dir = filepath.Join(dir, args[i+1])
		}
	}
	shared, named := withParents(append(p.changes.paths(), ".")), pathSet{}
	for _, arg := range args[at+1:] {
		path, err := p.locate(dir, arg)
		if fromTop, found := strings.CutPrefix(arg, ":/"); found {
			path, err = p.locate(p.top, fromTop)
		}
		if err == nil && !shared[path] {
			named[path] = true
		}
	}
	return named
}

// judge decides whose each change is that a hook has staged. What it neither admits nor refuses is left out: a peer's
// edit, which the hook did not touch and did not ask for by name.
func (p *plan) judge(staged changes, named pathSet) (admitted changes, refused []string) {
	isOwn, leftByHooks := p.ownPaths(), p.leftByHooks()
	for _, c := range staged {
		switch stamp := p.dirty[c.path]; {
		case isOwn(c.path), (stamp == "" || leftByHooks[c.path]) && named.covers(c.path):
			admitted = append(admitted, c)
		case stamp != p.stamp(c.path) || named[c.path]:
			refused = append(refused, c.path)
		}
	}
	return admitted, refused
}
