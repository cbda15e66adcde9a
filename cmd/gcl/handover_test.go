//go:build unix

package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("hand-over", func() {
	var c *checkout
	const commitB = "echo peer >b && git add b && git commit -qm peer"

	// stageAndHold returns a holder that has staged a.
	stageAndHold := func(flags ...string) *agent {
		GinkgoHelper()
		return c.run(append(flags, "git add a; echo ready; read _")...).ready()
	}
	kill := func(holder *agent) {
		GinkgoHelper()
		holder.signalAll(syscall.SIGKILL)
		holder.code()
	}
	logAsScript := func(at time.Time, event string) {
		GinkgoHelper()
		c.write(".git/git-commit-lock.log",
			c.log()+fmt.Sprintf("%s [pid=1] %s (pid=1 host=h tok=tok.script)\n", at.Format(time.DateTime), event))
	}
	// redate makes it look as if a file had been staged at another time.
	redate := func(name string, at time.Time) {
		GinkgoHelper()
		id := c.git("rev-parse", ":"+name)
		Expect(os.Chtimes(c.path(".git/objects/"+id[:2]+"/"+id[2:]), at, at)).To(Succeed())
		Expect(os.Chtimes(c.path(".git/index"), at, at)).To(Succeed())
	}

	BeforeEach(func() {
		c = newSharedCheckout()
		c.write("a", "mine\n")
		c.write("c", "staged\n")
	})
	AfterEach(func() { Expect(c.read("a")).To(Equal("mine\n")) })

	It("unstages what a killed hold staged, and nothing from before it", func() {
		c.git("add", "c")
		kill(stageAndHold())
		Expect(c.run(commitB).code()).To(BeZero())
		Expect(c.history()).To(Equal([]string{"peer: b c"}))
	})

	It("is done by gcl commit too", func() {
		kill(stageAndHold())
		Expect(c.commit("c").code()).To(BeZero())
		Expect(c.staged()).To(BeEmpty())
	})

	It("unstages after a signal", func() {
		holder := stageAndHold()
		holder.signal(syscall.SIGTERM)
		Expect(holder.code()).To(Equal(143))
		Expect(c.staged()).To(BeEmpty())
	})

	It("keeps a robbed hold's file out of the robber's commit", func() {
		holder := stageAndHold("--lease", "1s")
		Expect(c.run(commitB).code()).To(BeZero())
		Expect(holder.code()).To(Equal(98))
		Expect(c.history()).To(Equal([]string{"peer: b"}))
	})

	It("leaves what a killed hold staged under --keep-index", func() {
		kill(stageAndHold("--keep-index"))
		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(ConsistOf("a"))
	})

	It("unstages after a dead hold's lock was removed by hand", func() {
		kill(stageAndHold())
		Expect(os.Remove(c.lock())).To(Succeed())
		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(BeEmpty())
	})

	It("tells a dead hold's work from that of a script that held the lock in between", func() {
		kill(stageAndHold())
		Expect(os.Remove(c.lock())).To(Succeed())
		then := time.Now().Add(5 * time.Second)
		logAsScript(then, "ACQUIRED")
		c.git("add", "c")
		redate("c", then)
		logAsScript(then, "RELEASED")

		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(ConsistOf("c"))
	})

	It("leaves what was staged long after a hold died", func() {
		kill(stageAndHold())
		c.git("add", "c")
		redate("c", time.Now().Add(2*time.Hour))
		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(ConsistOf("c"))
	})

	It("unstages what a dead script staged, and nothing from before it", func() {
		c.git("add", "c")
		redate("c", time.Now().Add(-20*time.Minute))
		c.write(".git/commit.lock", "tok.script\npid=1 host=h\n")
		c.ageLock(10 * time.Minute)
		c.git("add", "a")
		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(ConsistOf("c"))
	})

	It("does without a snapshot that is damaged", func() {
		kill(stageAndHold())
		snapshots, _ := filepath.Glob(c.path(".git/gcl-index/run_*"))
		Expect(os.WriteFile(snapshots[0], []byte("damaged"), 0o666)).To(Succeed())
		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(BeEmpty())
		Expect(snapshots[0]).NotTo(BeAnExistingFile())
	})

	It("leaves a branch's lock to the live git of another worktree", func() {
		other := filepath.Join(GinkgoT().TempDir(), "other")
		c.git("worktree", "add", "--quiet", "--detach", other)
		next := c.git("commit-tree", "-m", "next", "-p", "HEAD", "HEAD^{tree}")
		holder := c.run("echo ready; read _; exit 1").ready()
		updater := c.start("git", "-C", other, "update-ref", "--stdin")
		fmt.Fprintf(updater.stdin, "start\nupdate %s %s\nprepare\n", c.git("symbolic-ref", "HEAD"), next)
		Eventually(updater.stdout).Should(gbytes.Say("prepare: ok"))
		Expect(holder.finish()).To(Equal(1))
		fmt.Fprintln(updater.stdin, "commit")
		Expect(updater.finish()).To(BeZero())
		Expect(c.git("rev-parse", "HEAD")).To(Equal(next))
	})

	Context("with an index.lock", func() {
		BeforeEach(func() { c.hook("pre-commit", gate) })

		It("sets aside that of a killed hold", func() {
			holder := c.run("git commit -qm mine a")
			c.reachGate()
			kill(holder)
			next := c.run(commitB)
			Expect(next.code()).To(BeZero())
			Expect(c.history()).To(Equal([]string{"peer: b"}))
			Expect(filepath.Glob(c.path(".git/gcl-index/annex/saved_*_index.lock"))).To(HaveLen(1))
			Expect(filepath.Glob(c.path(".git/*.lock"))).To(BeEmpty())
		})

		It("sets aside that of a hold's own killed git", func() {
			holder := c.run("git commit -qm mine a; exit")
			Expect(syscall.Kill(c.reachGate(), syscall.SIGKILL)).To(Succeed())
			Expect(holder.code()).To(Equal(137))
			Expect(c.path(".git/index.lock")).NotTo(BeAnExistingFile())
		})

		It("never removes a live git's, and repairs once that git is done", func() {
			holder := stageAndHold()
			unlocked := c.start("git", "commit", "--message", "unlocked", "c")
			c.reachGate()
			kill(holder)

			refused := c.run("--wait", "1s", "touch ran")
			Expect(refused.code()).To(Equal(97))
			Eventually(refused.stderr).Should(gbytes.Say(`index.lock .* git is still running`))
			Expect(c.path("ran")).NotTo(BeAnExistingFile())
			c.openGate()
			Expect(unlocked.code()).To(BeZero())
			Expect(c.run(commitB).code()).To(BeZero())
			Expect(c.history()).To(Equal([]string{"peer: b", "unlocked: c"}))
		})

		It("sees a live git's from a subdirectory", func() {
			c.start("git", "commit", "--message", "unlocked", "c")
			c.reachGate()
			waiter := c.start("sh", "-c", "mkdir below && cd below && gcl run --wait 1s --keep-index true")
			Eventually(waiter.stderr).Should(gbytes.Say(`index.lock .* git is still running`))
		})

		It("never removes one from before the hold", func() {
			c.write(".git/index.lock", "")
			then := time.Now().Add(-time.Hour)
			Expect(os.Chtimes(c.path(".git/index.lock"), then, then)).To(Succeed())
			holder := c.run("--wait", "1s", "git add a")
			Expect(holder.code()).To(Equal(128))
			Eventually(holder.stderr).Should(gbytes.Say(`index.lock is 1h0m\d+s old .* remove that file`))
			Expect(c.path(".git/index.lock")).To(BeAnExistingFile())
		})

		if runtime.GOOS == "linux" {
			It("never removes one whose git a sandbox hides", func() {
				holder := c.hold()
				c.start("git", "commit", "--message", "unlocked", "c")
				c.reachGate()
				kill(holder)
				sandboxed := c.start("bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc",
					"gcl", "run", "--wait", "1s", "true")
				Expect(sandboxed.code()).To(BeZero())
				Expect(c.path(".git/index.lock")).To(BeAnExistingFile())
			})
		}
	})
})
