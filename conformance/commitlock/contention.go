package commitlock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/suite"
)

// crowdSize is how many processes compete. More would cost a slow port seconds; the hammer of `interop` has the numbers.
const crowdSize = 5

// exclusive is a command that fails if another like it is running.
var exclusive = []string{"create", "occupied", "sleep", "50ms", "remove", "occupied"}

func member(i int) string { return fmt.Sprint("p", i) }

func startCrowd(b *sandbox.Box, steps ...string) (crowd []*sandbox.Actor) {
	for i := range crowdSize {
		crowd = append(crowd, b.Start(member(i), steps...))
	}
	return crowd
}

// lineUp starts waiters one after the other, so that their order of arrival is known.
func lineUp(b *sandbox.Box, size int, steps ...string) (line []*sandbox.Actor) {
	for i := range size {
		line = append(line, startWaiter(b, member(i), steps...))
	}
	return line
}

// awaitAll returns the crowd once all have exited. Patience bounds each turn, in whatever order they come.
func awaitAll(b *sandbox.Box, crowd []*sandbox.Actor) []*sandbox.Actor {
	for left := len(crowd); left > 0; left-- {
		b.Await(fmt.Sprintf("one of the %d that are left gets its turn and exits", left), func() bool {
			return len(slices.DeleteFunc(slices.Clone(crowd), (*sandbox.Actor).Exited)) < left
		})
	}
	return crowd
}

func expectTurns(b *sandbox.Box, crowd []*sandbox.Actor) {
	for _, a := range awaitAll(b, crowd) {
		if a.End(a.Name+" gets its turn and exits").Code == helper.ExitBroken {
			b.Fail("one command runs at a time", "the command of "+a.Name+" found another one running")
		}
		a.Finish(0)
	}
	expectReleased(b)
}

func git(b *sandbox.Box, args ...string) string {
	a := b.Launch("git", process.Spec{Argv: append([]string{"git"}, args...)})
	a.Finish(0)
	return a.Stdout()
}

var _ = ginkgo.Describe(Name, func() {
	var b *sandbox.Box
	ginkgo.BeforeEach(func() { b = suite.Stage })

	ginkgo.Describe("contention", func() {
		ginkgo.It("free-lock: Processes that start together run one at a time.", suite.Checks("ACQ-1", "ACQ-3"), func() {
			expectTurns(b, startCrowd(b, exclusive...))
		})

		ginkgo.It("released-lock: Waiters that see the lock released run one at a time.", suite.Checks("ACQ-1", "ACQ-3", "ACQ-4"), func() {
			holder := b.Hold("holder")
			line := lineUp(b, crowdSize, exclusive...)
			holder.Finish(0)
			expectTurns(b, line)
		})

		ginkgo.It("stale-lock: Waiters that see the lock turn stale together run one at a time.", suite.Checks("STEAL-1", "STEAL-2", "STEAL-6"), func() {
			plantGhost(b, lockPath(b), sandbox.Ago(0))
			line := lineUp(b, crowdSize, exclusive...)
			plantGhost(b, lockPath(b), sandbox.Ago(staleAge))
			expectTurns(b, line)
		})

		ginkgo.It("freed-claim: Waiters that see the claim freed together run one at a time.", suite.Checks("STEAL-2", "STEAL-6"), func() {
			plantGhost(b, lockPath(b), sandbox.Ago(staleAge))
			plantGhost(b, claimPath(b), sandbox.Ago(-3600)) // It stays young however long the waiters take to start.
			line := lineUp(b, crowdSize, exclusive...)
			b.Insist(func() error { return os.Remove(claimPath(b)) })
			expectTurns(b, line)
		})

		ginkgo.It("failing-commands: A command that fails lets the next one in.", suite.Checks("CLI-1", "ACQ-3"), func() {
			for _, a := range awaitAll(b, startCrowd(b, append(slices.Clone(exclusive), "exit", "3")...)) {
				a.Finish(3)
			}
			expectReleased(b)
		})

		ginkgo.It("tokens-differ: Processes that start together use different tokens.", suite.Checks("REC-4"), func() {
			var crowd []*sandbox.Actor
			for i := range crowdSize {
				crowd = append(crowd, b.Start(member(i), "copy", lockPath(b), member(i)))
			}
			var tokens []string
			for _, a := range awaitAll(b, crowd) {
				a.Finish(0)
				token, _, _ := strings.Cut(sandbox.Read(filepath.Join(b.Work, a.Name)), "\n")
				gomega.Expect(tokens).NotTo(gomega.ContainElement(token))
				tokens = append(tokens, token)
			}
		})

		ginkgo.It("commits: Commits made at once each hold their own file.", suite.Checks("ACQ-3", "CLI-1"), func() {
			var crowd []*sandbox.Actor
			var commits []string
			for i := range crowdSize {
				name := member(i)
				b.Check(os.WriteFile(filepath.Join(b.Work, name), []byte(name), 0o666))
				crowd = append(crowd, b.Start(name, "call", "git add "+name, "sleep", "20ms", "call", "git commit -q -m "+name))
				commits = append(commits, name+"\n\n"+name+"\n")
			}
			for _, a := range awaitAll(b, crowd) {
				a.Finish(0)
			}
			gomega.Expect(strings.Split(git(b, "log", "--format=:%s", "--name-only"), ":")[1:]).To(gomega.ConsistOf(commits))
		})

		ginkgo.It("crashed-holder: Waiters take over from a killed holder once its lock is stale.", suite.Checks("STALE-1", "STEAL-1"), func() {
			holder := b.Hold("holder")
			line := lineUp(b, 2, exclusive...)
			token := lockToken(b)
			holder.Close()
			// With a beacon the waiters need no help, and ageing the lock could hit one of theirs.
			if !b.Impl.Claims("beacon") {
				gomega.Expect(lockToken(b)).To(gomega.Equal(token))
				b.SetMtime(lockPath(b), sandbox.Ago(staleAge))
			}
			expectTurns(b, line)
		})

		ginkgo.It("robbed-holder: A robbed holder reports 98 and leaves its successor's lock.", suite.Checks("REL-2", "CLI-8"), func() {
			robbed := b.Hold("robbed")
			stealer := b.Start("stealer", sandbox.Wait)
			// A holder with the lease extension may renew over any one ageing. Ageing the stealer's lock does no harm.
			stealer.Await("the stealer takes the stale lock", func() bool {
				_ = os.Chtimes(lockPath(b), time.Time{}, sandbox.Ago(staleAge))
				return stealer.Ran()
			})
			token := lockToken(b)
			robbed.Finish(exitLost)
			gomega.Expect(lockToken(b)).To(gomega.Equal(token))
			stealer.Finish(0)
			expectReleased(b)
		})

		ginkgo.It("log-lines: Waiters that log together lose no line.", suite.Checks("LOG-12"), func() {
			expectTurns(b, startCrowd(b, exclusive...))
			gomega.Expect(strings.Count(sandbox.Read(logPath(b)), "] ACQUIRED")).To(gomega.Equal(crowdSize))
			gomega.Expect(strings.Count(sandbox.Read(logPath(b)), "] RELEASED")).To(gomega.Equal(crowdSize))
		})
	})

	ginkgo.Describe("timing", func() {
		// expectPollWithin releases a lock so long after a waiter's first attempt.
		expectPollWithin := func(delay, limit time.Duration) {
			expectAtBest(b, "the waiter acquires after the release", limit, func() time.Duration {
				plantGhost(b, lockPath(b), sandbox.Ago(0))
				waiter := startWaiter(b, "waiter", sandbox.Wait)
				time.Sleep(delay)
				b.Insist(func() error { return os.Remove(lockPath(b)) })
				freed := time.Now()
				// The clock stops at the create, since starting a command can take longer than a poll.
				waiter.Await("the waiter creates the lock", func() bool { return sandbox.Exists(lockPath(b)) })
				took := time.Since(freed)
				waiter.Finish(0)
				return took
			})
		}

		ginkgo.It("default-poll: A waiter looks every two seconds by default.", suite.Checks("ACQ-4", "SET-2"), suite.Slow, func() {
			b.Unset("AGENT_LOCK_POLL_SECS")
			expectPollWithin(100*time.Millisecond, 2700*time.Millisecond)
		})

		ginkgo.It("short-poll: A waiter looks as often as AGENT_LOCK_POLL_SECS says.", suite.Checks("ACQ-4", "SET-1"), func() {
			expectPollWithin(300*time.Millisecond, 1400*time.Millisecond)
		})

		ginkgo.It("late-poll: A waiter looks no less often after a long wait.", suite.Checks("ACQ-4"), suite.Slow, func() {
			expectPollWithin(4*time.Second, 1400*time.Millisecond)
		})

		ginkgo.It("max-wait-behind-many: A waiter gives up although the lock keeps changing hands.", suite.Checks("ACQ-5"), func() {
			plantGhost(b, lockPath(b), sandbox.Ago(0))
			b.Set("AGENT_LOCK_MAX_WAIT=2")
			waiter := startWaiter(b, "waiter")
			b.Await("a wait of 2 s ends", func() bool {
				plantGhost(b, lockPath(b), sandbox.Ago(0))
				return waiter.Exited()
			})
			waiter.Finish(exitTimedOut)
		})

		ginkgo.It("max-wait: A waiter gives up after AGENT_LOCK_MAX_WAIT, and not before.", suite.Checks("ACQ-5", "SET-1"), suite.Slow, func() {
			plantGhost(b, lockPath(b), sandbox.Ago(0))
			b.Set("AGENT_LOCK_MAX_WAIT=3")
			expectAtBest(b, "a wait of 3 s ends", 4500*time.Millisecond, func() time.Duration {
				started := time.Now()
				waiter := startWaiter(b, "waiter")
				arrived := time.Now()
				waiter.Finish(exitTimedOut)
				gomega.Expect(time.Since(started)).To(gomega.BeNumerically(">=", 2*time.Second))
				return time.Since(arrived)
			})
		})
	})
})

// expectAtBest checks an upper bound on a time. A busy machine can stretch any one trial, so it is enough that one of
// many is quick; they go on for twice the case's patience.
func expectAtBest(b *sandbox.Box, what string, limit time.Duration, trial func() time.Duration) {
	var took []time.Duration
	if !sandbox.Within(2*b.Patience, func() bool {
		took = append(took, trial().Round(time.Millisecond))
		return slices.Min(took) <= limit
	}) {
		b.Fail(fmt.Sprintf("%s within %v", what, limit), fmt.Sprintf("it took %v", took))
	}
}
