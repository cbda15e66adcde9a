package commitlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// Windows refuses a delete while a scanner has the file open (REL-4).
const (
	deleteTries = 5
	deletePause = 20 * time.Millisecond
)

// Release ends the hold. It returns nil, or an error that is ErrLost, ErrUnverifiable or ErrLeftover; later calls
// return the same. It first waits for commands that re-entered the hold and are still running. When ctx is done it
// stops waiting for them, and releases all the same.
func (h *Hold) Release(ctx context.Context) error {
	h.releaseOnce.Do(func() {
		h.released.Store(true)
		if !h.Reentered() {
			h.awaitGuests(ctx)
		}
		h.stopKeeping()
		if h.Reentered() {
			h.releaseErr = h.verify(lookPatiently(h.party.sys, h.party.config.Path))
		} else {
			h.releaseErr = h.release()
			// This frees the file's inode, which the next holder need not wait for.
			defer h.unflock()
		}
		h.party.leave()
	})
	return h.releaseErr
}

// release is the spec's section 8.
func (h *Hold) release() error {
	p := h.party
	p.revokeClaim()
	lock, err := p.deleteLock(h.record.Token)
	if _, ours := p.leaked[lock.Token]; ours {
		// A rival's rename put a claim of ours over our own lock, and nobody else would remove that (STEAL-12).
		_, _ = p.deleteLock(lock.Token)
	}
	if err = cmp.Or(h.verify(lock), err); err != nil {
		p.log.event("WARNING: %s: %s (tok=%s)", outcomeWord(err), err, h.record.Token)
		return err
	}
	p.log.event("RELEASED (%s tok=%s) held=%dms", h.record.Owner, h.record.Token,
		p.sys.Now().Sub(h.record.Since).Milliseconds())
	return nil
}

// verify returns nil if the lock has been this hold's throughout, and otherwise says what became of it.
func (h *Hold) verify(lock sighting) error {
	path := h.party.config.Path
	switch ours := lock.Token == h.record.Token; {
	case ours && !h.isLost():
		return nil
	case lock.inconclusive() && !h.isLost():
		return fmt.Errorf("%w: %s", ErrUnverifiable, path)
	case lock.class == recorded && !ours:
		return fmt.Errorf("%w: %s was stolen by %s", ErrLost, path, cmp.Or(lock.Owner, "another process"))
	}
	return fmt.Errorf("%w: %s was stolen or removed", ErrLost, path)
}

// deleteLock deletes the lock if it holds the token, which it reads directly before each try (REL-1). It returns what
// it found there, and fails only with ErrLeftover.
func (p *party) deleteLock(token string) (sighting, error) {
	for try := 1; ; try++ {
		lock := lookPatiently(p.sys, p.config.Path)
		if lock.Token != token {
			return lock, nil
		}
		switch err := p.sys.Remove(p.config.Path); {
		case err == nil:
			return lock, nil
		case errors.Is(err, fs.ErrNotExist):
			return sighting{class: absent}, nil
		case try == deleteTries:
			return lock, fmt.Errorf("%w: %w", ErrLeftover, err)
		}
		p.sys.Sleep(context.Background(), deletePause, nil)
	}
}

// outcomeWord is what people search the log for, since the original scripts write it.
func outcomeWord(err error) string {
	switch {
	case errors.Is(err, ErrLost):
		return "lock LOST before release"
	case errors.Is(err, ErrLeftover):
		return "LEFTOVER"
	}
	return "lock EMPTY/unreadable at release"
}
