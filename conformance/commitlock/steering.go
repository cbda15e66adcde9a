package commitlock

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"

	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/script"
)

// The commands in this file put a script inside the window between two of an implementation's system calls.

var errnos = map[string]syscall.Errno{"EACCES": syscall.EACCES, "ENOSPC": syscall.ENOSPC, "EROFS": syscall.EROFS}

func gate(c script.Call) *intercept.Gate { return c.Gate(lockPath(c.Box), claimPath(c.Box)) }

func parseCall(c script.Call, op, file string) intercept.Call {
	path := map[string]string{"lock": lockPath(c.Box), "claim": claimPath(c.Box)}[file]
	if path == "" || !slices.Contains(intercept.Ops, intercept.Op(op)) {
		c.Check(fmt.Errorf("no call %q on %q", op, file))
	}
	return intercept.Call{Op: intercept.Op(op), Path: path}
}

func pause(c script.Call) {
	if call := parseCall(c, c.Args[1], c.Args[2]); c.Args[0] == "after" {
		gate(c).PauseAfter(call)
	} else {
		gate(c).PauseBefore(call)
	}
	c.Script.Setenv("PAUSE", strings.Join(c.Args, " "))
}

// paused waits until a process is held at the last pause. With "if-seen", the step can rightly be taken by a call that
// the gate does not see, and the case is then not runnable.
func paused(c script.Call) {
	a, point := c.Actor(c.Args[0]), c.Script.Getenv("PAUSE")
	optional := len(c.Args) > 1
	a.Await(fmt.Sprintf("%s comes to the point %q", a.Name, point), func() bool { return gate(c).Paused() || optional && a.Ran() })
	if !gate(c).Paused() {
		c.Skip(fmt.Sprintf("the implementation has no visible point %q", point))
	}
}

func refuse(c script.Call) {
	errno, known := errnos[c.Args[2]]
	if !known {
		c.Check(fmt.Errorf("no error %q", c.Args[2]))
	}
	times := math.MaxInt
	if len(c.Args) > 3 {
		times = c.Number(c.Args[3])
	}
	gate(c).Refuse(parseCall(c, c.Args[0], c.Args[1]), errno, times)
}

// calls matches a pattern against the calls so far, written like "stat lock, create lock, read lock, ".
func calls(c script.Call) {
	var history strings.Builder
	for _, call := range gate(c).Calls() {
		file := "lock"
		if call.Path == claimPath(c.Box) {
			file = "claim"
		}
		fmt.Fprintf(&history, "%s %s, ", call.Op, file)
	}
	wanted := "match"
	if c.Negated {
		wanted = "do not match"
	}
	if c.Pattern(c.Args[0]).MatchString(history.String()) == c.Negated {
		c.Fail(fmt.Sprintf("the calls on the lock and claim %s `%s`", wanted, c.Args[0]),
			strings.Join(intercept.Fold(gate(c).Calls()), ", "))
	}
}
