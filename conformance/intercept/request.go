package intercept

import (
	"os/exec"
	"runtime"
	"syscall"
)

// Fill is a write of more than eight bytes through a descriptor. Only Start reports it.
const Fill Op = "fill"

// Request is a call whose process waits for an answer.
type Request struct {
	Call
	// Pid is the id of the calling thread.
	Pid int
	// Answer lets the call through when given zero, and otherwise fails it.
	Answer func(syscall.Errno)
}

// Attach sends the calls of the current thread, and of every process started from it, through the gate. The goroutine
// must be locked to its thread, and must end without unlocking it.
func (g *Gate) Attach() error {
	return attach(false, func(r Request) { g.submit(r.Call, r.Answer) })
}

// Start starts cmd, and passes handle the calls that it and its children make on any file, one at a time.
func Start(cmd *exec.Cmd, handle func(Request)) error {
	return StartPrepared(cmd, func() error { return attach(true, handle) })
}

// StartPrepared starts cmd from a thread of its own, which prepare may change for good.
func StartPrepared(cmd *exec.Cmd, prepare func() error) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so that the prepared thread ends with this goroutine.
		if err := prepare(); err != nil {
			started <- err
			return
		}
		started <- cmd.Start()
	}()
	return <-started
}
