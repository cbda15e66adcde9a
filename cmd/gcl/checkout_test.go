//go:build unix

package main_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

// portScript is the bash port, which stands for any implementation that has only the core.
var portScript, _ = filepath.Abs("../../ref/ports/git-commit-lock.sh")

// A checkout is a repository in which a spec starts agents.
type checkout struct {
	dir string
	// env is added to the environment of the agents started from now on.
	env []string
}

func newCheckout() *checkout {
	GinkgoHelper()
	dir, err := os.MkdirTemp("", "gcl-checkout")
	Expect(err).NotTo(HaveOccurred())
	// When the spec's agents are killed, the keeper of an acquired hold outlives them long enough to write its outcome.
	DeferCleanup(func() { Eventually(os.RemoveAll).WithArguments(dir).Should(Succeed()) })
	dir, err = filepath.EvalSymlinks(dir)
	Expect(err).NotTo(HaveOccurred())
	c := &checkout{dir: dir}
	c.git("init", "--quiet")
	return c
}

// with returns the same checkout, for agents with more variables.
func (c *checkout) with(env ...string) *checkout {
	return &checkout{dir: c.dir, env: append(env, c.env...)}
}

func (c *checkout) git(args ...string) string {
	GinkgoHelper()
	output, err := c.command("git", args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

func (c *checkout) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), c.env...)
	return cmd
}

func (c *checkout) path(name string) string { return filepath.Join(c.dir, name) }
func (c *checkout) lock() string            { return c.path(".git/commit.lock") }
func (c *checkout) log() string             { return c.read(".git/git-commit-lock.log") }

// read returns nothing for a file that is not there yet, so that Eventually can call it.
func (c *checkout) read(name string) string {
	content, _ := os.ReadFile(c.path(name))
	return string(content)
}

func (c *checkout) write(name, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(c.path(name)), 0o777)).To(Succeed())
	Expect(os.WriteFile(c.path(name), []byte(content), 0o777)).To(Succeed())
}

// lockAge is the time since the lock's mtime.
func (c *checkout) lockAge() (time.Duration, error) {
	info, err := os.Stat(c.lock())
	if err != nil {
		return 0, err
	}
	return time.Since(info.ModTime()), nil
}

func (c *checkout) ageLock(age time.Duration) {
	GinkgoHelper()
	then := time.Now().Add(-age)
	Expect(os.Chtimes(c.lock(), then, then)).To(Succeed())
}

// An agent is a process in a session of its own, which ends with the spec.
type agent struct {
	pid            int
	stdin          io.WriteCloser
	stdout, stderr *gbytes.Buffer
	done           chan struct{}
	state          *os.ProcessState
}

func (c *checkout) start(program string, args ...string) *agent {
	GinkgoHelper()
	cmd := c.command(program, args...)
	a := &agent{stdout: gbytes.NewBuffer(), stderr: gbytes.NewBuffer()}
	// With pipes of our own, neither a surviving command's stdin nor the agent's exit depends on cmd.Wait.
	stdin, feed, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	defer stdin.Close()
	stdout, stderr := pipeTo(a.stdout), pipeTo(io.MultiWriter(a.stderr, GinkgoWriter))
	defer stdout.Close()
	defer stderr.Close()
	a.stdin, cmd.Stdin, cmd.Stdout, cmd.Stderr = feed, stdin, stdout, stderr
	a.launch(cmd)
	return a
}

func pipeTo(sink io.Writer) *os.File {
	GinkgoHelper()
	reader, writer, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	go func() {
		defer reader.Close()
		_, _ = io.Copy(sink, reader)
	}()
	return writer
}

func (a *agent) launch(cmd *exec.Cmd) {
	GinkgoHelper()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	Expect(cmd.Start()).To(Succeed())
	a.pid, a.done = cmd.Process.Pid, make(chan struct{})
	go func() {
		_ = cmd.Wait()
		a.state = cmd.ProcessState
		close(a.done)
	}()
	DeferCleanup(func() {
		a.signalAll(syscall.SIGKILL)
		a.stdin.Close()
		<-a.done
	})
}

// run starts `gcl run` on a shell script. Flags come before the script.
func (c *checkout) run(flagsAndScript ...string) *agent {
	GinkgoHelper()
	last := len(flagsAndScript) - 1
	args := append(append([]string{"run"}, flagsAndScript[:last]...), "--", "sh", "-c", flagsAndScript[last])
	return c.start("gcl", args...)
}

// hold returns an agent that has the lock and keeps it, idle, until finish.
func (c *checkout) hold(flags ...string) *agent {
	GinkgoHelper()
	return c.run(append(flags, "echo ready; read _ || :")...).ready()
}

// queue returns an agent that has joined the queue.
func (c *checkout) queue(flagsAndScript ...string) *agent {
	GinkgoHelper()
	a := c.run(flagsAndScript...)
	Eventually(c.log).Should(ContainSubstring("[pid=%d] WAITING", a.pid))
	return a
}

// ready waits until the agent has printed that word.
func (a *agent) ready() *agent {
	GinkgoHelper()
	Eventually(a.stdout).Should(gbytes.Say("ready"))
	return a
}

func (a *agent) finish() int {
	GinkgoHelper()
	a.stdin.Close()
	return a.code()
}

// code waits for the agent's end and returns what a shell would report.
func (a *agent) code() int {
	GinkgoHelper()
	Eventually(a.done).Should(BeClosed())
	if status := a.state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return a.state.ExitCode()
}

func (a *agent) signal(signal syscall.Signal)    { _ = syscall.Kill(a.pid, signal) }
func (a *agent) signalAll(signal syscall.Signal) { _ = syscall.Kill(-a.pid, signal) }

// stop returns once the agent's process has stopped.
func (a *agent) stop() {
	GinkgoHelper()
	a.signal(syscall.SIGSTOP)
	Eventually(processState).WithArguments(a.pid).Should(HavePrefix("T"))
}

func (a *agent) children() []string {
	pids, _ := exec.Command("pgrep", "-P", strconv.Itoa(a.pid)).Output()
	return strings.Fields(string(pids))
}

// isRunning tells whether the process whose pid is in the file has not ended.
func (c *checkout) isRunning(pidFile string) bool {
	GinkgoHelper()
	state := processState(c.number(pidFile))
	return state != "" && !strings.HasPrefix(state, "Z")
}

func (c *checkout) number(name string) int {
	GinkgoHelper()
	number, err := strconv.Atoi(strings.TrimSpace(c.read(name)))
	Expect(err).NotTo(HaveOccurred())
	return number
}

// processState is empty if there is no such process.
func processState(pid int) string {
	GinkgoHelper()
	state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	Expect(errors.Is(err, exec.ErrNotFound)).To(BeFalse(), "these tests need ps")
	return strings.TrimSpace(string(state))
}
