package sandbox

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Signals holds the signals that a case can send, by name.
var Signals = map[string]syscall.Signal{"KILL": syscall.SIGKILL}

// SignalGroup is for POSIX systems.
func (a *Actor) SignalGroup(syscall.Signal) error { return errors.ErrUnsupported }

// MakeNode is for POSIX systems.
func MakeNode(string, os.FileMode) error { return errors.ErrUnsupported }

// SetOwnMtime sets the mtime of what is at a path. A symbolic link keeps its own.
func SetOwnMtime(path string, mtime time.Time) error {
	if _, err := os.Readlink(path); err == nil {
		return nil
	}
	return os.Chtimes(path, mtime, mtime)
}

// TryFlock is for POSIX systems.
func TryFlock(*os.File, bool) error { return errors.ErrUnsupported }

// ByteLocked is for POSIX systems.
func ByteLocked(*os.File, int64) (bool, error) { return false, errors.ErrUnsupported }
