package dibs

import (
	"encoding/json"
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
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
)

// commands are listed in testdata/dibs/README.md.
var commands = map[string]script.Command{
	"claim":       {Usage: "CODE STATE DIR PID [ARGUMENT...]", Run: claim},
	"ask":         {Usage: "CODE STATE VERB [ARGUMENT...]", Run: func(c script.Call) { askFor(c, c.Args[2:]) }},
	"resolve":     {Usage: "CODE PAYLOAD", Run: resolve},
	"line":        {Usage: "NAME SHELL-COMMANDS", Run: func(c script.Call) { shellLine(c, nil) }},
	"contained":   {Usage: "NAME SHELL-COMMANDS", Run: func(c script.Call) { shellLine(c, container(c)) }},
	"json":        {Usage: "FILE PATH=VALUE [PATH=VALUE...]", Run: func(c script.Call) { expectValues(c.Box, document(c), c.Args[1:]...) }},
	"keys":        {Usage: "PATH KEY [KEY...]", Run: func(c script.Call) { expectKeys(c.Box, c.Script.ReadFile("stdout"), c.Args[0], c.Args[1:]) }},
	"record":      {Usage: "DIR [KEY=VALUE...]", Run: record},
	"lock":        {Usage: "NAME DIR", Run: func(c script.Call) { c.Script.Setenv(c.Args[0], lockPath(c.Box, c.Path(1))) }},
	"well-formed": {Usage: "PATH", Run: func(c script.Call) { expectWellFormed(c.Box, c.Path(0)) }},
	"live":        {Usage: "NAME", Run: func(c script.Call) { c.Script.Setenv(c.Args[0], live(c.Box, c.Args[0])) }},
	"zombie":      {Usage: "NAME", Run: zombie},
	"bytes":       {Usage: "NAME TEXT", Run: func(c script.Call) { c.Script.Setenv(c.Args[0], c.Unescape(c.Args[1])) }},
	"lines":       {Usage: "PATH [LINE...]", Run: writeLines},
	"hold-guard":  {Run: func(c script.Call) { freeGuard = holdGuard(c.Box); c.Gate(guardPath(c.Box)) }},
	"at-guard":    {Usage: "NAME", Run: atGuard},
	"free-guard":  {Run: func(script.Call) { freeGuard() }},
	"stall":       {Run: stall},
	"stalled":     {Usage: "NAME", Run: stalled},
	"any-case":    {Run: anyCase},
	"resume":      {Run: func(c script.Call) { gate(c).Resume() }},
}

// freeGuard ends the hold of hold-guard. A worker plays one case.
var freeGuard func()

func claim(c script.Call) { askFor(c, claimArgs(c.Args[2], c.Args[3], c.Args[4:]...)) }

func askFor(c script.Call, args []string) {
	fmt.Fprint(c.Script.Stdout(), ask(c.Box, c.Number(c.Args[0]), c.Args[1], args...))
}

// resolve puts the case's directory, as a JSON string, for WORK in the payload.
func resolve(c script.Call) {
	work, _ := json.Marshal(c.Work)
	path := c.Script.MkAbs("payload")
	c.Check(os.WriteFile(path, []byte(strings.ReplaceAll(c.Args[1], "WORK", string(work))), 0o666))
	payload, err := os.Open(path)
	c.Check(err)
	defer payload.Close()
	c.Finish(c.Launch(script.Foreground, process.Spec{Argv: c.Impl.Command("resolve"), Stdin: payload}), c.Args[0])
}

// shellLine starts `sh -c`, in which "$@" is the implementation.
func shellLine(c script.Call, wrapper []string) {
	c.Launch(c.Args[0], process.Spec{Argv: slices.Concat(wrapper, []string{"sh", "-c", c.Args[1], "sh"}, c.Impl.Command())})
}

// container returns the command that runs another in a new pid namespace. Without root that takes a user namespace.
func container(c script.Call) []string {
	for _, options := range []string{"-pf", "-rpf"} {
		if exec.Command("unshare", options, "--mount-proc", "true").Run() == nil {
			return []string{"unshare", options, "--mount-proc"}
		}
	}
	c.Skip("needs unshare, and the right to make a pid namespace")
	return nil
}

func document(c script.Call) string {
	if name := c.Args[0]; name == "stdout" || name == "stderr" {
		return c.Script.ReadFile(name)
	}
	return sandbox.Read(c.Path(0))
}

// record takes a value for JSON if it is that, and else for a string. An empty one removes the key.
func record(c script.Call) {
	changes := map[string]any{}
	for _, pair := range c.Args[1:] {
		switch key, value, _ := strings.Cut(pair, "="); {
		case key == "age":
			changes["acquiredAt"] = time.Now().Add(-time.Duration(c.Number(value)) * time.Second).UTC().Format(timeLayout)
		case value == "":
			changes[key] = removed{}
		case json.Valid([]byte(value)):
			changes[key] = json.RawMessage(value)
		default:
			changes[key] = value
		}
	}
	plantRecord(c.Box, c.Path(0), changes)
}

func writeLines(c script.Call) { c.Plant(c.Path(0), strings.Join(c.Args[1:], "\n")+"\n", time.Now()) }

// live starts a process that does nothing, and returns its pid.
func live(b *sandbox.Box, name string) string {
	return strconv.Itoa(b.Launch(name, process.Spec{Argv: helper.Do("hang")}).Pid())
}

func zombie(c script.Call) {
	argv := helper.Do()
	child := exec.Command(argv[0], argv[1:]...)
	c.Check(child.Start())
	c.Script.Defer(func() { _ = child.Wait() })
	// A program's first thread is a zombie before its others have ended.
	c.Await("a process ends", func() bool {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", child.Process.Pid))
		return !process.Alive(child.Process.Pid) && len(threads) <= 1
	})
	c.Script.Setenv(c.Args[0], strconv.Itoa(child.Process.Pid))
}

func anyCase(c script.Call) {
	if !sandbox.Exists(filepath.Join(c.Root, "WORK")) {
		c.Skip("needs a file system that ignores letter case")
	}
}

func holdGuard(b *sandbox.Box) (free func()) {
	b.Check(os.MkdirAll(locksDir(b), 0o777))
	file, err := os.OpenFile(guardPath(b), os.O_RDWR|os.O_CREATE, 0o666)
	b.Check(err)
	b.Insist(func() error { return sandbox.TryFlock(file, true) })
	return func() { file.Close() }
}

// atGuard also gives a process that would not wait there time to show it.
func atGuard(c script.Call) {
	c.Actor(c.Args[0]).Await(c.Args[0]+" opens the guard", func() bool { return len(c.Gate().Calls()) > 0 })
	time.Sleep(200 * time.Millisecond)
}

func gate(c script.Call) *intercept.Gate { return c.Gate(lockPath(c.Box, c.Work)) }

// stall lets the next process open the lock once, and holds back its next call on it.
func stall(c script.Call) {
	gate(c).PauseAfter(intercept.Call{Op: intercept.Read, Path: lockPath(c.Box, c.Work)})
}

func stalled(c script.Call) {
	c.Actor(c.Args[0]).Await(c.Args[0]+" reads the lock, and comes back to it", gate(c).Paused)
}
