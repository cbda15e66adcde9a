package keeper

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// startDetached leaves the keeper on the console, where it shows its wait, but out of the reach of Ctrl-C. Go passes
// on no handles but the standard three.
func startDetached(keeper *exec.Cmd) error {
	keeper.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	return keeper.Start()
}

func dropStderr() { os.Stderr.Close() }
