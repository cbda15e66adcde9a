package commitlock

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/suite"
)

const (
	// pauseLength is how long the lock has to stay free to count as a courtesy pause, which lasts two seconds or more.
	pauseLength = 1800 * time.Millisecond
	// pauseInterval is longer than the four seconds or so after which a pause is due.
	pauseInterval = 6500 * time.Millisecond
	// courtesyLimit is how soon a polling peer has to be served.
	courtesyLimit = 30 * time.Second
)

// expectOrder checks that the waiters run their commands, in this order.
func expectOrder(line []*sandbox.Actor) {
	for _, a := range line {
		a.Finish(0)
	}
	names := func(actors []*sandbox.Actor) (all []string) {
		for _, a := range actors {
			all = append(all, a.Name)
		}
		return all
	}
	served := slices.SortedStableFunc(slices.Values(line), func(x, y *sandbox.Actor) int {
		return x.AwaitRun().Started.Compare(y.AwaitRun().Started)
	})
	gomega.Expect(names(served)).To(gomega.Equal(names(line)), "the order of service")
}

// traffic keeps a queue of short holds going.
type traffic struct {
	box     *sandbox.Box
	running []*sandbox.Actor
	started int
}

// replenish replaces the runs that have ended.
func (t *traffic) replenish() {
	t.running = slices.DeleteFunc(t.running, func(a *sandbox.Actor) bool {
		if !a.Exited() {
			return false
		}
		a.Finish(0)
		return true
	})
	for ; len(t.running) < 4; t.started++ {
		t.running = append(t.running, t.box.Start(member(t.started), "sleep", "400ms"))
	}
}

// awaitPause reports whether, within a limit, the lock is left free for pauseLength. If so, it returns at that moment.
func (t *traffic) awaitPause(limit time.Duration) bool {
	taken := func() bool { t.replenish(); return sandbox.Exists(lockPath(t.box)) }
	if !sandbox.Within(courtesyLimit, taken) {
		t.box.Fail("the queue goes on", fmt.Sprintf("the lock stayed free for %v", courtesyLimit))
	}
	for end := time.Now().Add(limit); sandbox.Within(time.Until(end), func() bool { return !taken() }); {
		// A gap counts only if no hold came and went unseen.
		started := t.started
		if !sandbox.Within(pauseLength, taken) && t.started <= started+1 {
			return true
		}
	}
	return false
}

func logWaiting(b *sandbox.Box, pid int) {
	appendLog(b, pid, fmt.Sprintf("WAITING for lock (pid=%d host=peer)", pid))
}

var _ = ginkgo.Describe(Name, func() {
	var b *sandbox.Box
	ginkgo.BeforeEach(func() { b = suite.Stage })

	ginkgo.Describe("queue", func() {
		ginkgo.It("order: Waiters are served as they arrived.", suite.Checks("QUEUE-1"), func() {
			holder := b.Hold("holder")
			line := lineUp(b, 8)
			holder.Finish(0)
			expectOrder(line)
		})

		ginkgo.It("order-behind-core-holder: The order holds behind a holder that knows no queue.", suite.Checks("QUEUE-1"), func() {
			plantGhost(b, lockPath(b), sandbox.Ago(0))
			line := lineUp(b, crowdSize)
			b.Insist(func() error { return os.Remove(lockPath(b)) })
			expectOrder(line)
		})

		ginkgo.It("order-behind-stale-lock: The first to arrive is the one that steals.", suite.Checks("QUEUE-1"), func() {
			plantGhost(b, lockPath(b), sandbox.Ago(0))
			line := lineUp(b, crowdSize)
			plantGhost(b, lockPath(b), sandbox.Ago(staleAge))
			expectOrder(line)
		})

		ginkgo.It("newcomer-goes-last: A process that arrives during a hand-off does not jump the queue.", suite.Checks("QUEUE-1"), func() {
			holder := b.Hold("holder")
			line := lineUp(b, 3, "sleep", "100ms")
			holder.Finish(0)
			expectOrder(append(line, b.Start("newcomer")))
		})

		ginkgo.It("hand-off-chain: Each waiter in turn acquires without polling.", suite.Checks("QUEUE-2"), func() {
			b.Set(neverPolls)
			holder := b.Hold("holder")
			line := lineUp(b, crowdSize, exclusive...)
			holder.Finish(0)
			expectTurns(b, line)
		})

		for place, name := range []string{"head", "middle"} {
			ginkgo.It("killed-"+name+": A killed waiter neither delays nor reorders the others.", suite.Checks("QUEUE-3"), func() {
				b.Set(neverPolls)
				holder := b.Hold("holder")
				line := lineUp(b, 4)
				line[place].Close()
				holder.Finish(0)
				expectOrder(slices.Delete(line, place, place+1))
			})

			ginkgo.It("stopped-"+name+": A stopped waiter is passed over, and acquires once it continues.", suite.Checks("QUEUE-4"), suite.Slow, func() {
				holder := b.Hold("holder")
				line := lineUp(b, 3)
				stopped := line[place]
				b.Check(stopped.Suspend())
				holder.Finish(0)
				for _, a := range slices.Delete(line, place, place+1) {
					a.Finish(0)
				}
				b.Check(stopped.Resume())
				stopped.Finish(0)
			})
		}

		ginkgo.It("timed-out-waiter: A waiter that gives up neither delays nor reorders the others.", suite.Checks("QUEUE-3"), func() {
			b.Set(neverPolls)
			holder := b.Hold("holder")
			first := startWaiter(b, "first")
			b.Set("AGENT_LOCK_MAX_WAIT=2", "AGENT_LOCK_POLL_SECS=0.2")
			quitter := startWaiter(b, "quitter")
			b.Set("AGENT_LOCK_MAX_WAIT=", neverPolls)
			last := startWaiter(b, "last")
			quitter.Finish(exitTimedOut)
			holder.Finish(0)
			expectOrder([]*sandbox.Actor{first, last})
		})
	})

	ginkgo.Describe("courtesy", suite.Slow, func() {
		ginkgo.It("pause: A busy queue leaves the lock free for a polling peer.", suite.Checks("COURT-1"), func() {
			busy := &traffic{box: b}
			busy.awaitPause(time.Second)
			logWaiting(b, os.Getpid())
			gomega.Expect(busy.awaitPause(courtesyLimit)).To(gomega.BeTrue(), "the lock was never free for a whole poll")
		})

		ginkgo.It("no-peer: Peers that have acquired or given up cause no pause.", suite.Checks("COURT-2"), func() {
			busy := &traffic{box: b}
			// One pause could be the machine's. Two out of two are not.
			paused := func() bool {
				for pid, event := range map[int]string{os.Getpid(): "ACQUIRED (tok=tok.peer)", os.Getppid(): "TIMEOUT after 1s"} {
					logWaiting(b, pid)
					appendLog(b, pid, event)
				}
				return busy.awaitPause(pauseInterval)
			}
			if paused() {
				gomega.Expect(paused()).To(gomega.BeFalse(), "the lock was left free with waiters queued")
			}
		})

		ginkgo.It("peer-never-comes: A peer that died while waiting costs at most three pauses.", suite.Checks("COURT-2"), func() {
			busy := &traffic{box: b}
			busy.awaitPause(time.Second)
			logWaiting(b, noSuchPid)
			for pauses := 1; busy.awaitPause(pauseInterval); pauses++ {
				gomega.Expect(pauses).To(gomega.BeNumerically("<=", 3), "the number of pauses")
			}
		})
	})
})
