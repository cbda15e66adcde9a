package guard

import (
	"fmt"
	"strconv"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const exitTimeout, exitLost = 97, 98

// An attempt is one try at the guard, without waiting, through whichever interface the implementation has.
type attempt struct {
	box  *sandbox.Box
	impl *adapter.Impl
	dir  string
	// actor is the wrapper, or the before hook of call.
	actor *sandbox.Actor
	call  *call
}

// attempts counts them, so that each has a call id of its own.
var attempts int

// begin starts an attempt in the case's directory, as an agent of its own.
func begin(b *sandbox.Box, name string) *attempt {
	attempts++
	a := &attempt{box: b, impl: b.Impl, dir: b.Dir}
	if b.Impl.Claims("run") {
		b.Unset("CLAUDE_CODE_SESSION_ID")
		a.actor = b.Start(name, "--wait=0", sandbox.Wait)
	} else {
		a.call = &call{session: name, id: name + strconv.Itoa(attempts), command: "npm install"}
		a.actor = a.call.send(b, eventBefore)
	}
	return a
}

// won waits until the attempt holds or has been refused.
func (a *attempt) won() bool {
	if a.call != nil {
		return isAllowed(a.box, a.actor)
	}
	a.box.Await(a.actor.Name+" runs its command or gives up", func() bool { return a.actor.Exited() || a.actor.Ran() })
	if !a.actor.Ran() {
		a.actor.Finish(exitTimeout)
	}
	return a.actor.Ran()
}

// release ends a hold in the ordinary way.
func (a *attempt) release() {
	if a.call == nil {
		// The loss of a marker has cases of its own.
		a.actor.FinishWith("0, or 98 after a loss", func(code int) bool { return code == 0 || code == exitLost })
		return
	}
	impl, dir := a.box.Impl, a.box.Dir
	a.box.Use(a.impl)
	a.box.Dir = a.dir
	a.call.announce(a.box, eventAfter)
	a.box.Use(impl)
	a.box.Dir = dir
}

// kill ends every process of a hold, without warning.
func (a *attempt) kill() { a.actor.Close() }

func take(b *sandbox.Box, name string) *attempt {
	a := begin(b, name)
	if !a.won() {
		b.Fail(fmt.Sprintf("%s gets the guard in %s", b.Impl.Name, b.Dir), "it was refused")
	}
	return a
}

func expectAdmitted(b *sandbox.Box) *attempt {
	a := take(b, "visitor")
	a.release()
	return a
}

func expectRefused(b *sandbox.Box) *attempt {
	a := begin(b, "visitor")
	if a.won() {
		b.Fail(fmt.Sprintf("%s is refused in %s", b.Impl.Name, b.Dir), "it got the guard")
	}
	return a
}

// winnerOf waits for attempts that were begun together, and returns the one that holds, if any.
func winnerOf(b *sandbox.Box, rivals []*attempt) (winner *attempt) {
	for _, a := range rivals {
		if !a.won() {
			continue
		} else if winner != nil {
			b.Fail("at most one holds", fmt.Sprintf("%s and %s both do", winner.actor.Name, a.actor.Name))
		}
		winner = a
	}
	return winner
}
