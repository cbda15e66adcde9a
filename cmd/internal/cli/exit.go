package cli

import (
	"errors"
	"os"
	"syscall"

	"github.com/gcl-lock/gcl/cmd/internal/wrapped"
	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/signals"
)

const (
	exitFailure = 1
	exitMisuse  = 96
	exitTimeout = 97
	exitLost    = 98
)

// An exitError is how the program ends when it does not succeed.
type exitError struct {
	code int
	// cause and advice are printed if they are set.
	cause  error
	advice string
	// interrupted makes the program die of SIGINT. Only that tells a calling shell to leave its loop or script.
	interrupted bool
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return "the command failed"
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

func (e *exitError) exit() {
	if e.cause != nil {
		say("%v", e.cause)
	}
	if e.advice != "" {
		say("%s", e.advice)
	}
	if e.interrupted {
		signals.DieOf(syscall.SIGINT)
	}
	os.Exit(e.code)
}

// explain gives an error its exit code, and tells the user what to do next.
func explain(err error) *exitError {
	if explained, ok := errors.AsType[*exitError](err); ok {
		return explained
	}
	if interrupt, ok := errors.AsType[*signals.Interrupt](err); ok {
		return &exitError{code: wrapped.Signalled + int(interrupt.Signal), interrupted: interrupt.Signal == syscall.SIGINT}
	}
	if failure, ok := errors.AsType[*wrapped.Failure](err); ok {
		if failure.Cause == nil {
			return &exitError{code: failure.Code}
		}
		return &exitError{code: failure.Code, cause: failure}
	}
	explained := &exitError{code: exitFailure, cause: err}
	_, timedOut := errors.AsType[*commitlock.TimeoutError](err)
	switch {
	case timedOut:
		explained.code = exitTimeout
		explained.advice = "Nothing was run. Try again, or wait longer with --wait 30m. Do not delete a lock that is " +
			"held, or commit without it."
	case errors.Is(err, commitlock.ErrLost):
		explained.code = exitLost
		explained.advice = "The work was NOT serialised, and may have been stopped part-way. Check 'git log' and " +
			"'git status', then redo what is missing under the lock. If it needs more time, pass --lease 30m."
	case errors.Is(err, commitlock.ErrNoRepository):
		explained.code = exitMisuse
		explained.advice = "Nothing was run. Change to the checkout, or set AGENT_LOCK_PATH."
	case errors.Is(err, commitlock.ErrUnusable):
		explained.code = exitMisuse
		explained.advice = "Nothing was run. The lock needs write access and free space where it lives; in a sandbox, " +
			"allow writing to the git directory."
	}
	return explained
}
