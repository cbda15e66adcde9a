package dibscli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/gcl-lock/gcl/ref/dibs"
)

func (c *call) release(ctx context.Context) error {
	who, err := c.caller()
	if err != nil {
		return err
	}
	var nonce *string
	if c.has("--nonce") {
		nonce = new(c.values["--nonce"])
	}
	outcome, err := c.store.Release(ctx, c.dir, who, nonce)
	if err != nil {
		return c.withAdvice(err)
	}
	c.refused = outcome.State == dibs.HeldByOther
	result := heldResult{OK: !c.refused, State: outcome.State, Path: &outcome.Path, Holder: outcome.Holder}
	switch outcome.State {
	case dibs.Released:
		return c.answer(result, "released "+outcome.Holder.Root)
	case dibs.NotHeld:
		return c.answer(result, "not held; nothing to release")
	}
	return c.answer(result, "refused: "+outcome.Holder.String())
}

func (c *call) releaseAll(ctx context.Context) error {
	identify := c.named
	if c.mine {
		identify = c.caller
	} else if hasOwner := c.has("--owner") && c.has("--agent"); !c.has("--pid") && !c.has("--session") && !hasOwner {
		return errors.New("release-all needs a --pid, --session, or --owner with --agent to know whose locks to release; " +
			"--mine names your own")
	}
	who, err := identify()
	if err != nil {
		return err
	}
	// Without a processor to spare, the runtime wakes every 20 µs to take one from a thread that is in a system call.
	if cores := runtime.NumCPU(); runtime.GOMAXPROCS(0) == cores {
		runtime.GOMAXPROCS(cores + 1)
	}
	// Most of what is allocated is kept until it has been printed.
	const gcPercent = 400
	debug.SetGCPercent(gcPercent)
	locks, err := c.store.ReleaseAll(ctx, who)
	if err != nil && len(locks) == 0 {
		return c.withAdvice(err)
	}
	type entry struct {
		Path   string       `json:"path"`
		Root   string       `json:"realpath"`
		Holder *dibs.Record `json:"holder"`
	}
	released := make([]entry, len(locks))
	lines := []string{fmt.Sprintf("released %d locks:", len(locks))}
	switch len(locks) {
	case 0:
		lines[0] = "no locks held by this session; nothing to release"
	case 1:
		lines[0] = "released 1 lock:"
	}
	for i, lock := range locks {
		released[i] = entry{lock.Path, lock.Record.Root, lock.Record}
		lines = append(lines, "  "+lock.Record.Root)
	}
	return errors.Join(err, c.answer(struct {
		OK       bool    `json:"ok"`
		State    string  `json:"state"`
		Released []entry `json:"released"`
		Count    int     `json:"count"`
	}{err == nil, "released-all", released, len(released)}, lines...))
}
