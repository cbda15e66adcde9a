package race

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/report"
)

// stage is the directory of one schedule, with its actors. Every call that they make on the lock or the claim waits
// for the stage's one goroutine, so the order of those calls is the schedule's and not the machine's.
type stage struct {
	schedule
	outcome
	dir         string
	lock, claim place
	events      chan event

	actors []*actor
	// subject is the actor that is paused, and lateRenamer the one that a prelude left just before its rename.
	subject, lateRenamer *actor
	// mover is the actor whose call was let through last.
	mover *actor
	files []*file
	// changes counts the times that a place got another file.
	changes int
	// watching is set while the subject's calls count as points, and atPoint from its pause to the start of the act.
	watching, atPoint bool
	// abandoned is set after a finding that ends the schedule, and err when the runner could not play it.
	abandoned bool
	err       error
}

// event is a call or, with no Request, the exit of a wrapper.
type event struct {
	actor *actor
	*intercept.Request
}

func newStage(plan schedule, dir string) *stage {
	lock := filepath.Join(dir, "commit.lock")
	return &stage{
		schedule: plan, dir: dir, events: make(chan event),
		lock: place{name: "lock", path: lock}, claim: place{name: "claim", path: lock + ".next"},
	}
}

// close ends the actors, and keeps what they printed.
func (s *stage) close() {
	for _, a := range s.actors {
		a.end()
		if output := strings.TrimSpace(a.wrapper.Stdout() + a.wrapper.Stderr()); output != "" {
			s.Output += fmt.Sprintf("%s printed: %.600s\n", a.name, output)
		}
	}
}

// halted makes the remaining steps of a script do nothing.
func (s *stage) halted() bool { return s.atPoint || s.abandoned || s.err != nil }

// check notes a failure of the runner itself.
func (s *stage) check(err error) {
	if s.err == nil {
		s.err = err
	}
}

// pump handles events until done, and reports false if the limit or a halt comes first.
func (s *stage) pump(limit time.Duration, done func() bool) bool {
	expired := time.After(limit)
	for !s.halted() && !done() {
		select {
		case e := <-s.events:
			s.observe()
			s.handle(e)
		case <-expired:
			return false
		}
	}
	return !s.halted()
}

func (s *stage) handle(e event) {
	switch a := e.actor; {
	case a.gone:
	case e.Request == nil:
		exit, _ := a.wrapper.Wait(context.Background()) // A flood ends in a kill, which the exit shows.
		a.end()
		s.exited(a, exit.Code)
	case e.Path == a.cue:
		a.command, a.entered = e.Request, true
		s.entered(a)
		s.unsteer(a)
	default:
		p := &s.lock
		if e.Path == s.claim.path {
			p = &s.claim
		}
		if a.hold(*e.Request, p); !a.steeredInHold {
			s.unsteer(a)
		}
	}
}

// unsteer lets through the calls that a holder makes while its command runs. They come by the clock, and holding them
// back would keep it from noticing a theft.
func (s *stage) unsteer(a *actor) {
	for a.steeredInHold = false; a.holding() && len(a.held) > 0; {
		s.grant(a)
	}
}

// tell adds a step to the story. The text continues the actor's name, if there is an actor.
func (s *stage) tell(a *actor, kind report.StepKind, format string, args ...any) {
	step := report.Step{Kind: kind, Text: fmt.Sprintf(format, args...)}
	if a != nil {
		step.Actor = a.name
	}
	s.depict(&step)
	s.Story.Steps = withoutRetry(append(s.Story.Steps, step))
}

// withoutRetry drops the last steps of a story if they only repeat those before them.
func withoutRetry(steps []report.Step) []report.Step {
	same := func(a, b report.Step) bool { return a.Actor == b.Actor && a.Text == b.Text }
	for n, period := len(steps), 1; 2*period <= n; period++ {
		if slices.EqualFunc(steps[n-2*period:n-period], steps[n-period:], same) {
			return steps[:n-period]
		}
	}
	return steps
}

func (s *stage) depict(step *report.Step) {
	step.Lock, step.Claim, step.States = s.lock.summary(), s.claim.summary(), nil
	for _, a := range s.actors {
		step.States = append(step.States, a.state())
	}
}

func (s *stage) where(keep func(*actor) bool) []*actor {
	return slices.DeleteFunc(slices.Clone(s.actors), func(a *actor) bool { return !keep(a) })
}
