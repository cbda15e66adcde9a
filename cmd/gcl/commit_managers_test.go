//go:build unix

package main_test

import (
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

// Each of these hides unstaged edits while its tasks run, and under plain git can lose those that are made meanwhile.
var _ = DescribeTableSubtree("commit with a hook manager", func(install func(*checkout), stagesFixes bool) {
	var c *checkout
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

	// commitWhilePeerEdits has the manager run task, after the peer's second edits.
	commitWhilePeerEdits := func(task string, args ...string) *agent {
		GinkgoHelper()
		c.write(".git/task", "#!/bin/sh\n"+gate+"\n"+task+"\n")
		mine := c.commit(args...)
		c.reachGate()
		Expect(c.read("b")).To(Equal("first\n"))
		c.write("b", "first\nsecond\n")
		c.write("c", "second\n")
		c.write("untracked", "second\n")
		return mine
	}
	finish := func(mine *agent) int {
		GinkgoHelper()
		c.openGate()
		return mine.code()
	}

	BeforeEach(func() {
		c = newSharedCheckout()
		c = c.with("PRE_COMMIT_HOME=" + c.path(".git/pre-commit-home"))
		c.write("a", lines)
		c.write("generated", "0\n")
		c.write("staged", "staged\n")
		install(c)
		c.git("add", "--all", "--", ":!staged")
		c.git("-c", "core.hooksPath=/dev/null", "commit", "--amend", "--no-edit")
		c.git("add", "staged")
		c.write("a", "mine\n"+lines)
		c.write("b", "first\n")
	})
	AfterEach(func() {
		Expect(c.read("b")).To(Equal("first\nsecond\n"))
		Expect(c.read("c")).To(Equal("second\n"))
		Expect(c.read("untracked")).To(Equal("second\n"))
		Expect(c.staged()).To(ConsistOf("staged"))
	})

	It("commits when the check passes", func() {
		Expect(finish(commitWhilePeerEdits("true", "a"))).To(BeZero())
		Expect(c.history()).To(Equal([]string{"mine: a"}))
	})

	It("lets the check veto", func() {
		Expect(finish(commitWhilePeerEdits("false", "a"))).To(Equal(1))
		Expect(c.history()).To(BeEmpty())
		Expect(c.read("a")).To(Equal("mine\n" + lines))
	})

	It("treats a formatter's changes as under plain git", func() {
		code := finish(commitWhilePeerEdits("echo formatted >>a", "a"))
		Expect(c.read("a")).To(HaveSuffix("formatted\n"))
		if stagesFixes {
			Expect(code).To(BeZero())
			Expect(c.git("show", "HEAD:a")).To(HaveSuffix("formatted"))
		} else {
			Expect(code).To(Equal(1))
		}
	})

	It("commits a file that a task generates and stages", func() {
		Expect(finish(commitWhilePeerEdits("echo 1 >generated; git add generated", "a"))).To(BeZero())
		Expect(c.history()).To(Equal([]string{"mine: a generated"}))
	})

	It("loses nothing when it is killed", func() {
		mine := commitWhilePeerEdits("true", "a")
		mine.signalAll(syscall.SIGKILL)
		mine.code()
		Expect(c.read("a")).To(Equal("mine\n" + lines))
	})

	Context("and a peer's hunk in the same file", func() {
		BeforeEach(func() {
			c.write(".git/patch", c.git("diff", "a")+"\n")
			c.write("a", "mine\n"+lines+"peer\n")
		})
		AfterEach(func() { Expect(c.read("a")).To(HavePrefix("mine\n" + lines + "peer\n")) })

		It("commits only the patch", func() {
			mine := commitWhilePeerEdits("true", "--patch", ".git/patch")
			Expect(c.read("a")).To(HaveSuffix("peer\n"))
			Expect(finish(mine)).To(BeZero())
			Expect(c.git("show", "HEAD:a")).To(Equal("mine\n" + strings.TrimSpace(lines)))
		})

		It("lets the check veto", func() {
			Expect(finish(commitWhilePeerEdits("false", "--patch", ".git/patch"))).To(Equal(1))
		})

		if stagesFixes {
			It("names the file that a formatter cannot restage", func() {
				mine := commitWhilePeerEdits("echo formatted >>a", "--patch", ".git/patch")
				Expect(finish(mine)).To(Equal(1))
				Eventually(mine.stderr).Should(gbytes.Say(`a hook staged "a"`))
			})
		}
	})
},
	Entry("pre-commit", func(c *checkout) {
		c.write(".pre-commit-config.yaml",
			"repos: [{repo: local, hooks: [{id: task, name: task, entry: .git/task, language: system}]}]\n")
		Expect(c.start("pre-commit", "install").code()).To(BeZero())
	}, false),
	Entry("lefthook", func(c *checkout) {
		c.write("lefthook.yml", "pre-commit: {commands: {task: {run: '.git/task {staged_files}', stage_fixed: true}}}\n")
		Expect(c.start("lefthook", "install").code()).To(BeZero())
	}, true),
	Entry("lint-staged", func(c *checkout) {
		c.write(".lintstagedrc.json", `{"*": ".git/task"}`)
		c.hook("pre-commit", "exec lint-staged")
	}, true),
)
