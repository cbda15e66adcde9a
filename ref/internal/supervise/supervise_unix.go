//go:build linux || darwin

package supervise

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// inheritedFloor is above the descriptors that shells use, and below 64: growing the descriptor table of a process
// with threads makes Linux wait milliseconds.
const inheritedFloor = 40

// startInheriting does not use cmd.ExtraFiles, which would take descriptor 3 away from a caller who passes it to the command.
func startInheriting(cmd *exec.Cmd, inherit *os.File) error {
	if inherit != nil {
		inherited, err := unix.FcntlInt(inherit.Fd(), unix.F_DUPFD, inheritedFloor)
		if errors.Is(err, unix.EINVAL) {
			// The limit on open files is below the floor.
			inherited, err = unix.Dup(int(inherit.Fd()))
		}
		if err != nil {
			return os.NewSyscallError("dup", err)
		}
		defer unix.Close(inherited)
	}
	return start(cmd)
}

// start is cmd.Start, without the extra process with which package os first tries out pidfds. That would be a fifth
// of a hand-off. Only a command that has our own three streams, and needs nothing else of os/exec, is started so.
func start(cmd *exec.Cmd) error {
	var descriptors []uintptr
	for _, stream := range []any{cmd.Stdin, cmd.Stdout, cmd.Stderr} {
		if file, ok := stream.(*os.File); ok {
			descriptors = append(descriptors, file.Fd())
		}
	}
	if !slices.Equal(descriptors, []uintptr{0, 1, 2}) || cmd.Err != nil || cmd.Process != nil || cmd.Cancel != nil ||
		cmd.WaitDelay != 0 || len(cmd.ExtraFiles) > 0 || len(cmd.Args) == 0 {
		return cmd.Start()
	}
	attributes := syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Environ(), Files: descriptors, Sys: cmd.SysProcAttr}
	pid, err := syscall.ForkExec(cmd.Path, cmd.Args, &attributes)
	if err != nil {
		return &fs.PathError{Op: "fork/exec", Path: cmd.Path, Err: err}
	}
	cmd.Process = &os.Process{Pid: pid}
	return nil
}

// witnessDelay is how long the witness gets to end, once we have had a signal that it may have had too.
const witnessDelay = 200 * time.Millisecond

// A terminalWitness tells Ctrl-C from `kill -INT`, which Go cannot. The terminal signals the whole process group, the
// command included, and many programs take a second INT as an order to skip their clean-up. So while we are in a
// terminal's foreground, an idle shell sits in the group: if it ends too, the signal needs no passing on.
type terminalWitness struct {
	input io.Closer
	ended chan struct{}
}

func (w *terminalWitness) start() {
	w.input = nil
	if signal.Ignored(syscall.SIGINT) || !inForeground() {
		return
	}
	shell := exec.Command("/bin/sh", "-c", "trap exit INT TERM HUP QUIT; read _")
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return
	}
	ended := make(chan struct{})
	w.input, w.ended = input, ended
	go func() {
		_ = shell.Wait()
		close(ended)
	}()
}

func (w *terminalWitness) sawSignal() bool {
	if w.input == nil {
		return false
	}
	select {
	case <-w.ended:
		w.start()
		return true
	case <-time.After(witnessDelay):
		return false
	}
}

func (w *terminalWitness) stop() {
	if w.input != nil {
		w.input.Close()
	}
}

func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
