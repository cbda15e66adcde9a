//go:build unix

package main_test

import (
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("a lease", func() {
	var repo, impatient *checkout
	BeforeEach(func() {
		repo = newCheckout()
		impatient = repo.with("AGENT_LOCK_STALE_SECS=1")
	})
	lockRecord := func() string { return repo.read(".git/commit.lock") }
	modTime := func() time.Time {
		GinkgoHelper()
		info, err := os.Stat(repo.lock())
		Expect(err).NotTo(HaveOccurred())
		return info.ModTime()
	}

	DescribeTable("that the holder declared counts instead of the waiter's setting",
		func(hold func() *agent) {
			holder := hold()
			Eventually(lockRecord).Should(ContainSubstring("\nlease=3600000\n"))
			Eventually(modTime).Should(BeTemporally(">", modTime()), "it is renewed for the scripts")
			repo.ageLock(time.Minute)
			Expect(impatient.run("--wait=0", "true").code()).To(Equal(97))
			Expect(holder.finish()).To(Equal(0))
		},
		Entry("by flag", func() *agent { return impatient.hold("--lease=1h") }),
		Entry("in the environment", func() *agent { return repo.with("AGENT_LOCK_STALE_SECS=3600").hold() }),
		Entry("in git's configuration", func() *agent {
			repo.git("config", "gcl.lease", "1H")
			return repo.hold()
		}),
	)

	It("that git's configuration misspells is named and ignored", func() {
		repo.git("config", "gcl.lease", "a while")
		holder := repo.hold()
		Eventually(holder.stderr).Should(gbytes.Say("invalid git config gcl.lease 'a while'"))
		Expect(holder.finish()).To(Equal(0))
	})

	It("looks stale to scripts when it ends, but stops nothing by itself", func() {
		holder := repo.hold("--lease=0.3")
		Eventually(repo.lockAge).Should(BeNumerically(">=", 300*time.Second))
		Expect(holder.finish()).To(Equal(0))
	})

	It("that was not declared is renewed while the command works", func() {
		holder := repo.run(`(while :; do :; done) & echo ready; read _; kill $!`).ready()
		Eventually(modTime).Should(BeTemporally(">", modTime()))
		Expect(holder.finish()).To(Equal(0))
	})

	It("that was not declared runs out when the command hangs", func() {
		holder := repo.hold()
		Expect(impatient.run("true").code()).To(Equal(0))
		Expect(holder.code()).To(Equal(98))
	})
})

var _ = Describe("the fence", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	// stubborn has a child that cleans up, one that ignores TERM, and one that has lost its parent.
	const stubborn = `
		sh -c 'trap "sleep 0.2; echo cleaned >>order; exit" TERM; echo $$ >tidy; sleep 600 & wait' &
		sh -c 'trap "" TERM; echo $$ >deaf; exec sleep 600' &
		sh -c 'sleep 600 & echo $! >orphan'
		until test -s tidy -a -s deaf; do sleep 0.01; done; echo ready; wait`
	const next = `ps -o state= -p "$(cat tidy),$(cat deaf),$(cat orphan)" | grep -v Z >>order; echo next >>order`

	DescribeTable("ends a robbed command's whole tree before the next command starts",
		func(afflict func(*agent), wrapperCode int) {
			holder := repo.run(stubborn).ready()
			afflict(holder)
			repo.ageLock(time.Hour)
			Expect(repo.run("--lease=1m", next).code()).To(Equal(0))
			Expect(repo.read("order")).To(Equal("cleaned\nnext\n"))
			Expect(repo.run("--wait=0", "true").code()).To(Equal(0))
			holder.signal(syscall.SIGCONT)
			Expect(holder.code()).To(Equal(wrapperCode))
		},
		Entry("by its wrapper", func(*agent) {}, 98),
		Entry("whose wrapper is dead", func(a *agent) { a.signal(syscall.SIGKILL) }, 137),
		Entry("that is stopped along with its wrapper", func(a *agent) { a.signalAll(syscall.SIGSTOP) }, 98),
	)

	It("stops a slow hook's commit when a declared lease runs out", func() {
		repo.write("a", "a")
		repo.write("b", "b")
		repo.write(".git/hooks/pre-commit", "#!/bin/sh\ntest -z \"$SLOW\" || exec sleep 600\n")
		slow := repo.with("SLOW=1").run("--lease=1", "git add a && echo ready && git commit -q -m A").ready()
		Expect(repo.run("git add b && git commit -q -m B -- b").code()).To(Equal(0))
		Expect(slow.code()).To(Equal(98))
		Expect(repo.git("log", "--format=%s", "--name-only")).To(Equal("B\n\nb"))
	})

	It("stops a command that a script robs", func() {
		holder := repo.run("echo $$ >command; echo ready; exec sleep 600").ready()
		repo.ageLock(time.Hour)
		Expect(repo.start("bash", portScript, "run", "--", "true").code()).To(Equal(0))
		Expect(holder.code()).To(Equal(98))
		Expect(repo.isRunning("command")).To(BeFalse())
	})

	It("does not count the wait for a robbed holder against the thief's own lease", func() {
		holder := repo.run(`trap "" TERM; echo ready; sleep 600`).ready()
		repo.ageLock(time.Hour)
		began := time.Now()
		thief := repo.run("sed -n s/^since=//p .git/commit.lock >since")
		Expect([]int{thief.code(), holder.code()}).To(Equal([]int{0, 98}))
		Expect(repo.number("since")).To(BeNumerically(">", began.Add(2*time.Second).UnixMilli()))
	})
})
