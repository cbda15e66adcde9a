//go:build linux || darwin

package keeper

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/gcl-lock/gcl/ref/signals"
)

// dropStderr also makes a write to a caller who has gone an error, rather than the end of a process that has a hold.
func dropStderr() {
	signals.SurviveBrokenPipes()
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		defer null.Close()
		if unix.Dup2(int(null.Fd()), unix.Stderr) == nil {
			return
		}
	}
	os.Stderr.Close()
}
