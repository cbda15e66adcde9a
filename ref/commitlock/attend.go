package commitlock

import (
	"cmp"
	"context"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// Handle is what a process adds to AGENT_LOCK_HELD to be part of the hold. It is Token, unless the hold has re-entered
// another.
func (h *Hold) Handle() string { return cmp.Or(h.guestToken, h.record.Token) }

// Attend stands in for Run where another process starts the hold's commands, and gives them its Handle. They renew the
// hold by using the CPU. Attend returns nil once done is closed and those that re-entered have ended, or the cause of
// ctx. If the lock is lost, it stops them and returns ErrLost.
func (h *Hold) Attend(ctx context.Context, done <-chan struct{}) error {
	commands := proc.NewTree(0, markOf(h.Handle()))
	h.command.Store(commands)
	select {
	case <-done:
	case <-ctx.Done():
	case <-h.Lost():
	}
	if !h.Reentered() {
		h.awaitGuests(ctx)
	}
	if h.isLost() {
		commands.Stop(context.WithoutCancel(ctx), proc.Everything)
		return ErrLost
	}
	return context.Cause(ctx)
}
