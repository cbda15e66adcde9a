package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/creack/pty"

	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// Foreground is the name of a process that its command also waits for.
const Foreground = "run"

// Finish releases an actor's command, waits for its exit, and hands its output to the commands stdout and stderr. The
// code is a number, several joined by "|", "nonzero" or "any".
func (c Call) Finish(a *sandbox.Actor, code string) {
	a.FinishWith(strings.ReplaceAll(code, "|", " or "), func(actual int) bool {
		return code == "any" || code == "nonzero" && actual != 0 || slices.Contains(strings.Split(code, "|"), strconv.Itoa(actual))
	})
	c.Show(a)
}

// Show hands an actor's output so far to the commands stdout and stderr.
func (c Call) Show(a *sandbox.Actor) {
	fmt.Fprint(c.Script.Stdout(), a.Stdout())
	fmt.Fprint(c.Script.Stderr(), a.Stderr())
}

func run(c Call) { c.Finish(c.Start(Foreground, c.Args[1:]...), c.Args[0]) }

func impl(c Call) {
	c.Finish(c.Launch(Foreground, process.Spec{Argv: c.Impl.Command(c.Args[1:]...)}), c.Args[0])
}

func wrap(c Call) {
	c.Finish(c.Launch(Foreground, process.Spec{Argv: c.Impl.Run(c.Args[1:])}), c.Args[0])
}

func pipe(c Call) {
	input, err := os.Open(c.Path(0))
	c.Check(err)
	defer input.Close()
	c.Finish(c.Launch(Foreground, process.Spec{Argv: c.RunCommand(Foreground, c.Args[2:]...), Stdin: input}), c.Args[1])
}

// shell runs a script in the implementation's interpreter, with the implementation as its first argument and the
// helper as its second.
func shell(c Call) {
	args := append([]string{c.Impl.Portable(c.Impl.Program), c.Impl.Portable(c.Script.Getenv("HELPER"))}, c.Args[2:]...)
	c.Launch(c.Args[0], process.Spec{Argv: c.Impl.Script(c.Path(1), args...)})
}

// keyboards holds the master end of each terminal, by the name of its actor. A worker plays one case.
var keyboards = map[string]*os.File{}

func terminal(c Call) {
	keyboard, device, err := pty.Open()
	if err != nil {
		c.Skip("needs a pseudo-terminal: " + err.Error())
	}
	c.Script.Defer(func() { keyboard.Close(); device.Close() })
	keyboards[c.Args[0]] = keyboard
	c.Launch(c.Args[0], process.Spec{Argv: c.RunCommand(c.Args[0], c.Args[1:]...), Stdin: device, Terminal: true})
}

func typeKeys(c Call) {
	_, err := keyboards[c.Args[0]].WriteString(c.Unescape(c.Args[1]))
	c.Check(err)
}

func signal(c Call) {
	a, name, target := c.Actor(c.Args[0]), c.Args[1], append(c.Args, "wrapper")[2]
	pid := a.Pid()
	if target == "command" {
		pid = a.AwaitRun().Pid
	}
	var err error
	switch number, known := sandbox.Signals[name]; {
	case !slices.Contains([]string{"wrapper", "group", "command"}, target):
		err = fmt.Errorf("no target %q", target)
	case name == "STOP" && target == "group":
		err = a.Suspend()
	case name == "CONT" && target == "group":
		err = a.Resume()
	case name == "STOP":
		err = process.SuspendOne(pid)
	case name == "CONT":
		err = process.ResumeOne(pid)
	case !known:
		err = fmt.Errorf("no signal %s here", name)
	case target == "group":
		err = a.SignalGroup(number)
	case target == "wrapper":
		err = a.Signal(number)
	default:
		var command *os.Process
		if command, err = os.FindProcess(pid); err == nil {
			err = command.Signal(number)
		}
	}
	// If the target has already exited, what follows shows whether that was wrong.
	if !errors.Is(err, os.ErrProcessDone) && !errors.Is(err, syscall.ESRCH) {
		c.Check(err)
	}
}

func ran(c Call) {
	name := append(c.Args, Foreground)[0]
	_, hasRun := c.Ran(name)
	c.Assert(hasRun, "the command of "+name+" has run", "the command of "+name+" has not run")
}

func (c Call) commandAlive(name string) bool {
	command, hasRun := c.Ran(name)
	if !hasRun {
		c.Fail("the command of "+name+" has run", "it has not")
	}
	return process.Alive(command.Pid)
}

func alive(c Call) {
	name := c.Args[0]
	c.Assert(c.commandAlive(name), "the command of "+name+" is running", "the command of "+name+" has ended")
}

// noRepeat checks that no matching line of stderr comes twice. Counting matches would also count reports of progress.
func noRepeat(c Call) {
	pattern, seen := c.Pattern(c.Args[1]), map[string]bool{}
	for line := range strings.Lines(c.Actor(c.Args[0]).Stderr()) {
		if seen[line] && pattern.MatchString(line) {
			c.Fail("the warning is given once", fmt.Sprintf("%q is repeated", line))
		}
		seen[line] = true
	}
}

func await(c Call) {
	subject, event := c.Args[0], c.Args[1]
	pattern := append(c.Args, "")[2]
	switch event {
	case "runs":
		c.Actor(subject).AwaitRun()
	case "warns":
		a, warning := c.Actor(subject), c.Pattern(pattern)
		a.Await(fmt.Sprintf("%s writes a match for `%s` to stderr", subject, pattern), func() bool { return warning.MatchString(a.Stderr()) })
	case "marks":
		c.Await(subject+" is running", func() bool { _, hasRun := c.Ran(subject); return hasRun })
	case "dies":
		c.Await("the command of "+subject+" is ended", func() bool { return !c.commandAlive(subject) })
	case "leaves-nothing":
		a := c.Actor(subject)
		if !sandbox.Within(c.Patience, func() bool { return len(a.Members()) == 0 }) {
			c.Fail(subject+" leaves no process behind", fmt.Sprintf("it left processes %v running", a.Members()))
		}
	case "goes":
		// It is not read: on Windows a deleted file may keep its name while it is open, and its directory with it.
		c.Await("in time, "+c.Path(0)+" is absent", func() bool { return !sandbox.Exists(c.Path(0)) })
	case "matches", "lacks":
		content, wanted := c.Pattern(pattern), event == "matches"
		c.Await(fmt.Sprintf("in time, %s %s `%s`", c.Path(0), event, pattern), func() bool {
			return content.MatchString(sandbox.Read(c.Path(0))) == wanted
		})
	default:
		c.Check(fmt.Errorf("unknown event %q", event))
	}
}
