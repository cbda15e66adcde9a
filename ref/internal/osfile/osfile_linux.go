package osfile

import (
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	getLock     = unix.F_OFD_GETLK
	setLock     = unix.F_OFD_SETLK
	setLockWait = unix.F_OFD_SETLKW
)

// SetModTime sets the mtime of an open file.
func SetModTime(file *os.File, when time.Time) error {
	stamp := unix.NsecToTimespec(when.UnixNano())
	times := [2]unix.Timespec{stamp, stamp}
	return control(file, func(fd uintptr) error {
		// unix.Futimes goes through /proc, which sandboxes often lack.
		if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, fd, 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
			return errno
		}
		return nil
	})
}

// KernelIdentity names the running kernel, whose byte-range locks all its processes share. It is empty if unknown.
func KernelIdentity() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
