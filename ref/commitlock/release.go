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
		h.keeper.Wait()
		if h.Reentered() {
			h.releaseErr = h.verify(lookPatiently(h.party.sys, h.party.config.Path))
		} else {
			h.releaseErr = h.release()
			h.unflock()
		}
		h.party.leave()
	})
	return h.releaseErr
}

// release is the spec's section 8.
func (h *Hold) release() error {
	p := h.party
	p.revokeClaim()
	lock := lookPatiently(p.sys, p.config.Path)
	if _, ours := p.leaked[lock.Token]; ours {
		// A rival's rename put a claim of ours over our own lock, and nobody else would remove that (STEAL-12).
		_ = p.deleteLock(lock.Token)
	}
	err := h.verify(lock)
	if lock.Token == h.record.Token {
		err = cmp.Or(err, p.deleteLock(h.record.Token))
	}
	if err != nil {
		p.log.event("WARNING: %s: %s (tok=%s)", outcomeWord(err), err, h.record.Token)
		return err
	}
	p.log.event("RELEASED (%s tok=%s) held=%dms", h.record.Owner, h.record.Token,
		p.sys.Now().Sub(h.record.Since).Milliseconds())
	return nil
}

// verify returns nil if the lock has been this hold's throughout.
func (h *Hold) verify(lock sighting) error {
	if lock.Token == h.record.Token && h.isLost() {
		return fmt.Errorf("%w: %s was away for a time", ErrLost, h.party.config.Path)
	}
	if lock.inconclusive() && h.isLost() {
		lock = sighting{class: recorded}
	}
	return h.party.ownership(lock, h.record.Token)
}

// ownership returns nil if the lock holds the token, and otherwise says what became of it.
func (p *party) ownership(lock sighting, token string) error {
	switch {
	case lock.Token == token:
		return nil
	case lock.inconclusive():
		return fmt.Errorf("%w: %s", ErrUnverifiable, p.config.Path)
	case lock.class == recorded:
		return fmt.Errorf("%w: %s was stolen by %s", ErrLost, p.config.Path, cmp.Or(lock.Owner, "another process"))
	}
	return fmt.Errorf("%w: %s was stolen or removed", ErrLost, p.config.Path)
}

// deleteLock deletes the lock if it holds the token, which it reads again directly before each try (REL-1).
func (p *party) deleteLock(token string) error {
	for try := 1; ; try++ {
		if err := p.ownership(lookPatiently(p.sys, p.config.Path), token); err != nil {
			return err
		}
		err := p.sys.Remove(p.config.Path)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return p.ownership(sighting{class: absent}, token)
		case try == deleteTries:
			return fmt.Errorf("%w: %w", ErrLeftover, err)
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
