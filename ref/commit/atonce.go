package commit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/gcl-lock/gcl/ref/commitlock"
)

// commitAtOnce is the way to commit when git will run nothing but itself. That takes milliseconds, so index.lock is held
// throughout, which also keeps a git that ignores the commit lock from starting a commit.
func (p *Pending) commitAtOnce(ctx context.Context, hold *commitlock.Hold) (Result, error) {
	if err := p.work.lockIndex(ctx, p.wait); err != nil {
		return Result{}, err
	}
	becomesShared, err := p.catchUp(ctx)
	if err != nil {
		return Result{}, err
	}
	wanted, next := p.work.index(wantedIndex), p.work.index(wantedIndex)
	if !becomesShared {
		if next, err = p.work.index(nextIndex), p.prepareNext(ctx, p.changes); err != nil {
			return Result{}, err
		}
	}
	if err := p.openJournal(p.changes.paths()); err != nil {
		return Result{}, err
	}
	failure := hold.Run(ctx, p.gitCommit(wanted, "core.hooksPath="+p.hooks))
	commit, err := p.findCommit(context.WithoutCancel(ctx), failure == nil)
	if commit == "" {
		return Result{}, cmp.Or(err, refusedByGit(failure))
	}
	// If this fails, tidy tries again.
	_ = p.land(next)
	return Result{commit, p.base.shortBranch(), p.changes.paths()}, nil
}

func refusedByGit(failure error) error { return fmt.Errorf("git commit failed: %w", failure) }

// nearbyCommits is more than can land between our reading HEAD and our git doing so.
const nearbyCommits = 10

// findCommit returns the commit that git made, which it may have done even if it was then killed.
//
// A git that was already running, or `git update-ref`, can move the branch just before our git reads it. Our commit
// would then undo theirs, so it is taken back.
func (p *Pending) findCommit(ctx context.Context, succeeded bool) (string, error) {
	now, err := p.head(ctx)
	if err != nil || !succeeded && now.commit == p.base.commit {
		return "", err
	}
	if _, parents, known := p.commitHeader(now.commit); succeeded && known && strings.Join(parents, " ") == p.base.commit {
		return now.commit, nil
	}
	args := []string{"rev-list", "--first-parent", "--reverse", "--parents", now.commit}
	if p.base.commit != "" {
		args = append(args, "^"+p.base.commit)
	}
	history, err := p.query(ctx, append(args, "--")...)
	if err != nil || history == "" {
		return "", cmp.Or(err, p.errMoved())
	}
	lines := strings.Split(history, "\n")
	for _, line := range lines[:min(len(lines), nearbyCommits)] {
		commit, parent, _ := strings.Cut(line, " ")
		switch made, err := p.committed(ctx, p.base.commit, commit); {
		case err != nil:
			return "", err
		case !maps.Equal(made.byPath(), p.changes.byPath()):
		case parent == p.base.commit:
			return commit, nil
		case succeeded:
			return "", cmp.Or(p.takeBack(ctx, commit, parent), p.errMoved())
		}
	}
	return "", p.errMoved()
}

func (p *Pending) takeBack(ctx context.Context, commit, parent string) error {
	if _, err := p.query(ctx, "update-ref", "-m", "commit: taken back", "HEAD", parent, commit); err != nil {
		return fmt.Errorf("commit %s undoes the one before it, which was made without the lock, and could not be "+
			"taken back: %w", commit, err)
	}
	return nil
}

func (p *plan) errMoved() error {
	return fmt.Errorf("%s was moved by a program that did not hold the lock; try again", p.base)
}
