//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A tool runs commands under a lock.
type tool struct {
	name string
	// prefix comes before the command's own words.
	prefix []string
	// waiters counts the processes that have had to wait in a repository.
	waiters func(repository) int
}

func flockTool() tool {
	const lock = ".git/flock"
	return tool{
		name:   "flock",
		prefix: []string{must(exec.LookPath("flock")), lock},
		waiters: func(r repository) (count int) {
			inode := fmt.Sprintf(":%d ", must(os.Stat(r.path(lock))).Sys().(*syscall.Stat_t).Ino)
			for line := range strings.Lines(string(must(os.ReadFile("/proc/locks")))) {
				if strings.Contains(line, "->") && strings.Contains(line, inode) {
					count++
				}
			}
			return count
		},
	}
}

func protocolTool(path string) tool {
	t := tool{
		name:   path,
		prefix: []string{must(filepath.Abs(path)), "run", "--"},
		waiters: func(r repository) int {
			log, _ := os.ReadFile(r.path(".git/git-commit-lock.log"))
			return strings.Count(string(log), "] WAITING")
		},
	}
	if strings.HasSuffix(path, ".sh") {
		t.prefix = append([]string{must(exec.LookPath("bash"))}, t.prefix...)
	}
	return t
}

func (t tool) command(r repository, args ...string) *exec.Cmd {
	return r.command(t.prefix[0], append(t.prefix[1:len(t.prefix):len(t.prefix)], args...)...)
}

// command gives each process a session of its own, as agents' shells have, so that it can be killed with all that it
// started and so that the figures do not depend on a terminal.
func (r repository) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = string(r)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// started has the processes that were started in the background and have not been waited for.
var started sync.Map

func start(cmd *exec.Cmd) *exec.Cmd {
	check(cmd.Start())
	started.Store(cmd, true)
	return cmd
}

func wait(cmd *exec.Cmd) error {
	defer started.Delete(cmd)
	return cmd.Wait()
}

func kill(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

func killStarted() {
	for cmd := range started.Range {
		kill(cmd.(*exec.Cmd))
	}
}

// A holder has the lock until it is released.
type holder struct {
	*exec.Cmd
	input io.Closer
}

func (t tool) hold(r repository) holder {
	cmd := t.command(r, "sh", "-c", "echo; read _ || :")
	h := holder{Cmd: cmd, input: must(cmd.StdinPipe())}
	output := must(cmd.StdoutPipe())
	start(cmd)
	must(bufio.NewReader(output).ReadString('\n'))
	return h
}

func (h holder) release() {
	check(h.input.Close())
	check(wait(h.Cmd))
}

func until(condition func() bool) {
	for deadline := time.Now().Add(10 * time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			panic("what the benchmark was waiting for did not happen")
		}
	}
}
