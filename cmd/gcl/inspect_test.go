//go:build unix

package main_test

import (
	"io"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// ask runs a gcl command that must end with the given code, and returns what it prints.
func (c *checkout) ask(code int, args ...string) string {
	GinkgoHelper()
	cmd := c.command("gcl", args...)
	output, _ := cmd.CombinedOutput()
	Expect(cmd.ProcessState.ExitCode()).To(Equal(code), "%s", output)
	return string(output)
}

var _ = Describe("looking at the lock", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	It("status lists the queue in order, with scripts and without those who left", func() {
		repo.hold()
		script := repo.start("bash", portScript, "run", "--", "true")
		Eventually(repo.log).Should(ContainSubstring("[pid=%d] WAITING", script.pid))
		first, gone, last := repo.queue("--reason=one", "true"), repo.queue("true"), repo.queue("--reason=two", "true")
		gone.signalAll(syscall.SIGKILL)
		gone.code()
		Expect(repo.ask(0, "status")).To(MatchRegexp(
			`queue +3 waiting\n +1\. +pid=%d .*\(one\)\n +2\. +pid=%d .*\(two\)\n +3\. +pid=%d `, first.pid, last.pid, script.pid))
		Expect(repo.ask(0, "log")).To(MatchRegexp(`holding.*\n.*waiting\n.*waiting +one\n.*left.*\n.*waiting +two\n`))

		Expect(os.Remove(repo.path(".git/git-commit-lock.log"))).To(Succeed())
		Expect(repo.ask(0, "status")).To(ContainSubstring("2 waiting"))
	})

	It("status and log read what the bash port writes", func() {
		script := repo.start("bash", portScript, "run", "--", "sh", "-c", "echo ready; read _ || :").ready()
		Expect(repo.ask(0, "status")).To(MatchRegexp(`held\n.*\nholder +pid=%d `, script.pid))
		script.finish()
		Expect(repo.ask(0, "log", "--json")).To(MatchRegexp(`"pid":%d,.*"outcome":"released"`, script.pid))
	})

	It("doctor leaves a live holder alone, even past its lease", func() {
		holder := repo.hold()
		repo.ageLock(time.Hour)
		Expect(repo.ask(1, "doctor", "--fix")).To(ContainSubstring("still running"))
		Expect(holder.finish()).To(Equal(0))
	})

	It("doctor leaves a live flock holder alone", func() {
		file, err := os.Create(repo.lock())
		Expect(err).NotTo(HaveOccurred())
		defer file.Close()
		Expect(syscall.Flock(int(file.Fd()), syscall.LOCK_EX)).To(Succeed())
		repo.ageLock(time.Hour)
		Expect(repo.ask(0, "status", "--json")).To(ContainSubstring(`"state":"flocked"`))
		Expect(repo.ask(1, "doctor", "--fix")).To(ContainSubstring("locked with flock"))
		Expect(repo.lock()).To(BeAnExistingFile())
	})

	Context("with a git in its hook", func() {
		const commit = "git add a && git commit -m mine -- a 2>&1"
		BeforeEach(func() {
			repo.write("a", "a")
			repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho ready; exec sleep 600\n")
		})

		It("doctor leaves its index.lock alone", func() {
			repo.start("sh", "-c", commit).ready()
			Expect(repo.ask(0, "doctor", "--fix")).To(MatchRegexp(`note: .*index.lock .* git is running`))
			Expect(repo.path(".git/index.lock")).To(BeAnExistingFile())
		})

		It("doctor recovers from the death of its hold, though the lock is from the future", func() {
			holder := repo.run(commit).ready()
			holder.signalAll(syscall.SIGKILL)
			holder.code()
			repo.ageLock(-time.Hour)
			Eventually(repo.ask).WithArguments(0, "status").Should(MatchRegexp(`liveness +dead`))
			Expect(repo.ask(1, "doctor")).To(MatchRegexp(`in the future(?s:.*)is dead(?s:.*)index.lock was left by a git`))
			Expect(repo.path(".git/index.lock")).To(BeAnExistingFile())

			Expect(repo.ask(0, "doctor", "--fix")).To(MatchRegexp(`fixed: .*is dead.\nfixed: .*index.lock`))
			Expect(repo.lock()).NotTo(BeAnExistingFile())
			Expect(repo.path(".git/index.lock")).NotTo(BeAnExistingFile())
			Expect(repo.git("status", "--short")).To(Equal("?? a"))
		})
	})

	DescribeTable("a terminal gets colour",
		func(variable string, coloured bool) {
			terminal, err := pty.Start(repo.with("TERM=xterm", variable).command("gcl", "status"))
			Expect(err).NotTo(HaveOccurred())
			defer terminal.Close()
			// Linux ends the output with an error.
			output, _ := io.ReadAll(terminal)
			Expect(output).To(ContainSubstring("free"))
			Expect(MatchRegexp(`\x1b`).Match(output)).To(Equal(coloured))
		},
		Entry("if NO_COLOR is empty", "NO_COLOR=", true),
		Entry("but not if it is set", "NO_COLOR=0", false),
	)
})
