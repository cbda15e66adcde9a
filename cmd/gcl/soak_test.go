//go:build unix

package main_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	soakAgents  = flag.Int("soak.agents", 8, "how many agents the soak has")
	soakCommits = flag.Int("soak.commits", 100, "how many commits they make between them")
	soakSeed    = flag.Uint64("soak.seed", 1, "the seed of their choices")
)

// A fate is what happens to an attempt to commit. The hook reads it from the environment.
type fate string

const (
	undisturbed   fate = "undisturbed"
	rejected      fate = "rejected"
	hung          fate = "hung"
	killed        fate = "killed"
	wrapperKilled fate = "wrapper-killed"
)

// A hung hook ends by itself, for when nobody is left to rob it.
const soakHook = `case $FATE in rejected) exit 1 ;; hung) sleep 5; exit 1 ;; esac`

type attempt struct {
	message, path, content string
	fate                   fate
	// viaRun attempts use git themselves, which gives up on the status loop's index.lock.
	viaRun bool
	// code is -1 after a signal.
	code           int
	stdout, stderr string
}

type soaker struct {
	*checkout
	name     string
	random   *rand.Rand
	attempts []attempt
	// pace is the fleet's time per attempt, which spreads the kills over the whole of a hold on any machine.
	pace func() time.Duration
}

func (s *soaker) chooseFate() fate {
	switch roll := s.random.IntN(200); {
	case s.name == "agent-0" && len(s.attempts) == 1, roll == 0:
		return hung
	case roll < 16:
		return rejected
	case roll < 32:
		return killed
	case roll < 38:
		return wrapperKilled
	}
	return undisturbed
}

// try changes one of the agent's files and commits it, by one of the three ways.
func (s *soaker) try() attempt {
	a := attempt{message: fmt.Sprintf("%s/%d", s.name, len(s.attempts)), fate: s.chooseFate()}
	a.path, a.content = fmt.Sprintf("%s/file-%d", s.name, s.random.IntN(5)), a.message+"\n"
	args := []string{"commit", "-m", a.message, "--", a.path}
	switch way := s.random.IntN(10); {
	case way < 3:
		a.viaRun = true
		args = []string{"run", "--", "sh", "-c", `git add -- "$1" && git commit -qm "$2"`, "sh", a.path, a.message}
	case way < 4:
		a.path = a.message
		s.write(".git/"+s.name+".patch", "--- /dev/null\n+++ b/"+a.path+"\n@@ -0,0 +1 @@\n+"+a.content)
		args = []string{"commit", "-m", a.message, "--patch", ".git/" + s.name + ".patch"}
	}
	Expect(os.WriteFile(s.path(a.path), []byte(a.content), 0o666)).To(Succeed())
	env := []string{"FATE=" + string(a.fate)}
	if a.fate == hung {
		args = slices.Insert(args, 1, "--lease", "1s")
	} else if a.fate != rejected && s.random.IntN(2) == 0 {
		env = append(env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0="+os.DevNull)
	}
	cmd := s.with(env...).command("gcl", args...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setsid: true}
	s.runToItsFate(cmd, a.fate)
	a.code, a.stdout, a.stderr = cmd.ProcessState.ExitCode(), strings.TrimSpace(stdout.String()), stderr.String()
	s.attempts = append(s.attempts, a)
	return a
}

// runToItsFate returns once every process of the attempt has closed its output, so that none can still commit.
func (s *soaker) runToItsFate(cmd *exec.Cmd, f fate) {
	delay := time.Duration(s.random.Float64() * float64(s.pace()))
	Expect(cmd.Start()).To(Succeed())
	var ended atomic.Bool
	if victim := cmd.Process.Pid; f == killed || f == wrapperKilled {
		go func() {
			for !ended.Load() && !strings.Contains(s.read(".git/commit.lock"), fmt.Sprintf("pid=%d ", victim)) {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(delay)
			if f == wrapperKilled {
				_ = cmd.Process.Kill()
			} else if !ended.Load() {
				_ = syscall.Kill(-victim, syscall.SIGKILL)
			}
		}()
	}
	_ = cmd.Wait()
	ended.Store(true)
}

var _ = It("soak: no wrong commit under rejections, kills, hangs and a status loop", Label("soak"), func() {
	fmt.Fprintf(GinkgoWriter, "-soak.agents=%d -soak.commits=%d -soak.seed=%d\n", *soakAgents, *soakCommits, *soakSeed)
	c := newSharedCheckout()
	c.hook("pre-commit", soakHook)
	// A detached gc would outlive the spec.
	c.git("config", "maintenance.auto", "false")
	c.write("b", "a bystander's edit\n")
	status := c.start("sh", "-c", "while [ ! -e .git/done ]; do git status >/dev/null; sleep 0.02; done")

	var tries, successes atomic.Int64
	began := time.Now()
	pace := func() time.Duration { return time.Since(began) / time.Duration(tries.Load()+1) }
	var working sync.WaitGroup
	soakers := make([]*soaker, *soakAgents)
	for i := range soakers {
		s := &soaker{checkout: c, name: fmt.Sprint("agent-", i), pace: pace}
		s.random = rand.New(rand.NewPCG(*soakSeed, uint64(i)))
		soakers[i] = s
		Expect(os.Mkdir(c.path(s.name), 0o777)).To(Succeed())
		working.Go(func() {
			defer GinkgoRecover()
			for int(successes.Load()) < *soakCommits && !CurrentSpecReport().Failed() {
				a := s.try()
				if tries.Add(1); a.code == 0 {
					successes.Add(1)
				} else {
					Expect(a.fate != undisturbed || a.viaRun && strings.Contains(a.stderr, "index.lock': File exists")).
						To(BeTrue(), "%+v", a)
				}
			}
		})
	}
	working.Wait()
	c.write(".git/done", "")
	status.code()
	Expect(c.run("true").code()).To(BeZero())
	auditSoak(c, soakers)
})

func auditSoak(c *checkout, soakers []*soaker) {
	type landing struct{ id, changes string }
	landed := map[string]landing{}
	for commit := range strings.SplitSeq(c.git("log", "--format=%x00%s %H", "--patch", "--unified=0", "--min-parents=1"), "\x00") {
		title, patch, _ := strings.Cut(commit, "\n")
		if message, id, found := strings.Cut(title, " "); found {
			Expect(landed[message]).To(BeZero(), "%s was committed twice", message)
			landed[message] = landing{id: id, changes: addedLines(patch)}
		}
	}
	tally := map[string]int{"commits": len(landed)}
	for _, s := range soakers {
		written := map[string]string{}
		for _, a := range s.attempts {
			written[a.path] = a.content
			commit, lands := landed[a.message]
			delete(landed, a.message)
			if lands {
				Expect(commit.changes).To(Equal("++ b/"+a.path+"\n"+a.content), "%+v", a)
			}
			switch {
			case a.code == 0:
				Expect(lands).To(BeTrue(), "reported but missing: %+v", a)
				Expect(a.viaRun || a.stdout == commit.id).To(BeTrue(), "the wrong id: %+v", a)
			case a.code > 0 && !a.viaRun:
				Expect(lands).To(BeFalse(), "made but reported failed: %+v", a)
			}
			tally[fmt.Sprintf("%s, exit %d, landed %t", a.fate, a.code, lands)]++
		}
		for path, content := range written {
			Expect(c.read(path)).To(Equal(content), path)
		}
	}
	Expect(landed).To(BeEmpty(), "commits that nobody asked for")
	Expect(c.read("b")).To(Equal("a bystander's edit\n"))
	Expect(c.staged()).To(BeEmpty())
	c.git("fsck", "--no-dangling")
	AddReportEntry("outcomes", tally, ReportEntryVisibilityFailureOrVerbose)
}

// addedLines has the name of each file in a patch, and what was added to it.
func addedLines(patch string) (added string) {
	for line := range strings.Lines(patch + "\n") {
		if text, found := strings.CutPrefix(line, "+"); found {
			added += text
		}
	}
	return added
}
