package commit

import (
	"slices"
	"time"

	"github.com/gcl-lock/gcl/ref/commitlock"
)

// span is the time during which a hold may have acted.
type span struct {
	from, until time.Time
	// succeeded is true if until is when a later hold began.
	succeeded bool
}

const (
	// clockSlack allows for file times, which the kernel takes from a clock that ticks coarsely.
	clockSlack = 20 * time.Millisecond
	// longestOverrun is more than a hold lasts beyond its lease or its last renewal. What is staged after that, while a
	// dead hold's lock lies unnoticed, is somebody else's.
	longestOverrun = time.Hour
)

func spanFrom(start time.Time) span { return span{from: start, until: time.Now().Add(longestOverrun)} }

func (s span) contains(moment time.Time) bool {
	return !moment.Before(s.from.Add(-clockSlack)) && moment.Before(s.until)
}

// endedBySuccessor cuts the span short where the log shows that another hold followed the one with the given token.
//
// With released set, only a hold that ran to its release counts. One that did so and left the repair undone knows
// nothing of hand-over, and what it staged is its own. One that never released may have died before it could repair.
func (s span) endedBySuccessor(config commitlock.Config, token string, released bool) span {
	if began := commitlock.NextHold(config, token, released); !began.IsZero() && began.Before(s.until) {
		s.until, s.succeeded = began, true
	}
	return s
}

type spans []span

func (all spans) contain(moment time.Time) bool {
	return slices.ContainsFunc(all, func(s span) bool { return s.contains(moment) })
}
