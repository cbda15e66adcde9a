package commit

import (
	"context"
	"errors"
	"fmt"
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
// With keepIndex, what this hold stages stays staged however it ends. A hold that has re-entered another answers only
// for what it stages itself.
func Begin(ctx context.Context, config commitlock.Config, hold *commitlock.Hold, keepIndex bool) (*HandOver, error) {
	h := &HandOver{config: config, hold: hold}
	// Under a hook, index.lock may belong to the git that is waiting for us.
	inHook := os.Getenv("GIT_INDEX_FILE") != ""
	if config.GitDir == "" || hold.Reentered() && inHook {
		return h, nil
	}
	if !hold.Reentered() {
		if err := takeOver(ctx, config, hold); err != nil {
			return nil, err
		}
	}
	if !hold.Reentered() && !inHook {
		err := patienceOf(config, idlePatience, "").untilFree(ctx, config.GitDir)
		if _, busy := errors.AsType[*BusyError](err); busy {
			warnerOf(config)(err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	if keepIndex {
		return h, nil
	}
	snapshot := item{gitDir: config.GitDir, kind: kindRun, since: time.Now(), head: headUnknown, owner: hold.Handle()}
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
	if err := osfile.MakeShared(storePath(snapshot.gitDir)); err != nil {
		return err
	}
	if !osfile.Exists(index) {
		return osfile.Create(snapshot.path(), "")
	}
	return linkIndex(index, snapshot.path())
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
	if !osfile.Exists(h.snapshot.path()) {
		// We were robbed, and the new holder has seen to it.
		return nil
	}
	r, err := openRepo(ctx, warnerOf(h.config))
	index := indexPath(h.config.GitDir)
	if err != nil && (!osfile.Exists(index) || osfile.SameFile(index, h.snapshot.path())) {
		// There may be no working tree, and nothing was staged.
		return osfile.Remove(h.snapshot.path())
	} else if err != nil {
		return err
	}
	wait := patienceOf(h.config, idlePatience, r.top)
	during := func() span {
		return spanFrom(h.snapshot.since).endedBySuccessor(h.config, h.hold.Token(), false)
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
