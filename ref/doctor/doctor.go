// Package doctor finds what keeps the locks and the agents' hooks from working in a checkout, and mends what it can
// prove.
package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/guard"
	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// mendWait is long enough to clear a dead claim and then steal, and too short to sit behind a new holder.
const mendWait = time.Second

// Level says how much a finding matters.
type Level string

// A Note is worth knowing, but keeps nothing from working.
const (
	Note    Level = "note"
	Problem Level = "problem"
	Fixed   Level = "fixed"
)

// A Finding is one thing that is wrong. Its text may quote other programs', control characters included.
type Finding struct {
	Level Level `json:"level"`
	// Check is a stable name for the kind of finding.
	Check string `json:"check"`
	// Path is the file or directory concerned, if there is one.
	Path   string `json:"path"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Fixable is true if Fix can prove it safe to mend.
	Fixable bool `json:"fixable"`
}

const fixRemedy = "run 'git commit-lock doctor --fix'"

// An examination gathers findings.
type examination struct {
	config commitlock.Config
	lock   commitlock.Inspection
	// checkout has no Top outside a working tree.
	checkout proc.Checkout
	findings []Finding
}

func (e *examination) add(level Level, check, path, cause, remedy string) {
	e.findings = append(e.findings, Finding{level, check, path, cause, remedy, remedy == fixRemedy})
}

// Examine runs every check in the current directory's repository. It takes no lock. To learn whether the lock's
// directory is writable, and by which clock, it makes a file there for a moment.
func Examine(ctx context.Context, config commitlock.Config) ([]Finding, error) {
	lock, err := commitlock.Inspect(config)
	if err != nil {
		return nil, err
	}
	e := &examination{config: config, lock: lock}
	e.checkout.GitDir = config.GitDir
	e.checkout.Top, _ = gitdir.WorkTree(ctx)
	e.checkPlace()
	e.checkStore()
	e.checkStrays()
	e.checkLock()
	e.checkGitLocks(ctx)
	e.checkOverview(Survey(ctx))
	e.checkPrograms()
	e.checkAliases()
	return e.findings, context.Cause(ctx)
}

// Fix mends the fixable findings, and returns those as Fixed together with whatever remains.
//
// It deletes nothing itself. It takes each lock as a waiter would and goes through the hand-over, so every proof is made
// again at the moment of acting, and a holder that has arrived since is not disturbed.
func Fix(ctx context.Context, config commitlock.Config) ([]Finding, error) {
	before, err := Examine(ctx, config)
	if err != nil || !slices.ContainsFunc(before, func(f Finding) bool { return f.Fixable }) {
		return before, err
	}
	var failure error
	if slices.ContainsFunc(before, func(f Finding) bool { return f.Fixable && f.Check != staleGuard }) {
		failure = mend(ctx, config)
	}
	if slices.ContainsFunc(before, func(f Finding) bool { return f.Check == staleGuard }) {
		_, uncleared := guard.Clear(ctx, ".", false)
		failure = errors.Join(failure, uncleared)
	}
	after, err := Examine(ctx, config)
	var fixed []Finding
	for _, old := range before {
		remains := slices.IndexFunc(after, func(f Finding) bool { return f.Check == old.Check && f.Path == old.Path })
		switch {
		case !old.Fixable:
		case remains < 0:
			old.Level, old.Remedy = Fixed, ""
			fixed = append(fixed, old)
		case failure != nil:
			after[remains].Remedy = "try again once this is cured: " + failure.Error()
		}
	}
	return append(fixed, after...), err
}

func mend(ctx context.Context, config commitlock.Config) error {
	config.MaxWait, config.Reason = mendWait, "doctor --fix"
	hold, err := commitlock.Reclaim(ctx, config)
	if err != nil {
		return err
	}
	// This hold stages nothing, so it needs no snapshot and no End.
	_, err = commit.Begin(ctx, config, hold, true)
	if released := hold.Release(ctx); err == nil {
		return released
	}
	return err
}
