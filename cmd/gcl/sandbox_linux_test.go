package main_test

import (
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("in a sandbox", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	// sandboxed runs a script as the root of new namespaces, which needs no privilege.
	sandboxed := func(script string, namespaces ...string) *agent {
		return repo.start("unshare", append(namespaces, "--map-root-user", "--mount", "sh", "-ec", script)...)
	}
	const readOnly = `mount --bind .git .git; mount -o remount,bind,ro .git; `

	DescribeTable("a lock that cannot be created fails at once",
		func(setUp, cause string, held bool) {
			if held {
				repo.hold()
			}
			caller := sandboxed(setUp + "gcl run -- touch ran")
			Expect(caller.code()).To(Equal(96))
			Eventually(caller.stderr).Should(gbytes.Say(`commit\.lock: .*` + cause))
			Expect(repo.path("ran")).NotTo(BeAnExistingFile())
		},
		Entry("on a read-only git dir", readOnly, "not writable: read-only file system", false),
		Entry("on a read-only git dir, behind a holder", readOnly, "not writable: read-only file system", true),
		Entry("on a full disk, and leaves no empty lock", `mkdir full; mount -t tmpfs -o size=4k none full; echo >full/filler
			export AGENT_LOCK_PATH=full/commit.lock; trap 'test ! -e full/commit.lock || exit 1' EXIT; `, "no space left", false),
		Entry("under a file", `export AGENT_LOCK_PATH=.git/HEAD/commit.lock; `, "not a directory", false),
	)

	It("a lock that cannot be deleted is reported, with the command's own code", func() {
		caller := sandboxed(`mount --bind .git .git; gcl run -- sh -c 'mount --bind .git/commit.lock .git/commit.lock; exit 4'`)
		Expect(caller.code()).To(Equal(4))
		Eventually(caller.stderr).Should(gbytes.Say("could not remove the lock"))
		Expect(repo.log()).To(ContainSubstring("WARNING: LEFTOVER"))
		Expect(repo.run("true").code()).To(Equal(0))
	})

	It("a holder outside the pid namespace is seen to live, and seen to die", func() {
		holder := repo.hold()
		inside := []string{"--pid", "--fork", "--mount-proc"}
		Expect(sandboxed("gcl run --wait 0.3 -- true", inside...).code()).To(Equal(97))
		waiter := sandboxed("gcl run --reason inside -- true", inside...)
		Eventually(repo.log).Should(ContainSubstring(`reason="inside"`))
		holder.signalAll(syscall.SIGKILL)
		Expect(waiter.code()).To(Equal(0))
	})

	It("a robbed command is stopped where /proc is another namespace's", func() {
		holder := sandboxed(`gcl run -- sh -c 'sleep 600 & echo $! >child; echo ready; wait' || echo "exit $?"
			while kill -0 "$(cat child)"; do sleep 0.01; done`, "--pid", "--fork").ready()
		repo.ageLock(time.Hour)
		Expect(repo.run("true").code()).To(Equal(0))
		Eventually(holder.stdout).Should(gbytes.Say("exit 98"))
		Expect(holder.code()).To(Equal(0))
	})

	It("waiting and fencing work with no inotify instance left", func() {
		repo.write(".git/commit.lock", "tok.script\npid=7 host=other\n")
		caller := sandboxed(`echo 0 >/proc/sys/user/max_inotify_instances
			AGENT_LOCK_POLL_SECS=1000 gcl run -- sh -c 'echo ready; exec sleep 600'`)
		Eventually(repo.log).Should(ContainSubstring("WAITING"))
		Expect(syscall.Unlink(repo.lock())).To(Succeed())
		caller.ready()
		Expect(syscall.Unlink(repo.lock())).To(Succeed())
		Expect(caller.code()).To(Equal(98))
	})
})

var _ = Describe("beside a program that uses flock(1) on the lock's path", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	It("does not rob it, names it, and takes the file that it leaves once that is stale", func() {
		other := repo.start("flock", repo.lock(), "sh", "-c", "echo ready; read _ || :").ready()
		repo.ageLock(time.Hour)
		waiter := repo.run("--wait=0", "true")
		Expect(waiter.code()).To(Equal(97))
		Eventually(waiter.stderr).Should(gbytes.Say("another program, such as gptme, has .* locked with flock"))
		Expect(other.finish()).To(Equal(0))

		repo.ageLock(time.Minute)
		waiter = repo.run("--wait=0", "true")
		Expect(waiter.code()).To(Equal(97))
		Eventually(waiter.stderr).Should(gbytes.Say("is empty, most likely left by a program that uses flock"))
		repo.ageLock(time.Hour)
		Expect(repo.run("true").code()).To(Equal(0))
	})

	It("keeps it out during a hold, but not a reader such as PowerShell", func() {
		repo.hold()
		Expect(repo.start("flock", "--nonblock", repo.lock(), "true").code()).To(Equal(1))
		Expect(repo.start("flock", "--nonblock", "--shared", repo.lock(), "true").code()).To(Equal(0))
	})
})
