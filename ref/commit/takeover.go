package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// leftovers is what the holds before this one left unfinished.
type leftovers struct {
	config commitlock.Config
	stolen *commitlock.Record
	items  []item
}

func findLeftovers(config commitlock.Config, stolen *commitlock.Record) leftovers {
	items, _ := listItems(config.GitDir, storePath(config.GitDir))
	items = slices.DeleteFunc(items, func(found item) bool { return found.kind != kindRun && found.kind != kindCommit })
	return leftovers{config, stolen, items}
}

func (l leftovers) none() bool { return len(l.items) == 0 && l.stolen == nil }

// spanOf is the time of the hold that left an item.
func (l leftovers) spanOf(left item) span {
	s := span{from: left.since, until: left.since.Add(longestOverrun)}
	if l.stolen != nil && l.stolen.Token == left.owner {
		s.until = l.stolenSpan().until
	}
	return s.endedBySuccessor(l.config, left.owner, true)
}

func (l leftovers) stolenSpan() span {
	from := cmp.Or(l.stolen.Since, l.stolen.ModTime)
	return span{from: from, until: later(from.Add(l.stolen.Lease), l.stolen.ModTime).Add(longestOverrun)}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (l leftovers) spans() (all spans) {
	for _, left := range l.items {
		all = append(all, l.spanOf(left))
	}
	if l.stolen != nil {
		all = append(all, l.stolenSpan())
	}
	return all
}

// takeOver finishes or undoes what earlier holds left half done.
func takeOver(ctx context.Context, config commitlock.Config, hold *commitlock.Hold) error {
	left := findLeftovers(config, hold.Stolen())
	// Only a holder takes index.lock in this way, and we are the holder now.
	locker, wasLocked := indexLockOwner(config.GitDir)
	if wasLocked {
		locker.revoke()
		locker.unlockIndex()
	}
	if left.none() {
		return nil
	}
	r, err := openRepo(ctx, warnerOf(config))
	if err != nil {
		// There is no working tree here. A holder that has one will do the repair.
		return context.Cause(ctx)
	}
	wait := patienceOf(config, idlePatience, r.top)
	for _, interrupted := range left.items {
		if w, valid := namedWorkDir(r.gitDir, interrupted.owner); valid {
			w.revoke()
		}
	}
	r.clearOrphans(ctx, left.spans(), wait.limit)
	for _, found := range left.items {
		if found.kind == kindCommit {
			err = r.finishLanding(ctx, wait, found, wasLocked && locker.name == found.owner)
		} else {
			err = r.unstage(ctx, wait, endedHold{&found, func() span { return left.spanOf(found) }, "an earlier hold"})
		}
		if err := r.settleItem(ctx, found, hold.Token(), err); err != nil {
			return err
		}
	}
	// Every implementation that keeps snapshots also writes since.
	if left.stolen == nil || left.stolen.Token == "" || !left.stolen.Since.IsZero() {
		return nil
	}
	unknown := item{gitDir: r.gitDir, kind: kindRun, since: left.stolen.ModTime, head: headNoSnapshot, owner: hold.Token()}
	if osfile.MakeShared(storePath(r.gitDir)) != nil || osfile.Create(unknown.path(), "") != nil {
		return nil
	}
	return r.settleItem(ctx, unknown, hold.Token(), r.unstage(ctx, wait, endedHold{&unknown, left.stolenSpan, "an earlier hold"}))
}

// settleItem removes an item after its repair. A repair that had to wait too long fails this hold, and is left for the
// next. Any other failure must not keep the user from running the command that cures it, so it is only tried again.
func (r *repo) settleItem(ctx context.Context, left item, token string, outcome error) error {
	if _, busy := errors.AsType[*BusyError](outcome); busy || outcome != nil && ctx.Err() != nil {
		if adopted := left; left.kind == kindRun {
			// Or the next holder would take our release for that of a hold that knows nothing of hand-over.
			adopted.owner = token
			_ = os.Rename(left.path(), adopted.path())
		}
		return cmp.Or(context.Cause(ctx), fmt.Errorf("an earlier hold left the index in need of repair, but %w", outcome))
	}
	if outcome != nil && osfile.Exists(left.path()) {
		r.warn(fmt.Sprintf("cannot repair the index after an earlier hold, so check 'git status': %v", outcome))
		if time.Since(left.since) < longestOverrun {
			return nil
		}
	}
	_ = osfile.Remove(left.path())
	return nil
}

// Orphans returns git's lock files in the current directory's repository, index.lock among them, that provably belong
// to a hold that has ended. It changes nothing; the next holder's Begin sets them aside.
//
// No hold may be under way. dead is the record of a stale lock with its ModTime, or nil if the lock is free.
func Orphans(ctx context.Context, config commitlock.Config, dead *commitlock.Record) ([]string, error) {
	r, err := openRepo(ctx, warnerOf(config))
	if err != nil {
		return nil, err
	}
	left := findLeftovers(config, dead)
	return r.orphans(ctx, left.spans(), time.Second), context.Cause(ctx)
}
