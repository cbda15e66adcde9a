package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// Capability is the name under which the spec knows HandOver.
const Capability = "clean-hand-over"

// HandOver keeps what one hold staged out of the next hold's commit, unless the hold succeeded.
type HandOver struct {
	config commitlock.Config
	hold   *commitlock.Hold
	// snapshot is the index as it was when the hold began. It is nil when there is nothing to do at the end.
	snapshot *item
}

// Begin starts the hand-over of a hold in the current directory's repository, before the hold's work. It repairs what
// earlier holds left, and fails only if that must be done and cannot be. Where they left nothing, it starts no git.
//
// With keepIndex, what this hold stages stays staged however it ends. A hold that has re-entered another is part of it,
// and has no hand-over of its own.
func Begin(ctx context.Context, config commitlock.Config, hold *commitlock.Hold, keepIndex bool) (*HandOver, error) {
	h := &HandOver{config: config, hold: hold}
	if config.GitDir == "" || hold.Reentered() {
		return h, nil
	}
	if err := takeOver(ctx, config, hold); err != nil {
		return nil, err
	}
	// Under a hook, index.lock may belong to the git that is waiting for us.
	if os.Getenv("GIT_INDEX_FILE") == "" {
		err := patienceOf(config, idlePatience, ".").untilFree(ctx, config.GitDir)
		if _, busy := errors.AsType[*BusyError](err); busy {
			warnerOf(config)(err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	if keepIndex {
		return h, nil
	}
	snapshot := item{gitDir: config.GitDir, kind: kindRun, since: time.Now(), head: headUnknown, owner: hold.Token()}
	if start, known := headFromFiles(config.GitDir); known {
		snapshot.head = start.commit
	}
	switch err := takeSnapshot(snapshot); {
	case err == nil:
		h.snapshot = &snapshot
	case osfile.Writable(config.GitDir) == nil:
		warnerOf(config)(fmt.Sprintf("if this hold fails, what it staged will stay staged: %v", err))
	}
	return h, nil
}

// takeSnapshot writes an empty file for a missing index.
func takeSnapshot(snapshot item) error {
	index := indexPath(snapshot.gitDir)
	if os.Link(index, snapshot.path()) == nil {
		return nil
	}
	if !exists(index) {
		return osfile.Create(snapshot.path(), "")
	}
	return copyIndex(index, snapshot.path())
}

// End finishes the hand-over, before the lock is released. After a failure it unstages what the hold staged. What it
// cannot do is left to the next holder.
func (h *HandOver) End(ctx context.Context, succeeded bool) {
	if h.snapshot == nil {
		return
	}
	select {
	case <-h.hold.Lost():
		succeeded = false
	default:
	}
	if succeeded {
		_ = osfile.Remove(h.snapshot.path())
		return
	}
	// The signal that ended the command must not end the repair.
	err := h.repair(context.WithoutCancel(ctx))
	if err != nil {
		warnerOf(h.config)(fmt.Sprintf("what this hold staged is left for the next one to unstage: %v", err))
	}
}

func (h *HandOver) repair(ctx context.Context) error {
	if !exists(h.snapshot.path()) {
		// We were robbed, and the new holder has seen to it.
		return nil
	}
	r, err := openRepo(ctx, warnerOf(h.config))
	if err != nil {
		// Without a working tree nothing was staged.
		return osfile.Remove(h.snapshot.path())
	}
	wait := patienceOf(h.config, idlePatience, r.top)
	during := func() span {
		return spanFrom(h.snapshot.since).endedBySuccessor(h.config.Log, h.hold.Token(), false)
	}
	r.clearOrphans(ctx, spans{during()}, wait.limit)
	if err := r.unstage(ctx, wait, endedHold{h.snapshot, during, "this hold"}); err != nil {
		return err
	}
	_ = osfile.Remove(h.snapshot.path())
	return nil
}

func warnerOf(config commitlock.Config) func(string) {
	if config.Warn == nil {
		return func(string) {}
	}
	return config.Warn
}

// leftovers is what the holds before this one left unfinished.
type leftovers struct {
	config commitlock.Config
	stolen *commitlock.Record
	items  []item
}

func findLeftovers(config commitlock.Config, stolen *commitlock.Record) (left leftovers, expired []item) {
	left = leftovers{config: config, stolen: stolen}
	items, _ := listStore(config.GitDir)
	for _, found := range items {
		if found.kind == kindRun || found.kind == kindCommit {
			left.items = append(left.items, found)
		} else if found.expired() {
			expired = append(expired, found)
		}
	}
	return left, expired
}

func (l leftovers) none() bool { return len(l.items) == 0 && l.stolen == nil }

// spanOf is the time of the hold that left an item.
func (l leftovers) spanOf(left item) span {
	s := span{from: left.since, until: left.since.Add(longestOverrun)}
	if l.stolen != nil && l.stolen.Token == left.owner {
		s.until = l.stolenSpan().until
	}
	return s.endedBySuccessor(l.config.Log, left.owner, true)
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
	left, expired := findLeftovers(config, hold.Stolen())
	for _, old := range expired {
		_ = os.RemoveAll(old.path())
	}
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
	if err := osfile.Create(unknown.path(), ""); err != nil {
		return nil
	}
	return r.settleItem(ctx, unknown, hold.Token(), r.unstage(ctx, wait, endedHold{&unknown, left.stolenSpan, "an earlier hold"}))
}

// settleItem removes an item after its repair. A repair that can succeed later is kept for later, and fails this hold.
// One that never can, as with a damaged file, must not fail every hold from now on.
func (r *repo) settleItem(ctx context.Context, left item, token string, outcome error) error {
	if _, busy := errors.AsType[*BusyError](outcome); busy || outcome != nil && ctx.Err() != nil {
		if adopted := left; left.kind == kindRun {
			// Or the next holder would take our release for that of a hold that knows nothing of hand-over.
			adopted.owner = token
			_ = os.Rename(left.path(), adopted.path())
		}
		return cmp.Or(context.Cause(ctx), fmt.Errorf("an earlier hold left the index in need of repair, but %w", outcome))
	}
	if outcome != nil && !errors.Is(outcome, fs.ErrNotExist) {
		r.warn(fmt.Sprintf("cannot repair the index after an earlier hold, so check 'git status': %v", outcome))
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
	left, _ := findLeftovers(config, dead)
	return r.orphans(ctx, left.spans(), time.Second), context.Cause(ctx)
}
