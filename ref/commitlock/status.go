package commitlock

import (
	"cmp"
	"fmt"
	"time"
)

// Status is what is at the lock's path at one moment. Its String method says so in a sentence.
type Status struct {
	// Holder is the lock's record, or nil if the lock is absent or is not a record.
	Holder *Record
	// Held is for how long the lock has been held. For a core holder that is the age of the file.
	Held time.Duration
	// StaleIn is the time until the lock can be stolen, unless its holder renews it.
	StaleIn time.Duration
	// Place is a waiter's place in the queue, counting from 1, or 0 where there is no queue.
	Place int

	path     string
	verdict  verdict
	yielding bool
}

func (v verdict) status(path string, now time.Time) Status {
	status := Status{Held: v.age, StaleIn: max(v.staleIn, 0), path: path, verdict: v}
	if v.class == recorded {
		status.Holder = &v.Record
	}
	if !v.Since.IsZero() {
		status.Held = max(now.Sub(v.Since), 0)
	}
	return status
}

func (s Status) String() string {
	if s.Place == 0 {
		return s.describeLock()
	}
	return fmt.Sprintf("number %d in the queue; %s", s.Place, s.describeLock())
}

func (s Status) describeLock() string {
	v := s.verdict
	switch {
	case v.class == absent && s.yielding:
		return "the lock is being left free for a script that polls for it"
	case v.class == absent:
		return "the lock is being handed over"
	case v.class == foreign:
		return fmt.Sprintf("%s is not a lock file (%s)", s.path, v.problem)
	case v.class == unreadable:
		return fmt.Sprintf("%s cannot be read, so it is never stolen (%s)", s.path, v.problem)
	case v.flocked:
		return fmt.Sprintf("another program, such as gptme, has %s locked with flock", s.path)
	case v.class == empty:
		return fmt.Sprintf("%s is empty, most likely left by a program that uses flock on it, such as gptme, or by "+
			"a crash (%s)", s.path, s.describeLease())
	}
	holder := cmp.Or(v.Owner, "an unknown process")
	if v.Reason != "" {
		holder += " (" + v.Reason + ")"
	}
	return fmt.Sprintf("held for %s by %s, %s", brief(s.Held), holder, s.describeLease())
}

func (s Status) describeLease() string {
	switch v := s.verdict; {
	case v.stale():
		return "stale, but a claim or the file system is keeping it from being stolen"
	case !v.ModTime.After(mtimeFloor):
		return "never stale, since its mtime is before the year 2000"
	case v.life == lifeLingering:
		return "stale in " + brief(s.StaleIn) + " or when its dead wrapper's last process ends"
	}
	return "stale in " + brief(s.StaleIn)
}

// brief formats a time for people.
func brief(duration time.Duration) string {
	if duration < time.Second {
		return duration.Round(time.Millisecond).String()
	}
	return duration.Round(time.Second).String()
}
