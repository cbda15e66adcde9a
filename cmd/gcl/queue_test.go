//go:build unix

package main_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("the queue", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	line := func(length int) (waiters []*agent) {
		for i := range length {
			waiters = append(waiters, repo.queue(fmt.Sprintf("printf '%d ' >>order", i)))
		}
		return waiters
	}
	allSucceed := func(agents ...*agent) {
		GinkgoHelper()
		for _, a := range agents {
			Expect(a.code()).To(Equal(0))
		}
	}

	It("keeps commands apart", func() {
		repo.write("count", "0")
		var agents []*agent
		for range 12 {
			agents = append(agents, repo.start("sh", "-ec",
				`for i in 1 2 3 4 5; do gcl run -- sh -c 'n=$(cat count); echo $((n + 1)) >count'; done`))
		}
		allSucceed(agents...)
		Expect(repo.read("count")).To(Equal("60\n"))
	})

	It("serves waiters in order of arrival, however slowly they would poll", func() {
		repo = repo.with("AGENT_LOCK_POLL_SECS=1000")
		holder := repo.hold()
		waiters := line(12)
		Expect(holder.finish()).To(Equal(0))
		allSucceed(waiters...)
		Expect(repo.read("order")).To(Equal("0 1 2 3 4 5 6 7 8 9 10 11 "))
	})

	It("closes up when waiters leave", func() {
		holder := repo.hold()
		waiters := line(6)
		waiters[0].signal(syscall.SIGKILL)
		waiters[2].signal(syscall.SIGTERM)
		waiters[3].signal(syscall.SIGKILL)
		Expect([]int{waiters[0].code(), waiters[2].code(), waiters[3].code()}).To(Equal([]int{137, 143, 137}))
		Expect(repo.read("order")).To(BeEmpty())
		Expect(holder.finish()).To(Equal(0))
		allSucceed(waiters[1], waiters[4], waiters[5])
		Expect(repo.read("order")).To(Equal("1 4 5 "))
	})

	It("passes over stopped waiters, and serves them when they continue", func() {
		holder := repo.hold()
		waiters := line(4)
		waiters[0].stop()
		waiters[1].stop()
		Expect(holder.finish()).To(Equal(0))
		allSucceed(waiters[2], waiters[3])

		By("not making later arrivals wait for them again")
		waits := strings.Count(repo.log(), "WAITING")
		allSucceed(repo.run("true"))
		Expect(strings.Count(repo.log(), "WAITING")).To(Equal(waits))

		waiters[1].signal(syscall.SIGCONT)
		allSucceed(waiters[1])
		Expect(repo.read("order")).To(Equal("2 3 1 "))
	})

	It("lets a caller that will not wait have a free lock ahead of a stopped waiter", func() {
		holder := repo.hold()
		repo.queue("true").stop()
		Expect(holder.finish()).To(Equal(0))
		allSucceed(repo.run("--wait=0", "true"))
	})

	It("follows a script's hold", func() {
		repo.write(".git/commit.lock", "tok.script\npid=7 host=other\n")
		waiters := line(3)
		Expect(os.Remove(repo.lock())).To(Succeed())
		allSucceed(waiters...)
		Expect(repo.read("order")).To(Equal("0 1 2 "))
	})

	It("still excludes when its file is deleted during a hold", func() {
		holder := repo.hold()
		Expect(os.Remove(repo.lock() + ".queue")).To(Succeed())
		Expect(repo.run("--wait=0.2", "true").code()).To(Equal(97))
		waiter := repo.queue("true")
		Expect(holder.finish()).To(Equal(0))
		allSucceed(waiter)
	})

	It("tells a waiter once who holds the lock, why, for how long, and its place", func() {
		holder := repo.hold("--reason=regenerate the parser")
		waiters := line(3)
		waiters[1].signal(syscall.SIGKILL)
		Eventually(waiters[0].stderr).Should(gbytes.Say(
			`waiting, number 1 in the queue; held for \d+s by pid=%d host=\S+ \(regenerate the parser\)`, holder.pid))
		Expect(waiters[1].code()).To(Equal(137))
		last := repo.run("--wait=2.5", "true")
		Expect(last.code()).To(Equal(97))
		Eventually(last.stderr).Should(gbytes.Say("Nothing was run"))
		Expect(strings.Count(string(last.stderr.Contents()), "waiting, number 3 in the queue")).To(Equal(1))
		Expect(last.stderr.Contents()).NotTo(ContainSubstring("\x1b"))
	})

	It("makes room for a script that polls", func() {
		var fleet []*agent
		for range 4 {
			fleet = append(fleet, repo.start("sh", "-ec", `until test -e served; do gcl run -- sleep 0.05; done`))
		}
		Eventually(repo.log).Should(ContainSubstring("WAITING"))
		allSucceed(repo.start("bash", portScript, "run", "--", "touch", "served"))
		allSucceed(fleet...)
	})
})
