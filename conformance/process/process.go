// Package process starts programs that may misbehave, and contains them: their output is bounded, waiting for them is
// bounded, and closing one ends everything that it started.
package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// markPrefix starts the name of the variable by which a process is known to belong to a tree, even after it has left
// the tree's session. Each tree has a variable of its own, so that trees nest.
const markPrefix = "GCL_CONFORMANCE_TREE_"

// ErrFlood is returned by Wait for a process that was ended for writing too much.
var ErrFlood = fmt.Errorf("flooded its output (more than %d bytes) and was killed", OutputLimit)

// ErrHung is returned by Wait for a process that was still running when the wait ended.
var ErrHung = errors.New("still running")

// Spec says what to start.
type Spec struct {
	Argv []string
	Dir  string
	// Env is the whole environment. Of two entries with one name, the later counts.
	Env []string
	// Stdin is the null device when nil.
	Stdin *os.File
	// Terminal makes Stdin the controlling terminal. It has no effect on Windows.
	Terminal bool
	// Launch, if set, is called in place of cmd.Start, to start the process from a prepared thread.
	Launch func(cmd *exec.Cmd) error
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit code, or 128 plus the number of the signal that ended the process.
	Code int
	// Signal is zero unless a signal ended the process.
	Signal syscall.Signal
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("death by signal %d (%v)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exit code %d", e.Code)
}

// Process is a started program together with all its descendants.
type Process struct {
	root           *os.Process
	tree           *tree
	stdout, stderr *capture
	done           chan struct{}
	exit           Exit
	closing        sync.Once
}

var (
	// open holds every Process that has not been closed.
	open     sync.Map
	starting sync.RWMutex
)

// CloseAll closes every Process, for a program that has to exit in a hurry. Start blocks from then on.
func CloseAll() {
	starting.Lock()
	for p := range open.Range {
		p.(*Process).Close()
	}
}

// Start starts a program in a session (on Windows, a job) of its own. The caller must Close it.
func Start(spec Spec) (*Process, error) {
	starting.RLock()
	defer starting.RUnlock()
	mark := markPrefix + rand.Text() + "=1"
	cmd := exec.Command(spec.Argv[0], spec.Argv[1:]...)
	cmd.Dir = spec.Dir
	cmd.Env = slices.Concat(spec.Env, inheritedMarks(), []string{mark})
	cmd.SysProcAttr = attributes(spec)
	if spec.Stdin != nil {
		cmd.Stdin = spec.Stdin
	}
	p := &Process{done: make(chan struct{})}
	var err error
	if p.stdout, err = newCapture(); err != nil {
		return nil, err
	}
	if p.stderr, err = newCapture(); err != nil {
		p.stdout.close()
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = p.stdout.writer, p.stderr.writer
	if err := p.launch(cmd, spec.Launch, mark); err != nil {
		p.stdout.close()
		p.stderr.close()
		return nil, err
	}
	go p.stdout.collect(p.Kill)
	go p.stderr.collect(p.Kill)
	go p.reap(cmd)
	open.Store(p, nil)
	return p, nil
}

func (p *Process) launch(cmd *exec.Cmd, start func(*exec.Cmd) error, mark string) (err error) {
	if start == nil {
		start = (*exec.Cmd).Start
	}
	if err := start(cmd); err != nil {
		return err
	}
	p.root = cmd.Process
	if p.tree, err = adopt(p.root.Pid, mark); err != nil {
		_ = p.root.Kill()
		_ = cmd.Wait()
	}
	return err
}

func (p *Process) reap(cmd *exec.Cmd) {
	_ = cmd.Wait() // The state says all that the error does.
	p.exit = Exit{Code: cmd.ProcessState.ExitCode()}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		p.exit = Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	p.stdout.drain()
	p.stderr.drain()
	close(p.done)
	p.tree.rootReaped()
}

func inheritedMarks() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, markPrefix) })
}

// Pid is the id of the started program itself.
func (p *Process) Pid() int { return p.root.Pid }

// Done is closed once the program has exited and its output has been collected. Descendants may still be running.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether Done is closed.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the program to exit. When ctx ends first it returns ErrHung and leaves the program running.
func (p *Process) Wait(ctx context.Context) (Exit, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	switch {
	case !p.Exited():
		return Exit{}, ErrHung
	case p.stdout.flooded.Load() || p.stderr.flooded.Load():
		return p.exit, ErrFlood
	}
	return p.exit, nil
}

// Stdout returns what has been written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.text() }

// Stderr returns what has been written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.text() }

// Signal signals the program alone. Windows has only SIGKILL.
func (p *Process) Signal(signal syscall.Signal) error { return p.root.Signal(signal) }

// Members returns the ids of the live processes in the tree, the program's own included.
func (p *Process) Members() []int { return p.tree.members() }

// Kill ends the program and all its descendants, without warning.
func (p *Process) Kill() { p.tree.kill() }

// Close kills whatever still runs and frees the pipes. The output stays readable.
func (p *Process) Close() {
	p.closing.Do(func() {
		p.Kill()
		<-p.done
		p.stdout.close()
		p.stderr.close()
		p.tree.close()
		open.Delete(p)
	})
}

// Result is the outcome of Run.
type Result struct {
	Exit
	Stdout, Stderr string
}

// Run starts a program, waits for it as Wait does, and closes it. The output is returned beside ErrHung and ErrFlood too.
func Run(ctx context.Context, spec Spec) (Result, error) {
	p, err := Start(spec)
	if err != nil {
		return Result{}, err
	}
	exit, err := p.Wait(ctx)
	p.Close()
	return Result{Exit: exit, Stdout: p.Stdout(), Stderr: p.Stderr()}, err
}
