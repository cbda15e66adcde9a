//go:build unix

package main_test

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("an acquired hold", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	// session is a shell that has acquired, has run the script, and keeps its token in a file.
	session := func(script string) *agent {
		return repo.start("bash", "-ec", `token=$(git commit-lock acquire); echo "$token" >token; `+script+`
			echo ready; read -r _`).ready()
	}
	release := func() *agent { return repo.start("gcl", "release", strings.TrimSpace(repo.read("token"))) }

	DescribeTable("belongs to the process that gets the token",
		func(script string) {
			repo.write("script", script+"\necho ready; read -r _")
			for _, shell := range []string{"sh", "bash"} {
				owner := repo.start(shell, "script").ready()
				Expect(repo.read(".git/commit.lock")).To(ContainSubstring("for process %d ", owner.pid), shell)
				owner.signal(syscall.SIGKILL)
				Eventually(repo.lock).ShouldNot(BeAnExistingFile())
			}
		},
		Entry("called directly", `gcl acquire`),
		Entry("through git, in a substitution", `token=$(git commit-lock acquire)`),
		Entry("in a pipeline in a function in a substitution", `take() { gcl acquire 2>&1 | cat; :; }; token=$(take)`),
		Entry("from an agent's one-shot shell", `token=$(bash -c 'cd . && git commit-lock acquire; :')`),
	)

	It("ends as a failure with its owner, and the next in line goes on", func() {
		repo.write("a", "a")
		owner := session("git add a")
		next := repo.queue("git diff --cached --quiet")
		owner.signal(syscall.SIGKILL)
		Expect(next.code()).To(Equal(0))
		late := release()
		Expect(late.code()).To(Equal(98))
		Eventually(late.stderr).Should(gbytes.Say(`unstaged: "a"(?s:.*)its owner, process %d \(bash\), ended`, owner.pid))
	})

	It("outlasts its owner while that one's git can still commit", func() {
		repo.write("a", "a")
		repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho ready; until test -e go; do sleep 0.01; done\n")
		owner := repo.start("bash", "-ec", `token=$(gcl acquire); git add a; git commit -q -m mine 2>&1; :`).ready()
		owner.signal(syscall.SIGKILL)
		owner.code()
		Expect(repo.run("--wait=0.5", "true").code()).To(Equal(97))
		next := repo.queue("git cat-file -e HEAD:a")
		repo.write("go", "")
		Expect(next.code()).To(Equal(0))
	})

	It("goes with the process that --pid names", func() {
		owner := repo.start("cat")
		Expect(repo.start("gcl", "acquire", "--pid", strconv.Itoa(owner.pid)).code()).To(Equal(0))
		next := repo.queue("true")
		owner.finish()
		Expect(next.code()).To(Equal(0))
	})

	DescribeTable("is never begun by an acquire that ends while it waits",
		func(signal syscall.Signal) {
			holder := repo.hold()
			waiter := repo.start("gcl", "acquire")
			Eventually(repo.log).Should(ContainSubstring("WAITING"))
			keeper, err := strconv.Atoi(waiter.children()[0])
			Expect(err).NotTo(HaveOccurred())
			waiter.signal(signal)
			Expect(waiter.code()).To(Equal(128 + int(signal)))
			Eventually(processState).WithArguments(keeper).Should(Or(BeEmpty(), HavePrefix("Z")))
			holder.finish()
			Expect(strings.Count(repo.log(), "ACQUIRED")).To(Equal(1))
			Expect(waiter.stdout.Contents()).To(BeEmpty())
		},
		Entry("by INT", syscall.SIGINT), Entry("by KILL", syscall.SIGKILL),
	)

	It("ends at once if nobody reads the token", func() {
		holder := repo.hold()
		acquire := repo.command("gcl", "acquire")
		stdout, err := acquire.StdoutPipe()
		Expect(errors.Join(err, acquire.Start(), stdout.Close())).To(Succeed())
		holder.finish()
		Expect(acquire.Wait()).To(BeAssignableToTypeOf(&exec.ExitError{}))
		Expect(repo.run("--wait=20", "true").code()).To(Equal(0))
	})

	It("is waited for in the open, and not begun for an owner that has ended meanwhile", func() {
		repo.hold("--reason=slow hooks")
		owner := repo.start("cat")
		waiter := repo.start("gcl", "acquire", "--pid", strconv.Itoa(owner.pid))
		Eventually(waiter.stderr).Should(gbytes.Say(`waiting, number 1 in the queue.*slow hooks`))
		owner.finish()
		Expect(waiter.code()).To(Equal(96))
	})

	It("is taken over at once when its keeper is killed", func() {
		session("sed -n '2s/pid=\\([0-9]*\\).*/\\1/p' .git/commit.lock >keeper")
		Expect(syscall.Kill(repo.number("keeper"), syscall.SIGKILL)).To(Succeed())
		Expect(repo.run("--wait=20", "true").code()).To(Equal(0))
		Expect(release().code()).To(Equal(98))
	})

	It("is released only after the commands that entered it", func() {
		session("")
		guest := repo.with("AGENT_LOCK_HELD=" + repo.read("token")).hold()
		releaser := release()
		Expect(repo.run("--wait=0.3", "true").code()).To(Equal(97))
		Expect(guest.finish()).To(Equal(0))
		Expect(releaser.code()).To(Equal(0))
	})

	It("once robbed, stops the commands that carry its token and spares its owner", func() {
		owner := session(`AGENT_LOCK_HELD=$token sh -c 'echo $$ >child; exec sleep 600' & until test -s child; do sleep 0.01; done`)
		repo.ageLock(time.Hour)
		Expect(repo.run("true").code()).To(Equal(0))
		Expect(repo.isRunning("child")).To(BeFalse())
		Expect(owner.done).NotTo(BeClosed())
		Expect(release().code()).To(Equal(98))
	})

	It("is renewed by a working command that carries its token", func() {
		session(`AGENT_LOCK_HELD=$token sh -c 'while :; do :; done' & :`)
		acquired, err := os.Stat(repo.lock())
		Expect(err).NotTo(HaveOccurred())
		Eventually(os.Stat).WithArguments(repo.lock()).Should(HaveField("ModTime()", BeTemporally(">", acquired.ModTime())))
	})

	It("excludes its like, and runs", func() {
		repo.write("count", "0")
		const step = `n=$(cat count); echo $((n + 1)) >count`
		var agents []*agent
		for range 4 {
			agents = append(agents, repo.start("sh", "-ec",
				`for _ in 1 2 3 4; do token=$(gcl acquire); `+step+`; gcl release "$token"; gcl run -- sh -c '`+step+`'; done`))
		}
		for _, each := range agents {
			Expect(each.code()).To(Equal(0))
		}
		Expect(repo.number("count")).To(Equal(32))
	})
})
