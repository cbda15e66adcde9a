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

// newSharedCheckout has a, b and c committed on main.
func newSharedCheckout() *checkout {
	GinkgoHelper()
	c := newCheckout()
	c.git("symbolic-ref", "HEAD", "refs/heads/main")
	for _, name := range []string{"a", "b", "c"} {
		c.write(name, name+"\n")
	}
	c.git("add", ".")
	c.git("commit", "--quiet", "--message", "start")
	return c
}

// commit starts `gcl commit` with the message "mine".
func (c *checkout) commit(args ...string) *agent {
	GinkgoHelper()
	return c.start("gcl", append([]string{"commit", "-m", "mine"}, args...)...)
}

// queueCommit returns a commit that is waiting for the lock.
func (c *checkout) queueCommit(args ...string) *agent {
	GinkgoHelper()
	a := c.commit(args...)
	Eventually(c.log).Should(ContainSubstring("[pid=%d] WAITING", a.pid))
	return a
}

// gate is a shell command that writes its parent's pid, git's in a hook, and then waits for openGate. It passes at once
// the second time.
const gate = `[ -e .git/gate ] || { mkfifo .git/gate; echo $PPID >.git/reached; read _ <.git/gate; }`

func (c *checkout) hook(name, script string) {
	GinkgoHelper()
	c.write(".git/hooks/"+name, "#!/bin/sh\n"+script+"\n")
}

// reachGate returns the pid that the gate wrote.
func (c *checkout) reachGate() (pid int) {
	GinkgoHelper()
	Eventually(c.read).WithArguments(".git/reached").Should(HaveSuffix("\n"))
	// A hook manager may give its task a session of its own, which the end of the spec would not reach.
	DeferCleanup(func() {
		if fifo, err := os.OpenFile(c.path(".git/gate"), os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			fifo.Close()
		}
	})
	Expect(fmt.Sscan(c.read(".git/reached"), &pid)).To(Equal(1))
	return pid
}

func (c *checkout) openGate() {
	GinkgoHelper()
	c.write(".git/gate", "\n")
}

// history lists the commits after the first, newest first, each as its subject and files.
func (c *checkout) history() []string {
	GinkgoHelper()
	var commits []string
	for commit := range strings.SplitSeq(c.git("log", "--name-only", "--format=%x00%s:"), "\x00") {
		commits = append(commits, strings.Join(strings.Fields(commit), " "))
	}
	return commits[1 : len(commits)-1]
}

func (c *checkout) staged() []string {
	GinkgoHelper()
	return strings.Fields(c.git("diff", "--cached", "--name-only"))
}

var _ = Describe("commit", func() {
	var c *checkout
	BeforeEach(func() {
		c = newSharedCheckout()
		c.write("a", "mine\n")
	})

	Context("after a wait", func() {
		var holder *agent
		BeforeEach(func() { holder = c.hold() })

		It("commits the files as they were at the call, on top of what peers committed", func() {
			c.write("dir/mine", "mine\n")
			waiter := c.queueCommit("a", "dir")
			c.write("a", "mine\nlater\n")
			c.write("dir/later", "later\n")
			c.write("b", "peer\n")
			c.git("commit", "--message", "peer", "b")
			c.write("c", "staged\n")
			c.git("add", "c")
			holder.finish()

			Expect(waiter.code()).To(BeZero())
			Expect(c.history()).To(Equal([]string{"mine: a dir/mine", "peer: b"}))
			Expect(c.git("show", "HEAD:a")).To(Equal("mine"))
			Expect(c.git("status", "--porcelain")).To(Equal("M a\nM  c\n?? dir/later"))
		})

		It("keeps what a peer has since staged in the same file", func() {
			waiter := c.queueCommit("a")
			c.write("a", "mine\nlater\n")
			c.git("add", "a")
			holder.finish()

			Expect(waiter.code()).To(BeZero())
			Expect(c.git("show", "HEAD:a")).To(Equal("mine"))
			Expect(c.git("show", ":a")).To(Equal("mine\nlater"))
		})

		It("applies a patch to the new HEAD", func() {
			c.write(".git/patch", "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n")
			waiter := c.queueCommit("--patch", ".git/patch")
			c.write(".git/patch", "overwritten")
			c.git("commit", "--message", "peer", "a")
			holder.finish()

			Expect(waiter.code()).To(BeZero())
			Expect(c.history()).To(Equal([]string{"mine: new", "peer: a"}))
		})

		DescribeTable("refuses", func(args func() []string, meanwhile, reason string) {
			waiter := c.queueCommit(args()...)
			Expect(c.start("sh", "-ec", meanwhile).code()).To(BeZero())
			head, index := c.git("rev-parse", "HEAD"), c.read(".git/index")
			holder.finish()

			Expect(waiter.code()).To(Equal(1))
			Eventually(waiter.stderr).Should(gbytes.Say(reason))
			Expect(c.git("rev-parse", "HEAD")).To(Equal(head))
			Expect(c.read(".git/index")).To(Equal(index))
		},
			Entry("to undo a peer's commit of the file", just("a"), "echo peer >a; git commit -m peer a", `changed "a"`),
			Entry("to repeat a commit", just("a"), "git commit -m peer a", "nothing to commit"),
			Entry("to commit on another branch", just("a"), "git checkout -b other", "switched to branch other"),
			Entry("to conclude a merge", just("a"), "git rev-parse HEAD >.git/MERGE_HEAD", "unfinished merge"),
			Entry("to resolve a conflict", just("a"),
				`printf "100644 $(git rev-parse :a) %d\ta\n" 2 3 | git update-index --index-info`, `conflict in "a"`),
			Entry("to replace a peer's directory with a file", func() []string { c.write("new", "mine\n"); return []string{"new"} },
				"rm new; mkdir new; echo x >new/x; git add new; git commit -m peer", `HEAD has "new/x"`),
			Entry("to amend a peer's commit", func() []string { return []string{"--amend", c.git("rev-parse", "HEAD")} },
				"git commit --allow-empty -m peer", "cannot amend"),
			Entry("a patch that no longer applies", func() []string {
				c.write(".git/patch", c.git("diff")+"\n")
				return []string{"--patch", ".git/patch"}
			}, "echo peer >a; git commit -m peer a", "does not apply"),
		)

		It("leaves nothing behind when it gives up", func() {
			Expect(c.commit("--wait", "0", "a").code()).To(Equal(97))
			waiter := c.queueCommit("a")
			waiter.signal(syscall.SIGTERM)
			Expect(waiter.code()).To(Equal(143))
			holder.finish()
			Expect(os.ReadDir(c.path(".git/gcl-index/annex"))).To(BeEmpty())
		})
	})

	Context("while its hook runs", func() {
		BeforeEach(func() { c.hook("pre-commit", gate) })

		It("lets a peer stage a file, and leaves that staged", func() {
			mine := c.commit("a")
			c.reachGate()
			c.write("b", "peer\n")
			c.git("add", "b")
			c.openGate()

			Expect(mine.code()).To(BeZero())
			Expect(c.history()).To(Equal([]string{"mine: a"}))
			Expect(c.staged()).To(ConsistOf("b"))
		})

		DescribeTable("refuses if a peer without the lock", func(meanwhile, reason string) {
			mine := c.commit("a")
			c.reachGate()
			Expect(c.start("sh", "-ec", meanwhile).code()).To(BeZero())
			head := c.git("rev-parse", "HEAD")
			c.openGate()

			Expect(mine.code()).To(Equal(1))
			Eventually(mine.stderr).Should(gbytes.Say(reason))
			Expect(c.git("rev-parse", "HEAD")).To(Equal(head))
			Expect(c.staged()).To(BeEmpty())
			Expect(c.path(".git/index.lock")).NotTo(BeAnExistingFile())
		},
			Entry("commits", "echo peer >b; git commit -m peer b", "did not hold the lock"),
			Entry("switches branches", "git checkout -b other", "did not hold the lock"),
			Entry("begins a merge", "git rev-parse HEAD >.git/MERGE_HEAD", "unfinished merge"),
		)

		It("is stopped past its lease, and the next commit has only its own file", func() {
			mine := c.commit("--lease", "1s", "a")
			c.reachGate()
			c.write("b", "peer\n")

			Expect(c.commit("b").code()).To(BeZero())
			Expect(mine.code()).To(Equal(98))
			Expect(c.history()).To(Equal([]string{"mine: b"}))
			Expect(c.staged()).To(BeEmpty())
		})

		It("lands whole if only gcl is killed", func() {
			mine := c.commit("a")
			c.reachGate()
			mine.signal(syscall.SIGKILL)
			c.openGate()

			Eventually(c.history).Should(Equal([]string{"mine: a"}))
			Eventually(c.path).WithArguments(".git/index.lock").ShouldNot(BeAnExistingFile())
			Expect(c.staged()).To(BeEmpty())
		})
	})

	// Each place is given as the hook, or the stand-in for git, that stops there.
	DescribeTableSubtree("stopped", func(stop func(), lands bool) {
		DescribeTable("leaves the index right", func(end func(mine *agent, git int), reports bool) {
			c.write("b", "peer\n")
			c.git("add", "b")
			stop()
			mine := c.commit("a")
			end(mine, c.reachGate())
			code := mine.code()
			if !reports {
				Expect(c.run("true").code()).To(BeZero())
			}

			if lands {
				Expect(c.history()).To(Equal([]string{"mine: a"}))
				Expect(code == 0 || !reports).To(BeTrue())
			} else {
				Expect(c.history()).To(BeEmpty())
				Expect(code).NotTo(BeZero())
			}
			Expect(c.staged()).To(ConsistOf("b"))
			Expect(c.read("a")).To(Equal("mine\n"))
			c.git("commit", "--message", "peer")
			Expect(c.history()[0]).To(Equal("peer: b"))
		},
			Entry("after TERM", func(mine *agent, _ int) { mine.signal(syscall.SIGTERM) }, true),
			Entry("after git is killed", func(_ *agent, git int) { _ = syscall.Kill(git, syscall.SIGKILL) }, true),
			Entry("after all is killed", func(mine *agent, _ int) { mine.signalAll(syscall.SIGKILL) }, false),
		)
	},
		Entry("in pre-commit", func() { c.hook("pre-commit", gate) }, false),
		Entry("with the branch locked", func() { c.hook("reference-transaction", gateIn("prepared")) }, false),
		Entry("in post-commit", func() { c.hook("post-commit", gate) }, true),
		Entry("before git, without hooks", func() { c = c.aroundGitCommit(selfGate, ":") }, false),
		Entry("after git, without hooks", func() { c = c.aroundGitCommit(":", selfGate) }, true),
	)

	It("has the index right before a post-commit hook runs", func() {
		c.hook("post-commit", gate)
		mine := c.commit("a")
		c.reachGate()
		mine.signalAll(syscall.SIGKILL)

		Expect(c.history()).To(Equal([]string{"mine: a"}))
		Expect(c.git("status", "--porcelain")).To(BeEmpty())
	})

	It("keeps a plain git from undoing a commit that a kill left half landed", func() {
		mine := c.aroundGitCommit(":", selfGate).commit("a")
		c.reachGate()
		mine.signalAll(syscall.SIGKILL)
		mine.code()

		Expect(c.start("git", "commit", "--message", "undo").code()).NotTo(BeZero())
		// Git's message says to remove the file.
		Expect(os.Remove(c.path(".git/index.lock"))).To(Succeed())
		Expect(c.run("true").code()).To(BeZero())
		Expect(c.staged()).To(BeEmpty())
	})

	It("takes back a commit that would undo one made an instant before it", func() {
		c.write("b", "peer\n")
		c.git("commit", "--message", "peer", "b")
		peer := c.git("rev-parse", "HEAD")
		c.git("reset", "--quiet", "HEAD^")
		mine := c.aroundGitCommit("git update-ref HEAD "+peer, ":").commit("a")

		Expect(mine.code()).To(Equal(1))
		Expect(c.history()).To(Equal([]string{"peer: b"}))
	})

	It("does not publish its index after it was robbed while stopped", func() {
		mine := c.aroundGitCommit(":", selfGate).commit("--lease", "1s", "a")
		c.reachGate()
		mine.signal(syscall.SIGSTOP)
		c.write("b", "peer\n")
		Expect(c.commit("b").code()).To(BeZero())
		mine.signal(syscall.SIGCONT)

		Expect(mine.code()).To(BeZero())
		Expect(c.history()).To(Equal([]string{"mine: b", "mine: a"}))
		Expect(c.git("status", "--porcelain")).To(BeEmpty())
	})

	It("returns while a hook's daemon runs on", func() {
		c.hook("post-commit", "sleep 600 & echo $! >.git/daemon")
		Expect(c.commit("a").code()).To(BeZero())
		Expect(c.isRunning(".git/daemon")).To(BeTrue())
		Expect(c.lock()).NotTo(BeAnExistingFile())
	})

	It("waits out another program's index.lock, and names one that stays", func() {
		c.write(".git/index.lock", "")
		refused := c.commit("--wait", "1s", "a")
		Expect(refused.code()).To(Equal(97))
		Eventually(refused.stderr).Should(gbytes.Say(`index.lock is \d+s old .* remove that file`))

		mine := c.commit("a")
		Eventually(c.log).Should(ContainSubstring("[pid=%d] ACQUIRED", mine.pid))
		Expect(os.Remove(c.path(".git/index.lock"))).To(Succeed())
		Expect(mine.code()).To(BeZero())
	})

	DescribeTable("lands every commit once beside a tight status loop", func(hooked bool) {
		for i := range 300 {
			c.write(fmt.Sprint("many/", i), "x\n")
		}
		c.git("add", "many")
		c.git("commit", "--amend", "--no-edit")
		if hooked {
			c.hook("pre-commit", ":")
		}
		c.start("sh", "-c", "while :; do touch many/1; git status >/dev/null; done")
		var expected []string
		for i := range 15 {
			c.write(fmt.Sprint(i), "x\n")
			Expect(c.commit(fmt.Sprint(i)).code()).To(BeZero())
			expected = append(expected, fmt.Sprint("mine: ", i))
		}
		Expect(c.history()).To(ConsistOf(expected))
		Expect(c.staged()).To(BeEmpty())
	}, Entry("without hooks", false), Entry("with a hook", true))
})

func just(args ...string) func() []string { return func() []string { return args } }

// gateIn is the gate for one state of a ref update. That hook's parent is our script, and git is above that.
func gateIn(state string) string {
	return `[ "$1" != ` + state + ` ] || ` + strings.Replace(gate, "$PPID", "$(ps -o ppid= -p $PPID)", 1)
}

// selfGate is the gate for a script that stands in for git.
var selfGate = strings.Replace(gate, "$PPID", "$$", 1)

// aroundGitCommit returns the checkout for agents whose `git commit` runs a shell command before and after.
func (c *checkout) aroundGitCommit(before, after string) *checkout {
	GinkgoHelper()
	c.write(".git/bin/git", fmt.Sprintf(`#!/bin/sh
PATH=${PATH#*:}
case " $* " in *" commit "*) ;; *) exec git "$@" ;; esac
%s
git "$@" || exit
%s
`, before, after))
	return c.with("PATH=" + c.path(".git/bin") + ":" + os.Getenv("PATH"))
}
