package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/process"
)

// The two steps that Start adds to those of helper.Do.
const (
	// Wait makes the command stay until Release. A command counts as having run once it gets to this step or to "hang",
	// and without either, as soon as it starts.
	Wait = "wait"
	// Nested runs the remaining steps inside a second `run`, whose command is known as NAME-inner.
	Nested = "nested"
)

// Actor is one started process, usually of the implementation, with all its descendants.
type Actor struct {
	*process.Process
	Name string
	box  *Box
}

// Start starts `run` with a helper that takes the given steps. Leading words that start with "--" are options of `run`.
func (b *Box) Start(name string, steps ...string) *Actor {
	return b.Launch(name, process.Spec{Argv: b.RunCommand(name, steps...)})
}

// Hold starts `run` like Start, and waits until its command has run. With no steps, the command stays until Release.
func (b *Box) Hold(name string, steps ...string) *Actor {
	if !slices.ContainsFunc(steps, isStep) {
		steps = append(steps, Wait)
	}
	a := b.Start(name, steps...)
	a.AwaitRun()
	return a
}

func isStep(word string) bool { return !strings.HasPrefix(word, "--") }

// RunCommand returns the command line that Start would start.
func (b *Box) RunCommand(name string, steps ...string) []string {
	var options, inner []string
	for len(steps) > 0 && !isStep(steps[0]) {
		options, steps = append(options, strings.SplitN(steps[0], "=", 2)...), steps[1:]
	}
	if at := slices.Index(steps, Nested); at >= 0 {
		steps, inner = steps[:at], append([]string{"exec"}, b.RunCommand(name+"-inner", steps[at+1:]...)...)
	}
	ran, released := b.markPath(name, "ran"), b.markPath(name, "go")
	for _, earlier := range []string{ran, released} {
		b.Check(os.RemoveAll(earlier))
	}
	if at := slices.Index(steps, Wait); at >= 0 {
		steps = slices.Concat(steps[:at], []string{"mark", ran, "await", released}, steps[at+1:])
	} else {
		steps = slices.Insert(slices.Clone(steps), max(0, slices.Index(steps, "hang")), "mark", ran)
	}
	wrap := b.Wrap
	if wrap == nil {
		wrap = b.Impl.Run
	}
	return wrap(helper.Do(append(steps, inner...)...), options...)
}

// Launch starts any program in the case's directory and environment.
func (b *Box) Launch(name string, spec process.Spec) *Actor {
	// A shell trusts PWD, and would otherwise inherit the runner's.
	spec.Dir, spec.Env, spec.Launch = b.Dir, append(b.Environ(), "PWD="+b.Dir), b.launcher()
	p, err := process.Start(spec)
	if errors.As(err, new(unpreparedError)) {
		b.Skip(err.Error())
	} else if err != nil {
		b.Fail(name+" starts", err.Error())
	}
	a := &Actor{Process: p, Name: name, box: b}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.actors = append(b.actors, a)
	return a
}

// unpreparedError says that this machine cannot start a process in the way that a case needs.
type unpreparedError struct{ error }

// launcher returns a way to start a process from a thread that has been prepared for it, if the case needs that.
func (b *Box) launcher() func(*exec.Cmd) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var preparations []func() error
	if b.restricted {
		preparations = append(preparations, obeyPermissions)
	}
	if b.gatePending {
		preparations, b.gatePending = append(preparations, b.gate.Attach), false
	}
	if len(preparations) == 0 {
		return nil
	}
	return func(cmd *exec.Cmd) error {
		return intercept.StartPrepared(cmd, func() error {
			for _, prepare := range preparations {
				if err := prepare(); err != nil {
					return unpreparedError{err}
				}
			}
			return nil
		})
	}
}

func (b *Box) started() []*Actor {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.actors)
}

// Actor returns the process that was last started under a name.
func (b *Box) Actor(name string) *Actor {
	for _, a := range slices.Backward(b.started()) {
		if a.Name == name {
			return a
		}
	}
	b.Check(fmt.Errorf("nothing was started as %q", name))
	return nil
}

func (b *Box) markPath(name, kind string) string { return filepath.Join(b.Marks, name+"."+kind) }

// Command is the command of a `run`, once it has run.
type Command struct {
	Pid     int
	Started time.Time
}

// Ran returns the command that was started under a name, if it has run.
func (b *Box) Ran(name string) (Command, bool) {
	pid, at, err := helper.ReadMark(b.markPath(name, "ran"))
	return Command{Pid: pid, Started: at}, err == nil
}

// Release lets a command go past its step Wait.
func (b *Box) Release(name string) { b.Check(os.WriteFile(b.markPath(name, "go"), nil, 0o666)) }

// Ran reports whether the actor's command has run.
func (a *Actor) Ran() bool {
	_, ran := a.box.Ran(a.Name)
	return ran
}

// AwaitRun waits until the actor's command has run.
func (a *Actor) AwaitRun() Command {
	a.Await(a.Name+" gets the lock and runs its command", a.Ran)
	command, _ := a.box.Ran(a.Name)
	return command
}

// Await is like Box.Await, but fails as soon as the actor has exited without cond holding.
func (a *Actor) Await(expected string, cond func() bool) {
	met := false
	Within(a.box.Patience, func() bool {
		exited := a.Exited()
		met = cond()
		return met || exited
	})
	if !met {
		a.box.Fail(expected, a.state())
	}
}

// End releases the command and waits for the actor to exit.
func (a *Actor) End(expected string) process.Exit {
	a.box.Release(a.Name)
	ctx, cancel := context.WithTimeout(context.Background(), a.box.Patience)
	defer cancel()
	exit, err := a.Wait(ctx)
	if err != nil {
		a.box.Fail(expected, a.state())
	}
	return exit
}

// Finish is End with a check of the exit code.
func (a *Actor) Finish(code int) {
	a.FinishWith(strconv.Itoa(code), func(actual int) bool { return actual == code })
}

// FinishWith is Finish for a choice of codes, which wanted puts into words.
func (a *Actor) FinishWith(wanted string, accept func(code int) bool) {
	expected := a.Name + " ends with exit code " + wanted
	if !accept(a.End(expected).Code) {
		a.box.Fail(expected, a.state())
	}
}

// state says, for a failure, what became of the actor.
func (a *Actor) state() string {
	state := fmt.Sprintf("%s was still running after %v", a.Name, a.box.Patience)
	if a.Exited() {
		state = a.Name + " " + a.ending()
	}
	if a.Ran() {
		return state + "; its command ran"
	}
	return state
}

func (a *Actor) ending() string {
	exit, err := a.Wait(context.Background())
	if err != nil {
		return err.Error()
	}
	return "ended with " + exit.String()
}

func (a *Actor) describe() string {
	text := fmt.Sprintf("%s (pid %d) is running", a.Name, a.Pid())
	if a.Exited() {
		text = fmt.Sprintf("%s (pid %d) %s", a.Name, a.Pid(), a.ending())
	}
	for _, stream := range [][2]string{{"stdout", a.Stdout()}, {"stderr", a.Stderr()}} {
		if stream[1] != "" {
			text += fmt.Sprintf("\n  %s: %.600q", stream[0], strings.NewReplacer(a.box.Secrets...).Replace(stream[1]))
		}
	}
	return text
}
