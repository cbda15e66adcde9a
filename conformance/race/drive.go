package race

import (
	"slices"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/report"
)

// An actor is judged by the steps that it takes and not by the clock, so that load changes nothing.
const (
	// roundSteps is enough for a waiter to find that it has to wait, and abortSteps for one that had begun to acquire.
	roundSteps = 8
	abortSteps = 16
	// faultSteps is enough for patient reads and retries, before a process gives up on a file of its own.
	faultSteps = 48
	// stuckSteps is several times what any steal takes.
	stuckSteps = 200
	// extensionWait is above all that the extensions may spend on waiting for paused processes, however often they look.
	extensionWait = 20 * time.Second
)

// waitsForOthers reports whether an implementation gives a paused process some seconds before it goes on.
func waitsForOthers(impl *adapter.Impl) bool { return impl.Claims("queue") || impl.Claims("fence") }

// stopper says before which call a drive ends. It may be nil.
type stopper func(call) bool

func beforeRename(c call) bool { return c.Op == intercept.Rename }

// drive lets an actor alone run until its command starts, it exits, it has to wait, or it comes to a call that stop
// or the schedule names.
func (s *stage) drive(a *actor, stop stopper) {
	began, changes := time.Now(), s.changes
	for steps, idle := 0, 0; ; s.grant(a) {
		if !s.pump(s.Timeout, func() bool { return a.gone || a.holding() || len(a.held) > 0 }) && !s.halted() {
			s.giveUp(a, "ACQ-4", "makes no call on the lock or the claim for %v, and does not exit", s.Timeout)
		}
		if s.halted() || a.holding() || len(a.held) == 0 {
			return
		}
		next := a.held[0]
		if s.isPoint(a, next) || stop != nil && stop(next) {
			return
		}
		if a.fault.fails(next) {
			steps = 0 // It is not stuck while the runner is in its way.
		}
		if !next.step {
			continue
		}
		if steps, idle = steps+1, idle+1; changes != s.changes {
			changes, idle = s.changes, 0
		}
		if a.waiting() && idle > s.patience(a) {
			s.tell(a, report.Ordinary, "waits")
			return
		}
		if steps > stuckSteps && (time.Since(began) > extensionWait || !waitsForOthers(a.impl)) {
			s.stuck(a)
			return
		}
	}
}

// blocked reports whether the protocol makes an actor wait.
func (s *stage) blocked(a *actor) bool {
	lock, claim := s.lock.file, s.claim.file
	if lock == nil || lock.belongsTo(a) || claim.belongsTo(a) {
		return false
	}
	return !lock.staleTo(a) || claim != nil && !claim.staleTo(a)
}

// patience is the number of steps without effect after which an actor counts as waiting.
func (s *stage) patience(a *actor) int {
	switch blocked := s.blocked(a); {
	case blocked && a.created:
		return abortSteps
	case blocked:
		return roundSteps
	case a.refused && (s.lock.file.belongsTo(a) || s.claim.file.belongsTo(a)):
		return faultSteps
	}
	return stuckSteps * stuckSteps
}

// isPoint notes the subject's calls, and pauses it at the one that the schedule names.
func (s *stage) isPoint(a *actor, c call) bool {
	if a != s.subject || !s.watching {
		return false
	}
	if s.Depth.include(c) && !slices.Contains(s.Points, c.point) {
		s.Points = append(s.Points, c.point)
	}
	if c.point != s.Point {
		return false
	}
	s.pause(a)
	s.watching, s.atPoint, s.Reached = false, true, true
	return true
}

var verbs = map[intercept.Op]string{
	intercept.Create: "creates", intercept.Fill: "writes", intercept.Write: "opens", intercept.Read: "reads",
	intercept.Stat: "looks at", intercept.Touch: "touches", intercept.Rename: "renames", intercept.Probe: "starts to move",
	intercept.Remove: "deletes", intercept.Clobber: "creates or overwrites",
}

func (s *stage) pause(a *actor) {
	if len(a.held) > 0 && !s.halted() {
		a.paused = true
		s.tell(a, report.Steering, "is paused just before it %s the %s", verbs[a.held[0].Op], a.held[0].place.name)
	}
}

// grant answers an actor's oldest call.
func (s *stage) grant(a *actor) {
	c := a.held[0]
	a.held, a.paused = a.held[1:], false
	if a.fault.fails(c) {
		if c.step || !a.refused {
			a.fault.steps--
		}
		a.refused = true
		c.Answer(a.fault.errno)
		return
	}
	if !a.holding() {
		s.mover = a
	}
	s.review(a, c)
	c.Answer(0)
}

// release lets an actor's command end, and its wrapper run until it exits.
func (s *stage) release(a *actor) {
	if a.holding() && !s.halted() {
		command, stopped := a.command, !a.running()
		if a.command = nil; !stopped {
			s.tell(a, report.Ordinary, "finishes its command")
		}
		command.Answer(0)
	}
	if a.entered {
		s.drive(a, nil)
	}
}

// releaseAll ends every hold whose command has not been told to end.
func (s *stage) releaseAll() {
	for _, a := range s.where((*actor).holding) {
		s.release(a)
	}
}

// arrive starts a rival and drives it.
func (s *stage) arrive(stop stopper) *actor {
	a := s.start(s.Rival)
	s.drive(a, stop)
	return a
}

// claimant starts a rival, and pauses it if it comes to rename a claim.
func (s *stage) claimant() *actor {
	a := s.arrive(beforeRename)
	if len(a.held) > 0 && beforeRename(a.held[0]) {
		s.pause(a)
	}
	return a
}
