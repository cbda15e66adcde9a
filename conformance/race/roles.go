package race

import (
	"time"

	"github.com/gcl-lock/gcl/conformance/intercept"
)

// lookWait is how long a holder gets to look at its lock unprompted. One that never does has no such point.
const lookWait = 10 * time.Second

// A role is a situation that takes the subject down one path of the protocol.
type role struct {
	name, requirements string
	// needs is an extension that the subject must claim, if any.
	needs string
	// play sets the scene, and drives the subject through the calls that are its points.
	play func(*stage)
}

var roles = []role{
	{name: "holder", requirements: "ACQ-1 ACQ-2 REL-1", play: func(s *stage) {
		s.releaseAll()
		s.watch(nil)
		s.release(s.subject)
	}},
	// A fence has to look at its lock during the hold. Paused there, the wrapper cannot stop its own command.
	{name: "keeper", requirements: "FENCE-1", needs: "fence", play: func(s *stage) {
		s.releaseAll()
		a := s.start(s.Impl)
		s.drive(a, nil)
		s.subject, s.watching, a.steeredInHold = a, true, true
		if s.pump(lookWait, func() bool { return a.gone || len(a.held) > 0 }) && len(a.held) > 0 {
			s.isPoint(a, a.held[0])
		}
	}},
	{name: "overdue", requirements: "REL-1 REL-2 REL-5 CLI-8", play: func(s *stage) {
		s.releaseAll()
		s.subject = s.start(s.Impl)
		s.drive(s.subject, nil)
		s.age(&s.lock)
		s.watching = true
		s.release(s.subject)
	}},
	{name: "waiter", requirements: "ACQ-3 ACQ-4", play: func(s *stage) {
		if s.occupy(); s.lateRenamer != nil {
			s.renewLock()
		}
		s.watch(nil)
		s.releaseAll()
		s.drive(s.subject, nil)
	}},
	{name: "stealer", requirements: "STEAL-1 STEAL-2 STEAL-6 STEAL-7 STEAL-8 STEAL-10", play: func(s *stage) {
		s.occupy()
		s.age(&s.lock, &s.claim)
		s.watch(nil)
	}},
	{name: "clearer", requirements: "STEAL-3 STEAL-4", play: func(s *stage) {
		s.occupy()
		s.ensureStaleClaim()
		s.watch(s.onceClaimed)
	}},
	{name: "aborter", requirements: "STEAL-6 STEAL-11", play: func(s *stage) {
		s.occupy()
		s.age(&s.lock, &s.claim)
		s.subject = s.start(s.Impl)
		s.drive(s.subject, s.onceClaimed)
		s.renewLock()
		s.watching = true
		s.drive(s.subject, func(call) bool { return s.claim.file == nil })
	}},
}

// watch starts the subject, and drives it with its calls counting as points.
func (s *stage) watch(stop stopper) {
	s.subject, s.watching = s.start(s.Impl), true
	s.drive(s.subject, stop)
}

// occupy has a rival hold the lock, unless one does.
func (s *stage) occupy() {
	if s.lock.file == nil {
		s.arrive(nil)
	}
}

// ensureStaleClaim leaves a stale claim, beside a lock that is stale if there is one.
func (s *stage) ensureStaleClaim() {
	if s.age(&s.lock, &s.claim); s.claim.file == nil {
		s.plantStaleClaim()
	}
}

// onceClaimed stops the subject when it has created and written a claim.
func (s *stage) onceClaimed(c call) bool {
	return s.claim.file.belongsTo(s.subject) && !s.claim.file.empty() && c.Op != intercept.Fill
}
