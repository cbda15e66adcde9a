//go:build unix

package main_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("a patch to one of two like blocks, after a wait", func() {
	var c *checkout
	twins := func(first, second string) string {
		return "f\nx\ny\nz\n" + first + "\nx\ny\nz\ng\nx\ny\nz\n" + second + "\nx\ny\nz\nend\n"
	}
	// overtake has a peer commit the content while the patch waits for the lock.
	overtake := func(content string) *agent {
		GinkgoHelper()
		c = newSharedCheckout()
		c.write("a", twins("v", "v"))
		c.git("commit", "--message", "twins", "a")
		c.write("a", twins("mine", "v"))
		c.write(".git/patch", c.git("diff")+"\n")
		holder := c.run(gate)
		c.reachGate()
		waiter := c.queueCommit("--patch", ".git/patch")
		c.write("a", content)
		c.git("commit", "--message", "peer", "a")
		c.openGate()
		Expect(holder.code()).To(BeZero())
		return waiter
	}

	It("follows its block", func() {
		// This puts the first block far from its old line.
		above := strings.Repeat("above\n", 20)
		Expect(overtake(above + twins("v", "peer")).code()).To(BeZero())
		Expect(c.git("show", "HEAD:a") + "\n").To(Equal(above + twins("mine", "peer")))
		Expect(c.staged()).To(BeEmpty())
	})

	DescribeTable("is refused", func(first, reason string) {
		waiter := overtake(twins(first, "v"))
		Expect(waiter.code()).To(Equal(1))
		Eventually(waiter.stderr).Should(gbytes.Say(reason))
		Expect(c.history()).To(Equal([]string{"peer: a", "twins: a"}))
	},
		Entry("when a peer changed the same line", "peer", `changed "a" during the wait`),
		Entry("when a peer made the same change", "mine", "nothing to commit"),
	)
})
