package history

import (
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

// fenceGrace is how long FENCE-3 makes a new holder wait for a robbed one to stop its command.
const fenceGrace = 5 * time.Second

// Violation is a step that the spec does not allow.
type Violation struct {
	Requirements     []string
	Expected, Actual string
}

func (v *Violation) Error() string { return v.Actual }

// lock is the state of the model. Its zero value is a free lock.
type lock struct {
	holder      *Hold
	stale, dead bool
}

type action int

const (
	acquire action = iota
	release
	expire
	kill
)

// step is an action that took effect at some instant between from and to.
type step struct {
	action   action
	hold     *Hold
	from, to time.Duration
}

func (h History) steps() []step {
	var all []step
	for _, hold := range h {
		if hold.Entered == 0 {
			continue
		}
		all = append(all, step{acquire, hold, hold.Started, hold.Entered})
		if hold.Expired != 0 {
			all = append(all, step{expire, hold, hold.Expired, hold.Expired})
		}
		if hold.Killed != 0 {
			all = append(all, step{kill, hold, hold.Killed, hold.Killed})
		} else if hold.Exited != 0 {
			all = append(all, step{release, hold, hold.Left, hold.Exited})
		}
	}
	return all
}

var model = porcupine.Model{
	Init: func() any { return lock{} },
	Step: func(state, input, _ any) (bool, any) {
		next, refusal := state.(lock).apply(input.(step))
		return refusal == nil, next
	},
}

// refusal is a Violation that is not yet put into words, since the search meets many and needs none of them.
type refusal struct {
	requirements     []string
	expected, actual string // formats: 1 is the acting hold, 2 the lock's holder, 3 the acting hold's exit code
}

var (
	tookLiveLock = &refusal{[]string{"ACQ-3", "STALE-1"},
		"%[1]s waits while %[2]s holds a lock that is not stale", "%[1]s ran its command while %[2]s held the lock"}
	tookDeadLock = &refusal{[]string{"STALE-1", "REC-8"},
		"%[1]s waits until the lock of the killed %[2]s is stale, as there is no beacon between them", "%[1]s ran its command before that"}
	ignoredFence = &refusal{[]string{"FENCE-3"},
		"the robbed command of %[2]s is stopped before that of %[1]s starts", "the commands of %[2]s and %[1]s ran at the same time"}
	stoppedUnrobbed = &refusal{[]string{"FENCE-2", "CLI-1"},
		"%[1]s lets its command finish, or exits 98 if it was robbed", "the command of %[1]s was stopped, and the wrapper exited %[3]d"}
	failedUnrobbed = &refusal{[]string{"CLI-1", "REL-1"},
		"%[1]s exits 0, as its command did: nobody had a right to its lock", "%[1]s exited %[3]d"}
	silentLoss = &refusal{[]string{"CLI-8", "REL-2"},
		"%[1]s exits 98, since its lock was stolen", "%[1]s exited %[3]d"}
)

func (r *refusal) explain(l lock, s step) *Violation {
	var holder string
	if l.holder != nil {
		holder = l.holder.Name
	}
	word := func(format string) string { return fmt.Sprintf(format, s.hold.Name, holder, s.hold.Exit) }
	return &Violation{r.requirements, word(r.expected), word(r.actual)}
}

// apply is the sequential specification of the lock.
func (l lock) apply(s step) (lock, *refusal) {
	holds := l.holder == s.hold
	switch s.action {
	case acquire:
		return lock{holder: s.hold}, l.refuses(s.hold)
	case release:
		switch {
		case !holds && s.hold.Exit == ExitLost:
		case !holds:
			return l, silentLoss
		case s.hold.Stopped:
			return l, stoppedUnrobbed
		case s.hold.Exit != exitNormal:
			return l, failedUnrobbed
		default:
			return lock{}, nil
		}
	case expire:
		l.stale = l.stale || holds
	case kill:
		l.dead = l.dead || holds
	}
	return l, nil
}

// refuses says why a waiter may not take the lock as it is, or returns nil.
func (l lock) refuses(waiter *Hold) *refusal {
	switch holder := l.holder; {
	case holder == nil, l.dead && (l.stale || holder.Beacon && waiter.Beacon):
		return nil
	case l.dead:
		return tookDeadLock
	case !l.stale:
		return tookLiveLock
	case holder.Fence && waiter.Fence && waiter.Entered < holder.Left && waiter.Entered-holder.Expired < fenceGrace:
		return ignoredFence
	}
	return nil
}
