package race

import (
	"slices"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/report"
)

// recoveryRounds bounds the turns that are given to those who are left at the end. Each needs two at most.
const recoveryRounds = 20

// scene is all that decides which calls the subject makes before its pause.
type scene struct {
	Impl, Rival *adapter.Impl
	Role        int // an index of roles
	Late        bool
}

// schedule is a scene, and an act at one point of it. Without a point the scene plays undisturbed, to find its points.
type schedule struct {
	scene
	Act     int // an index of acts
	Point   string
	Depth   Points
	Timeout time.Duration
}

// outcome is what a schedule showed.
type outcome struct {
	Findings []finding
	Story    report.Story
	Output   string
	// Points are those that the subject came to, and Reached says that the schedule's own was one.
	Points  []string
	Reached bool
}

// play plays the schedule in an empty directory.
func (plan schedule) play(dir string) (outcome, error) {
	s, act := newStage(plan, dir), acts[plan.Act]
	if s.Late {
		s.occupy()
		s.age(&s.lock)
		s.lateRenamer = s.claimant()
	}
	roles[s.Role].play(s)
	if s.watching, s.atPoint = false, false; s.Reached {
		act.play(s)
	}
	s.playOut()
	if s.Reached && act.crashes {
		s.succeed()
	}
	s.removeForeign()
	s.drain()
	if s.lock.file != nil || s.claim.file != nil {
		s.start(s.Rival)
		s.drain()
	}
	s.close()
	return s.outcome, s.err
}

// playOut lets everyone go as far as they can while no command ends, so that two holders show as two commands.
func (s *stage) playOut() {
	s.unsteer(s.subject)
	s.drive(s.subject, nil)
	for _, a := range s.where(func(a *actor) bool { return a != s.subject && a.waiting() && (a.paused || !s.blocked(a)) }) {
		s.drive(a, nil)
	}
	if s.lock.file == nil && len(s.where((*actor).running)) > 0 {
		s.arrive(nil)
	}
}

// succeed has a next caller meet what the subject has left, before anybody else can tidy that away.
func (s *stage) succeed() {
	next := s.arrive(nil)
	for _, p := range []*place{&s.lock, &s.claim} {
		if next.waiting() && p.file.belongsTo(s.subject) && !s.subject.holding() {
			s.age(p)
			s.drive(next, nil)
		}
	}
}

// drain gives every waiter its turn. What the dead have left goes stale only when nobody can go on without that.
func (s *stage) drain() {
	for round := 0; !s.halted(); round++ {
		s.releaseAll()
		waiters := s.where((*actor).waiting)
		if len(waiters) == 0 {
			return
		}
		if round == recoveryRounds {
			s.stuck(waiters[0])
		}
		if i := slices.IndexFunc(waiters, func(a *actor) bool { return !s.blocked(a) }); i >= 0 {
			if s.drive(waiters[i], nil); !waiters[i].waiting() || s.blocked(waiters[i]) {
				continue
			}
		}
		s.age(&s.lock, &s.claim)
	}
}
