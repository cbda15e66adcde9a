//go:build linux || darwin

package keeper

import (
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// startDetached keeps from the keeper the terminal's signals, and every descriptor that we inherited: it could be a pipe
// that somebody reads to its end, or another lock's beacon.
func startDetached(keeper *exec.Cmd) error {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor > unix.Stderr {
			unix.CloseOnExec(descriptor)
		}
	}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return keeper.Start()
}

// dropStderr also makes a write to a caller who has gone an error, rather than the end of a process that has a hold.
func dropStderr() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		defer null.Close()
		if unix.Dup2(int(null.Fd()), unix.Stderr) == nil {
			return
		}
	}
	os.Stderr.Close()
}
