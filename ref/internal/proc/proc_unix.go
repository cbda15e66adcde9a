//go:build linux || darwin

package proc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// A stopped process cannot act on TERM until it is continued.
var politeSignals = []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT}

// send ignores failure: the process has ended, or is another user's and out of reach.
func send(pid int, signal syscall.Signal) {
	_ = unix.Kill(pid, signal)
}

func ownSession() int {
	session, _ := unix.Getsid(0)
	return session
}
