package commitlock

import (
	"context"
	"slices"
	"time"
)

// guestLook is how often a holder that wants to release looks whether its guests have finished.
const guestLook = 10 * time.Millisecond

// reenter joins the hold that this process runs under, if that still has the lock (REENTRY-2).
func (p *party) reenter() *Hold {
	if len(p.config.Held) == 0 {
		return nil
	}
	host := look(p.sys, p.config.Path)
	if host.class != recorded || !slices.Contains(p.config.Held, host.Token) || !p.queue.visit(host.beacon) {
		return nil
	}
	// The host may have released before we had the guest byte.
	if look(p.sys, p.config.Path).Token != host.Token {
		p.queue.endVisit(host.beacon)
		return nil
	}
	h := &Hold{party: p, record: host.Record}
	h.guestToken, _ = p.sys.Identify()
	h.startKeeping(nil)
	return h
}

// awaitGuests puts off the release while a command that re-entered the hold is running (REENTRY-5).
func (h *Hold) awaitGuests(ctx context.Context) {
	for !h.party.queue.shutOutGuests() && ctx.Err() == nil && !h.isLost() {
		h.party.sys.Sleep(ctx, guestLook, nil)
	}
}
