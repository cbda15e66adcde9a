package mutexcli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gcl-lock/gcl/ref/mutex"
	"github.com/gcl-lock/gcl/ref/signals"
)

// verdict starts the JSON of a verb that changes a lock.
type verdict struct {
	Command string `json:"command"`
	OK      bool   `json:"ok"`
	ID      string `json:"id"`
}

func (c *call) verdict(ok bool) verdict { return verdict{c.verb.name, ok, c.operand} }

type acquiredJSON struct {
	verdict
	Owner   *string          `json:"owner"`
	Expires *mutex.Timestamp `json:"expires"`
	Lock    *mutex.Record    `json:"lock,omitempty"`
	Program []string         `json:"program,omitempty"`
}

// lock is try-lock too, which differs only in its wait.
func lock(ctx context.Context, c *call) error {
	// A waiter that is told to end leaves the line first, and one that has just got the lock gives it back.
	ctx = signals.Catch(ctx)
	signals.SurviveBrokenPipes()
	store, err := c.openStore()
	if err != nil {
		return err
	}
	defer store.Close()

	request := mutex.LockRequest{ID: c.operand, Reason: c.reason, Owner: c.owner, Expiration: c.expiration, TryOnly: c.verb.name == "try-lock"}
	wait := c.wait()
	wait.Refused = func(result mutex.LockResult) {
		if result.Record != nil && !c.log.quiet {
			fmt.Fprintln(os.Stderr, "  "+summarise(result.Record))
		}
		c.log.infof("Waiting for lock '%s' (%s).", c.operand, result.Status)
	}
	hold, err := mutex.Acquire(ctx, store, request, wait)
	if refused, ok := errors.AsType[*mutex.RefusedError](err); ok {
		return c.refuse(exitUnavailable, struct {
			verdict
			Status mutex.LockStatus `json:"status"`
			Holder *mutex.Record    `json:"holder"`
		}{c.verdict(false), refused.Status, refused.Record},
			append([]string{fmt.Sprintf("Could not acquire '%s': %s", c.operand, refused.Status)}, describe(refused.Record)...)...)
	} else if err != nil {
		return err
	}
	c.log.debugf("Fencing number: %d.", hold.FencingNumber)

	acquired := acquiredJSON{verdict: c.verdict(true), Owner: mutex.Optional(c.owner), Expires: hold.Record.ExpiresAt}
	lines := announce("Acquired", c.operand, &hold.Record)
	if err = context.Cause(ctx); err == nil {
		if len(c.program) > 0 {
			return c.wrap(ctx, hold, acquired, lines)
		}
		acquired.Lock = &hold.Record
		err = c.result(os.Stderr, acquired, lines...)
	}
	if err != nil {
		// The caller sees a failure, so it will not unlock.
		_ = c.release(ctx, hold)
	}
	return err
}

func (c *call) wait() mutex.Wait {
	return mutex.Wait{
		Limit:        mutex.Seconds(c.maxWait),
		PollInterval: mutex.Seconds(c.pollInterval),
		Failed:       func(err error) { c.log.warnf("Still waiting for lock '%s': %v", c.operand, err) },
	}
}
