package commitlock

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
)

// The exit codes of `run`.
const (
	exitTimedOut = 97
	exitLost     = 98
)

const (
	// staleAge is well past the default STALE.
	staleAge = 400
	// noSuchPid is above the limit of every system.
	noSuchPid = 999999999
	// neverPolls is a setting under which only an event can wake a waiter in time.
	neverPolls = "AGENT_LOCK_POLL_SECS=1000"
)

// plantGhost puts at a path the record of a holder that is not there.
func plantGhost(b *sandbox.Box, path string, mtime time.Time) {
	b.Plant(path, fmt.Sprintf("tok.ghost.%d\npid=%d host=ghost\n", time.Now().UnixNano(), noSuchPid), mtime)
}

// expectBlocked checks that a run with a short wait times out. It makes one full attempt however slow the machine is.
func expectBlocked(b *sandbox.Box) *sandbox.Actor {
	b.Set("AGENT_LOCK_MAX_WAIT=1")
	a := b.Start(script.Foreground)
	b.Unset("AGENT_LOCK_MAX_WAIT")
	a.Finish(exitTimedOut)
	if a.Ran() {
		b.Fail("the command does not run", "it ran")
	}
	return a
}

// startWaiter starts a run, and returns once it has logged that it waits.
func startWaiter(b *sandbox.Box, name string, steps ...string) *sandbox.Actor {
	waiting := func() int { return strings.Count(sandbox.Read(logPath(b)), "] WAITING for lock") }
	before := waiting()
	a := b.Start(name, steps...)
	expected := name + " logs WAITING for lock, and waits"
	a.Await(expected, func() bool { return a.Ran() || waiting() > before })
	if a.Ran() {
		b.Fail(expected, "it ran its command")
	}
	return a
}

func expectReleased(b *sandbox.Box) {
	for _, path := range []string{lockPath(b), claimPath(b)} {
		if sandbox.Exists(path) {
			b.Fail(path+" is absent", "it is "+sandbox.Describe(path))
		}
	}
}

func lockToken(b *sandbox.Box) string {
	token, _, _ := strings.Cut(sandbox.Read(lockPath(b)), "\n")
	return token
}

func logLine(pid int, event string) string {
	return fmt.Sprintf("%s [pid=%d] %s\n", time.Now().Format(time.DateTime), pid, event)
}

// appendLog logs an event as another implementation would.
func appendLog(b *sandbox.Box, pid int, event string) {
	file, err := os.OpenFile(logPath(b), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	b.Check(err)
	defer file.Close()
	_, err = file.WriteString(logLine(pid, event))
	b.Check(err)
}

// loggedEvents returns the first word of each event in the log.
func loggedEvents(b *sandbox.Box) (events []string) {
	for line := range strings.Lines(sandbox.Read(logPath(b))) {
		_, event, _ := strings.Cut(line, "] ")
		events = append(events, strings.TrimSuffix(slices.Concat(strings.Fields(event), []string{""})[0], ":"))
	}
	return events
}
