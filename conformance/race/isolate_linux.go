package race

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// startIsolated starts cmd as the first process of a pid namespace, with mounts of its own. A user other than root
// needs a user namespace for that.
func startIsolated(cmd *exec.Cmd) error {
	attributes := cmd.SysProcAttr
	attributes.Cloneflags = unix.CLONE_NEWPID | unix.CLONE_NEWNS
	if uid := os.Geteuid(); uid != 0 {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return cmd.Start()
}

// finishIsolation gives a process from startIsolated the /proc of its namespace. In any other it does nothing.
func finishIsolation() error {
	if os.Getpid() != 1 {
		return nil
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}
