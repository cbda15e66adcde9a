package mutexcli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/gcl-lock/gcl/cmd/internal/wrapped"
	"github.com/gcl-lock/gcl/ref/mutex"
	"github.com/gcl-lock/gcl/ref/printable"
	"github.com/gcl-lock/gcl/ref/signals"
)

const (
	reapVerb = "reap-orphans"
	// impatience is the number of signals that make us abandon a release.
	impatience = 3
)

// wrap runs the program under the hold, and releases that however the program ends.
func (c *call) wrap(ctx context.Context, hold *mutex.Hold, acquired acquiredJSON, lines []string) error {
	acquired.Program = c.program
	// The program matters more than a stderr that has gone.
	_ = c.result(os.Stderr, acquired, append(lines, "  running: "+strings.Join(c.program, " "))...)

	options := mutex.RunOptions{
		NoRenew: c.noRenew,
		Renewed: func() { c.log.debugf("Renewed '%s'.", c.operand) },
		Failed:  func(err error) { c.log.warnf("Could not renew '%s', and will try again: %v", c.operand, err) },
	}
	if self, err := os.Executable(); err == nil {
		options.Reaper = []string{self, reapVerb}
	}
	cmd, err := wrapped.Command(c.program)
	if err == nil {
		err = wrapped.Run(ctx, cmd, func(cmd *exec.Cmd) error { return hold.Run(ctx, cmd, options) })
	}
	if errors.Is(err, mutex.ErrLost) {
		c.log.errorf("Stopped the program under '%s' because %v.", c.operand, err)
		// If it is still ours, the next waiter need not wait for it to expire.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = hold.Release(limited)
		return exitCode(exitLost)
	}
	err = c.programsEnd(err)
	if loss := c.release(ctx, hold); loss != nil {
		c.log.errorf("'%s' did not guard the program to its end, because %v.", c.operand, loss)
		return exitCode(exitLost)
	}
	return err
}

// programsEnd turns the end of the program into our own.
func (c *call) programsEnd(err error) error {
	if interrupt, ok := errors.AsType[*signals.Interrupt](err); ok {
		return signalled(interrupt.Signal)
	}
	failure, ok := errors.AsType[*wrapped.Failure](err)
	switch {
	case !ok:
		return err
	case failure.Cause == nil:
	case failure.Code == wrapped.NotFound:
		c.log.errorf("%s: command not found", c.program[0])
	default:
		c.log.errorf("%s: not executable (%v)", c.program[0], failure.Cause)
	}
	return exitCode(failure.Code)
}

// release reports its own failure, which must not hide the program's status. It returns only a mutex.ErrLost.
func (c *call) release(ctx context.Context, hold *mutex.Hold) error {
	received := 0
	defer signals.Divert(ctx, func(caught syscall.Signal) {
		if received++; received == impatience {
			c.log.errorf("Abandoning the release: '%s' stays held until it expires.", c.operand)
			os.Exit(int(signalled(caught)))
		}
		c.log.warnf("Releasing '%s'. Interrupt %d more time(s) to abandon that.", c.operand, impatience-received)
	})(0)

	err := hold.Release(context.WithoutCancel(ctx))
	switch {
	case err == nil:
		c.log.infof("Unlocked '%s'.", c.operand)
	case errors.Is(err, mutex.ErrLost):
		return err
	default:
		command := "mutex unlock " + shellWord(c.operand)
		if c.owner != "" {
			command += " --owner " + printable.ShellQuoted(c.owner)
		}
		if c.profile != "" {
			command += " --profile " + shellWord(c.profile)
		}
		c.log.errorf("Could not unlock '%s': %v. It stays held until it expires, or until you run: %s", c.operand, err, command)
	}
	return nil
}

// shellWord quotes only what needs it.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/@:"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return printable.ShellQuoted(text)
}

func reap(_ context.Context, c *call) error { return mutex.Reap(c.args) }

func signalled(by syscall.Signal) exitCode { return exitCode(wrapped.Signalled + int(by)) }
