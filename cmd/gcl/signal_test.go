//go:build unix

package main_test

import (
	"io"
	"syscall"
	"time"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("a signal to the wrapper alone", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	for name, signal := range map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP} {
		It(name+" ends the command with its children, and frees the lock", func() {
			holder := repo.run(`sh -c 'echo $$ >child; echo ready; exec sleep 600'; touch continued`).ready()
			holder.signal(signal)
			Expect(holder.code()).To(Equal(128 + int(signal)))
			Expect(repo.isRunning("child")).To(BeFalse())
			Expect(repo.path("continued")).NotTo(BeAnExistingFile())
			Expect(repo.lock()).NotTo(BeAnExistingFile())
		})

		It(name+" leaves the lock held while the command carries on", func() {
			holder := repo.run(`trap 'echo caught; read _; exit 3' ` + name + `; echo ready; read _`).ready()
			holder.signal(signal)
			Eventually(holder.stdout).Should(gbytes.Say("caught"))
			Expect(repo.run("--wait=0", "true").code()).To(Equal(97))
			Expect(holder.finish()).To(Equal(3))
			Expect(repo.lock()).NotTo(BeAnExistingFile())
		})
	}

	It("is ignored under nohup, by the command too", func() {
		holder := repo.start("nohup", "gcl", "run", "--", "sh", "-c", "echo ready; read _; kill -HUP $$").ready()
		holder.signal(syscall.SIGHUP)
		Expect(holder.finish()).To(Equal(0))
	})

	It("is not needed to stop the children of a command that was killed", func() {
		holder := repo.run(`sleep 600 & echo $! >child; kill -KILL $$`)
		Expect(holder.code()).To(Equal(137))
		Expect(repo.isRunning("child")).To(BeFalse())
	})
})

var _ = Describe("on a terminal", func() {
	const controlC = "\x03"
	var repo *checkout
	BeforeEach(func() { repo = newCheckout().with("TERM=xterm") })

	onTerminal := func(program string, args ...string) *agent {
		GinkgoHelper()
		keyboard, terminal, err := pty.Open()
		Expect(err).NotTo(HaveOccurred())
		defer terminal.Close()
		cmd := repo.command(program, args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		a := &agent{stdin: keyboard, stdout: gbytes.BufferReader(keyboard)}
		a.launch(cmd)
		return a
	}
	press := func(a *agent, keys string) {
		GinkgoHelper()
		Expect(io.WriteString(a.stdin, keys)).To(Equal(len(keys)))
	}

	It("a hook can prompt", func() {
		repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho ready; read answer </dev/tty; test \"$answer\" = yes\n")
		user := onTerminal("gcl", "run", "--", "git", "commit", "--allow-empty", "-m", "start").ready()
		press(user, "yes\n")
		Expect(user.code()).To(Equal(0))
	})

	It("Ctrl-C ends the command, frees the lock and stops the calling script", func() {
		user := onTerminal("bash", "-c", `gcl run -- sh -c 'echo ready; exec sleep 600'; touch continued`).ready()
		press(user, controlC)
		Expect(user.code()).To(Equal(130))
		Expect(repo.lock()).NotTo(BeAnExistingFile())
		Expect(repo.path("continued")).NotTo(BeAnExistingFile())
	})

	It("the command gets each Ctrl-C once, and a kill as well", func() {
		user := onTerminal("gcl", "run", "--", "sh", "-c", `trap 'echo caught' INT; echo ready; until read _; do :; done`).ready()
		// The wrapper tells the two apart by a process that it starts just after the command.
		Eventually(user.children).Should(HaveLen(2))
		press(user, controlC)
		Eventually(user.stdout).Should(gbytes.Say("caught"))
		Consistently(user.stdout, 500*time.Millisecond).ShouldNot(gbytes.Say("caught"))
		user.signal(syscall.SIGINT)
		Eventually(user.stdout).Should(gbytes.Say("caught"))
		press(user, "\n")
		Expect(user.code()).To(Equal(0))
	})

	It("a waiter keeps its line live, and erases it before the command starts", func() {
		holder := repo.hold()
		user := onTerminal("gcl", "run", "--", "echo", "output")
		for range 2 {
			Eventually(user.stdout).Should(gbytes.Say(`\r\x1b\[K\x1b\[\?7lwaiting, number 1 in the queue; held for \d+s`))
		}
		Expect(holder.finish()).To(Equal(0))
		Eventually(user.stdout).Should(gbytes.Say(`\r\x1b\[Koutput`))
		Expect(user.code()).To(Equal(0))
	})
})
