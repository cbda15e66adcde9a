package commitlock

import (
	"context"
	"time"
)

const (
	// turnLimit covers a robbed holder's noticing, its command's three seconds of grace and its tidying (FENCE-3).
	turnLimit = 5 * time.Second
	// turnLook is short because the usual wait is for a holder in the last microseconds of its release.
	turnLook = time.Millisecond
	// turnRecheck is how often a longer wait makes sure that the lock is still ours, and keeps it fresh.
	turnRecheck = 250 * time.Millisecond
)

// confirm turns a record that we have put at the lock's path into a hold, once nothing that came before can still be
// running. ghost is the record that it replaced, if any. It returns neither a hold nor an error if the lock is not ours
// after all (ACQ-2).
func (w *waiter) confirm(ctx context.Context, record Record, ghost *Record) (*Hold, error) {
	w.revokeClaim()
	hasTurn := w.awaitTurn(ctx, &record)
	if hasTurn {
		w.stopPredecessors(ctx, &record, ghost)
	}
	unflock, _ := w.sys.ShareFlock(w.config.Path)
	verified := w.sys.Now()
	lock := lookPatiently(w.sys, w.config.Path)
	if err := context.Cause(ctx); err != nil && lock.Token == record.Token {
		unflock()
		w.revokeClaim()
		_, _ = w.deleteLock(record.Token) // A leftover's beacon is about to be free, so it delays only scripts.
		return nil, err
	}
	if !hasTurn || lock.Token != record.Token {
		unflock()
		w.queue.dropTurn()
		if lock.inconclusive() || lock.Token == record.Token {
			// The file may be ours. If it turns out to be, the next look adopts it.
			w.leaked[record.Token] = record
		}
		w.warnOnce("read-back", "acquire verification failed: %s did not read back our token, so waiting goes on",
			w.config.Path)
		nudge(w.wake)
		return nil, nil
	}
	if w.inTurn {
		w.queue.markServed()
	}
	w.log.event("ACQUIRED (%s tok=%s) waited=%dms%s", record.Owner, record.Token,
		w.sys.Now().Sub(w.arrived).Milliseconds(), reasonSuffix(record.Reason))
	hold := &Hold{party: w.party, record: record, stolen: ghost, unflock: unflock, verified: verified}
	hold.startKeeping(&lease{party: w.party, record: record, command: &hold.command, renewed: record.Since})
	return hold, nil
}

// awaitTurn takes the turn byte, which a displaced holder keeps until its command has stopped. It gives up if the lock
// is no longer ours or ctx is done.
func (w *waiter) awaitTurn(ctx context.Context, record *Record) bool {
	began := w.sys.Now()
	for rechecked := began; !w.queue.tryTurn(); w.sys.Sleep(ctx, turnLook, nil) {
		now := w.sys.Now()
		if ctx.Err() != nil {
			return false
		}
		if now.Sub(rechecked) >= turnRecheck {
			if rechecked = now; !w.restartLease(record) {
				return false
			}
		}
		if now.Sub(began) >= turnLimit {
			w.queue.advanceTurn()
			began = now
		}
	}
	return true
}

// stopPredecessors ends what is left of earlier holds whose wrappers are dead or stopped (FENCE-4). The record that we
// replaced does not name them all: its owner may have died before stopping its own predecessor, or be a script.
func (w *waiter) stopPredecessors(ctx context.Context, record, ghost *Record) {
	tokens := []string{w.queue.unfinishedRunner()}
	if ghost != nil && ghost.Fence && ghost.Token != tokens[0] {
		tokens = append(tokens, ghost.Token)
	}
	for _, token := range tokens {
		if token != "" && token != w.deadToken && w.sys.Survivors(token) {
			w.log.event("FENCED the processes that tok=%s left running", token)
			w.sys.StopSurvivors(ctx, token, func() { w.restartLease(record) })
		}
	}
	w.queue.setRunner(record.Token)
}

// restartLease keeps the time spent on a predecessor from counting against our own lease. It tells whether the lock
// may still be ours.
func (w *waiter) restartLease(record *Record) bool {
	restarted := *record
	restarted.Since = w.sys.Now()
	if w.sys.Amend(w.config.Path, record.Token, record.sinceOffset(), restarted.sinceLine()) == nil {
		*record = restarted
		return true
	}
	return look(w.sys, w.config.Path).Token == record.Token
}
