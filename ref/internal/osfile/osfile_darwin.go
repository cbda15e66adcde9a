package osfile

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// The F_OFD_* commands of XNU's <sys/fcntl.h>, which x/sys does not name.
const (
	setLock     = 90
	setLockWait = 91
	getLock     = 92
)

// SetModTime sets the mtime of an open file.
func SetModTime(file *os.File, when time.Time) error {
	stamp := unix.NsecToTimeval(when.UnixNano())
	return control(file, func(fd uintptr) error { return unix.Futimes(int(fd), []unix.Timeval{stamp, stamp}) })
}

// KernelIdentity names the running kernel, whose byte-range locks all its processes share. It is empty if unknown.
func KernelIdentity() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}
