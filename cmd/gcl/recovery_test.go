//go:build unix

package main_test

import (
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Each of these would run into eventLimit if it had to wait for the default lease.
var _ = Describe("recovery from a killed holder", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	It("serves a waiter at once, whatever the lease", func() {
		holder := repo.hold("--lease=1h")
		waiter := repo.queue("true")
		holder.signalAll(syscall.SIGKILL)
		Expect(waiter.code()).To(Equal(0))
		Expect(repo.log()).To(MatchRegexp(`(?s)holder is dead.*\] CLAIM .*STOLE-BY-CLAIM`))
	})

	It("serves a later arrival at once", func() {
		holder := repo.hold()
		holder.signalAll(syscall.SIGKILL)
		Expect(holder.code()).To(Equal(137))
		Expect(repo.run("true").code()).To(Equal(0))
	})

	DescribeTable("waits for a command that outlives its wrapper",
		func(script string) {
			holder := repo.start("gcl", "run", "--", "bash", "-c", script+"; echo ready; read _; echo first >>order").ready()
			holder.signal(syscall.SIGKILL)
			Expect(holder.code()).To(Equal(137))
			Expect(repo.run("--wait=0.3", "true").code()).To(Equal(97))
			waiter := repo.queue("echo second >>order")
			holder.stdin.Close()
			Expect(waiter.code()).To(Equal(0))
			Expect(repo.read("order")).To(Equal("first\nsecond\n"))
		},
		Entry("that keeps what it inherited", ":"),
		Entry("that uses the low descriptors", "exec 3>/dev/null 4>&3 5>&3 6>&3 7>&3 8>&3 9>&3"),
		Entry("that closes every descriptor", `for fd in {3..99}; do eval "exec $fd>&-"; done`),
	)

	It("is not needed after a hook has left a daemon", func() {
		repo.write(".git/hooks/post-commit", "#!/bin/sh\nsleep 600 &\necho $! >daemon\n")
		Expect(repo.run("git commit -q --allow-empty -m start").code()).To(Equal(0))
		Expect(repo.run("--wait=0", "true").code()).To(Equal(0))
		Expect(repo.log()).NotTo(ContainSubstring("WAITING"))
		Expect(repo.isRunning("daemon")).To(BeTrue())
	})

	It("puts off the release while a run that re-entered is still going", func() {
		outer := repo.run(`exec 3<&0; gcl run -- sh -c 'touch entered; read _ <&3; echo inner >>order' &
			until test -e entered; do sleep 0.01; done; echo ready`).ready()
		waiter := repo.queue("echo next >>order")
		Consistently(outer.done, 300*time.Millisecond).ShouldNot(BeClosed())
		Expect(outer.finish()).To(Equal(0))
		Expect(waiter.code()).To(Equal(0))
		Expect(repo.read("order")).To(Equal("inner\nnext\n"))
	})
})
