package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// endedHold is a hold that failed, died or was robbed.
type endedHold struct {
	snapshot *item
	// during is asked again once the index is locked, since a robbed hold's successor may have begun meanwhile.
	during func() span
	// name is what a message calls it.
	name string
}

// unstage takes back what was staged during a hold. It leaves a merge, a rebase or a conflict alone, and never touches
// the working tree. Another's unlocked `git add` looks the same as the hold's, so the user is told how to undo this.
func (r *repo) unstage(ctx context.Context, wait patience, hold endedHold) error {
	// Most failures stage nothing, and need not wait for index.lock.
	undo, err := r.stagedDuring(ctx, r.sharedIndex(), hold)
	if err == nil && len(undo) > 0 {
		saved := item{gitDir: r.gitDir, kind: kindSaved, since: time.Now(), owner: "entries"}.path()
		err = r.rewriteIndex(ctx, wait, func(_ workDir, index string) error {
			if undo, err = r.stagedDuring(ctx, index, hold); err != nil || len(undo) == 0 {
				return err
			}
			if err := osfile.Create(saved, r.indexInfo(undo.reversed())); err != nil {
				return err
			}
			return r.applyToKeep(ctx, index, undo)
		})
		if err == nil && len(undo) > 0 {
			r.warn(fmt.Sprintf("%s did not succeed, so what was staged during it is unstaged: %s. The files are "+
				"untouched. To stage it again: git update-index -z --index-info < %s",
				hold.name, listPaths(undo.paths()), shellQuote(saved)))
		}
	}
	if _, unfinished := errors.AsType[*unfinishedError](err); unfinished {
		return nil
	}
	return err
}

// stagedDuring returns the changes that take an index back to what was staged before the hold.
func (r *repo) stagedDuring(ctx context.Context, index string, hold endedHold) (changes, error) {
	if err := r.checkFinished(ctx); err != nil {
		return nil, err
	}
	now, err := r.head(ctx)
	if err != nil {
		return nil, err
	}
	staged, err := r.staged(ctx, index, now.commit)
	if err != nil || len(staged) == 0 {
		return nil, err
	}
	before, err := r.stagedBefore(ctx, *hold.snapshot, now)
	if _, unfinished := errors.AsType[*unfinishedError](err); unfinished || ctx.Err() != nil {
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	// A snapshot that cannot be read is as good as none.
	byDate := err != nil || hold.snapshot.head == headNoSnapshot
	during := hold.during()
	written, err := os.Stat(index)
	if err != nil {
		// Git reads a missing index as an empty one, which is nothing that a hold staged.
		return nil, nil
	}
	var undo changes
	for _, c := range staged {
		earlier, wasStaged := before[c.path]
		when, dated := r.stagedAt(c.new)
		switch {
		case wasStaged && earlier.new == c.new:
		case byDate && (written.ModTime().Before(during.from) || dated && when.Before(during.from)):
		case !written.ModTime().Before(during.until) && (dated && !when.Before(during.until) || !dated && during.succeeded):
		case wasStaged && earlier.old == c.old && hold.snapshot.head != headUnknown:
			undo = append(undo, change{c.path, c.new, earlier.new})
		default:
			undo = append(undo, change{c.path, c.new, c.old})
		}
	}
	return undo, nil
}

// stagedBefore returns what was staged when a snapshot was taken.
func (r *repo) stagedBefore(ctx context.Context, snapshot item, now head) (map[string]change, error) {
	info, err := os.Stat(snapshot.path())
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	base := snapshot.head
	if base == headUnknown {
		base = now.commit
	}
	staged, err := r.staged(ctx, snapshot.path(), base)
	return staged.byPath(), err
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
