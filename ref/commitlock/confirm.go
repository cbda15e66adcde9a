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
	if hasTurn && ghost != nil && ghost.Fence && ghost.Token != w.deadToken {
		w.stopSurvivors(ctx, &record, ghost.Token)
	}

	lock := lookPatiently(w.sys, w.config.Path)
	if err := context.Cause(ctx); err != nil && lock.Token == record.Token {
		w.revokeClaim()
		_, _ = w.deleteLock(record.Token) // A leftover's beacon is about to be free, so it delays only scripts.
		return nil, err
	}
	if !hasTurn || lock.Token != record.Token {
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
	return w.beginHold(record, ghost), nil
}

// awaitTurn takes the turn byte, which a displaced holder keeps until its command has stopped. It gives up if the lock
// is no longer ours or ctx is done.
func (w *waiter) awaitTurn(ctx context.Context, record *Record) bool {
	began := w.sys.Now()
	for rechecked := began; !w.queue.tryTurn(); w.sys.Sleep(ctx, turnLook, nil) {
		now := w.sys.Now()
		switch {
		case ctx.Err() != nil:
			return false
		case now.Sub(rechecked) >= turnRecheck:
			if rechecked = now; !w.restartLease(record) {
				return false
			}
		case now.Sub(began) >= turnLimit:
			w.queue.advanceTurn()
			began = now
		}
	}
	return true
}

// stopSurvivors ends what is left of a robbed hold whose wrapper is dead or stopped (FENCE-4).
func (w *waiter) stopSurvivors(ctx context.Context, record *Record, token string) {
	if !w.sys.Survivors(token) {
		return
	}
	w.log.event("FENCED the processes that tok=%s left running", token)
	stopping, stopped := context.WithCancel(context.Background())
	go func() {
		defer stopped()
		w.sys.StopSurvivors(ctx, token)
	}()
	for stopping.Err() == nil {
		w.sys.Sleep(stopping, turnRecheck, nil)
		w.restartLease(record)
	}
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
