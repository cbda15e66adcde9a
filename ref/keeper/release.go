package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

const (
	shortestLook = 250 * time.Microsecond
	longestLook  = 50 * time.Millisecond
	// slowRelease is when the user is told what a release is waiting for.
	slowRelease = 2 * time.Second
)

var (
	// ErrNotKept means that the token is that of a hold which some other command has, and will end itself.
	ErrNotKept = errors.New("that token belongs to a hold that acquire did not begin, so it is left alone")
	// ErrUnreachable means that nothing can be written beside the lock.
	ErrUnreachable = errors.New("cannot reach the hold's keeper, so the hold goes on")
	// ErrUnknownToken means that nothing is known of a hold with the token.
	ErrUnknownToken = errors.New("no hold of this lock has that token, so nothing was released")
)

// verdicts are the errors of Hold.Release, which an outcome names by their text.
var verdicts = []error{commitlock.ErrLost, commitlock.ErrUnverifiable, commitlock.ErrLeftover}

// An outcome is how a hold ended. With a Verdict it is that error.
type outcome struct {
	Verdict, Message string
	Warnings         []string
}

func (o *outcome) setError(err error) {
	for _, verdict := range verdicts {
		if errors.Is(err, verdict) {
			o.Verdict, o.Message = verdict.Error(), err.Error()
		}
	}
}

func (o *outcome) Error() string { return o.Message }

func (o *outcome) Is(target error) bool { return target.Error() == o.Verdict }

// Release ends the kept hold with this token, and no other. It returns what Hold.Release did, ErrLost if the hold had
// already ended without a release, or one of ErrNotAToken, ErrNotKept, ErrUnreachable and ErrUnknownToken. A second
// call for a hold that was released returns nil. The hold's warnings go to config.Warn, which must be set.
func Release(ctx context.Context, config commitlock.Config, token string) error {
	box, err := mailboxOf(config.Path, token)
	if err != nil {
		return err
	}
	if box.isKept() {
		if err := box.request(ctx, config.Warn); err != nil {
			return err
		}
	}
	var result outcome
	switch {
	case box.read(outcomeSuffix, &result):
	case box.has(postSuffix):
		return fmt.Errorf("%w: its keeper process was killed", commitlock.ErrLost)
	default:
		return explainUnkept(config, token)
	}
	for _, warning := range result.Warnings {
		config.Warn(warning)
	}
	if result.Verdict != "" {
		return &result
	}
	box.remove(outcomeSuffix)
	return nil
}

// request asks the keeper to release, and waits until it has finished. It polls, because closing a watch takes longer
// than a release does.
func (m *mailbox) request(ctx context.Context, warn func(string)) error {
	if err := osfile.Create(m.stem+requestSuffix, ""); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	began, slow := time.Now(), time.After(slowRelease)
	for m.isKept() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-slow:
			warn("the release is waiting for the commands that re-entered the hold, or for the index")
		case <-time.After(min(max(time.Since(began)/16, shortestLook), longestLook)):
		}
	}
	m.remove(requestSuffix)
	return nil
}

func explainUnkept(config commitlock.Config, token string) error {
	seen, err := commitlock.Inspect(config)
	switch {
	case err != nil:
		return err
	case seen.Holder != nil && seen.Holder.Token == token:
		return ErrNotKept
	case slices.ContainsFunc(seen.History, func(visit commitlock.Visit) bool {
		return visit.HasToken(token) && visit.Outcome == commitlock.OutcomeReleased
	}):
		config.Warn("that hold has been released already")
		return nil
	}
	return ErrUnknownToken
}
