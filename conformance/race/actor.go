package race

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/report"
)

// statsPerStep is how many stats of one file in a row count as one step. A shell makes one for each test of its type.
const statsPerStep = 8

// holdPoint is the one name of all calls that are made while the command runs, since their number is the clock's doing.
const holdPoint = "hold"

// actor is one `IMPL run`. Its command is cat, whose open of the cue is held back for as long as the command is to run.
// So the start of a command is an event in the same order as the calls, and a running command costs nothing.
type actor struct {
	name    string
	impl    *adapter.Impl
	wrapper *process.Process
	cue     string

	// command is set from the command's start until the runner lets it end.
	command       *intercept.Request
	entered, gone bool
	paused        bool
	// steeredInHold holds its calls back even while its command runs.
	steeredInHold bool

	// held are the calls that await an answer.
	held []call
	// counts numbers the calls of each kind, previous is the last one, and repeats is how often it came in a row.
	counts   map[string]int
	previous intercept.Call
	repeats  int

	fault fault
	witness
}

// call is a request on the lock or the claim.
type call struct {
	intercept.Request
	place *place
	// opened is the file that a Fill writes to, whatever the path holds by the time it is answered.
	opened *file
	// point names the call within its process, and step says that it is not one more in a run of stats.
	point string
	step  bool
}

// fault is a kind of call that fails for so many more steps.
type fault struct {
	intercept.Call
	errno syscall.Errno
	steps int
}

func (f fault) fails(c call) bool { return f.Call == c.Call && f.steps > 0 }

// start starts a wrapper, which gets no further than its first call until it is driven.
func (s *stage) start(impl *adapter.Impl) *actor {
	name := string(rune('A' + len(s.actors)))
	a := &actor{name: name, impl: impl, cue: filepath.Join(s.dir, name+".cue"), counts: map[string]int{}, gone: true}
	if s.halted() {
		return a
	}
	s.check(os.WriteFile(a.cue, nil, 0o666))
	handle := func(r intercept.Request) {
		if r.Path == s.lock.path || r.Path == s.claim.path || r.Call == (intercept.Call{Op: intercept.Read, Path: a.cue}) {
			s.events <- event{a, &r}
		} else {
			r.Answer(0)
		}
	}
	wrapper, err := process.Start(process.Spec{
		Argv: impl.Run([]string{"cat", a.cue}), Dir: s.dir,
		// STALE stays at its default, since setting it would declare a lease. With a log each, no queue makes way for
		// a polling peer that is only paused. Loading a locale would be half of a script's calls.
		Env: impl.Environ("AGENT_LOCK_PATH="+s.lock.path, "AGENT_LOCK_LOG="+filepath.Join(s.dir, name+".log"),
			"AGENT_LOCK_POLL_SECS=0.01", "AGENT_LOCK_MAX_WAIT=86400", fmt.Sprint("AGENT_LOCK_CLAIM_STALE_SECS=", staleAge.Seconds()),
			"GIT_CEILING_DIRECTORIES="+filepath.Dir(s.dir), "TMPDIR="+s.dir, "PWD="+s.dir, "LC_ALL=C"),
		Launch: func(cmd *exec.Cmd) error { return intercept.Start(cmd, handle) },
	})
	if s.check(err); err != nil {
		return a
	}
	a.wrapper, a.gone = wrapper, false
	go func() {
		<-wrapper.Done()
		s.events <- event{actor: a}
	}()
	s.actors = append(s.actors, a)
	s.Story.Cast = append(s.Story.Cast, report.Character{Name: name, Implementation: impl.Name})
	return a
}

func (a *actor) claims(extension string) bool { return a.impl.Claims(extension) }

func (a *actor) hold(r intercept.Request, p *place) {
	if a.repeats++; r.Call != a.previous {
		a.previous, a.repeats = r.Call, 0
	}
	c := call{Request: r, place: p, opened: p.file, step: r.Op != intercept.Stat || a.repeats%statsPerStep == 0}
	if a.holding() {
		c.point, c.step = holdPoint, true
	} else {
		kind := fmt.Sprintf("%s-%s", r.Op, p.name)
		if a.entered {
			kind = "release:" + kind
		}
		a.counts[kind]++
		c.point = fmt.Sprintf("%s-%d", kind, a.counts[kind])
	}
	a.held = append(a.held, c)
}

// end ends whatever is left of the actor's processes.
func (a *actor) end() {
	a.wrapper.Close()
	a.gone, a.command, a.held = true, nil, nil
}

// running reports whether the command is alive, which it is not once its wrapper has stopped it.
func (a *actor) running() bool { return a.command != nil && process.Alive(a.command.Pid) }

func (a *actor) holding() bool { return a.command != nil }

func (a *actor) waiting() bool { return !a.gone && !a.entered }

func (a *actor) state() report.State {
	switch {
	case a.gone:
		return report.Offstage
	case a.running():
		return report.Running
	case a.paused:
		return report.Paused
	}
	return report.Active
}
