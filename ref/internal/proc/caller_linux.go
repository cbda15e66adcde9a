package proc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func awaitExit(p Process) {
	handle, err := unix.PidfdOpen(p.PID, 0)
	if err != nil {
		return
	}
	defer unix.Close(handle)
	// The pid may have been reused before it was opened.
	for err = unix.EINTR; errors.Is(err, unix.EINTR) && p.Lives(); {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(handle), Events: unix.POLLIN}}, -1)
	}
}

func commandLine(pid int) []string { return arguments(pid) }

func programName(pid int) string {
	path, _ := os.Readlink(procFile(pid, "exe"))
	return filepath.Base(path)
}

func stdoutOf(pid int) fs.FileInfo {
	info, _ := os.Stat(procFile(pid, "fd/1"))
	return info
}
