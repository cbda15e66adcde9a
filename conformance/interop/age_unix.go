//go:build unix

package interop

import (
	"os"
	"syscall"
	"time"
)

func setModTime(file *os.File, to time.Time) error {
	stamp := syscall.NsecToTimeval(to.UnixNano())
	return syscall.Futimes(int(file.Fd()), []syscall.Timeval{stamp, stamp})
}
