package interop

import (
	"os"
	"syscall"
	"time"
)

func setModTime(file *os.File, to time.Time) error {
	stamp := syscall.NsecToFiletime(to.UnixNano())
	return syscall.SetFileTime(syscall.Handle(file.Fd()), nil, nil, &stamp)
}
