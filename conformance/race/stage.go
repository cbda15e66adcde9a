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

// pump handles events until done.
func (s *stage) pump(awaited *actor, done func() bool) {
	silence := time.NewTimer(s.Timeout)
	defer silence.Stop()
	for !done() && !s.halted() {
		select {
		case e := <-s.events:
			s.observe()
			s.handle(e)
		case <-silence.C:
			s.giveUp(awaited, "ACQ-4", "makes no call on the lock or the claim for %v, and does not exit", s.Timeout)
		}
	}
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
		for len(a.held) > 0 {
			s.grant(a)
		}
	default:
		p := &s.lock
		if e.Path == s.claim.path {
			p = &s.claim
		}
		// A holder may look at its lock while its command runs. Such calls come by the clock, so they are not steered.
		if a.hold(*e.Request, p); a.command != nil {
			s.grant(a)
		}
	}
}

// tell adds a step to the story. The text continues the actor's name, if there is an actor.
func (s *stage) tell(a *actor, kind report.StepKind, format string, args ...any) {
	step := report.Step{Kind: kind, Text: fmt.Sprintf(format, args...)}
	if a != nil {
		step.Actor = a.name
	}
	// A retry is not news.
	if n := len(s.Story.Steps); n == 0 || s.Story.Steps[n-1].Actor != step.Actor || s.Story.Steps[n-1].Text != step.Text {
		s.depict(&step)
		s.Story.Steps = append(s.Story.Steps, step)
	}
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
