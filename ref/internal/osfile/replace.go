package osfile

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// A transient refusal is waited out for as long as Go's own tools do.
const (
	TransientLimit = 2 * time.Second
	TransientPause = 20 * time.Millisecond
)

// Persist repeats a step while it fails for a reason that IsTransient, up to TransientLimit.
func Persist(step func() error) error { return PersistWith(time.Sleep, step) }

// PersistWith is Persist for a caller that has a clock of its own.
func PersistWith(sleep func(time.Duration), step func() error) error {
	for waited := time.Duration(0); ; waited += TransientPause {
		if err := step(); !IsTransient(err) || waited >= TransientLimit {
			return err
		}
		sleep(TransientPause)
	}
}

// Rename is TryRename, and persists.
func Rename(from, to string) error {
	return Persist(func() error { return TryRename(from, to) })
}

// Replace gives path new content in one step, so that no reader sees a part of it. The umask applies to perm. A
// symbolic link at path is replaced, not followed.
func Replace(path string, data []byte, perm fs.FileMode) error {
	draft := Sibling(path)
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
	}
	return err
}

// Revise is Replace for a file that keeps its mode, whatever the umask.
func Revise(path string, data []byte, mode fs.FileMode) error {
	if err := Replace(path, data, mode.Perm()); err != nil {
		return err
	}
	_ = os.Chmod(path, mode.Perm()) // Not every file system has modes.
	return nil
}

// Sibling returns an unused name beside a path. It ends in ".tmp", so that nobody takes it for a lock.
func Sibling(path string) string {
	return siblingNumbered(path, rand.Uint64())
}

// IsSibling tells whether Sibling can return the name for the path.
func IsSibling(name, path string) bool {
	digits := strings.TrimSuffix(strings.TrimPrefix(name, path+"."), ".tmp")
	number, err := strconv.ParseUint(digits, 36, 64)
	return err == nil && name == siblingNumbered(path, number)
}

func siblingNumbered(path string, number uint64) string {
	return path + "." + strconv.FormatUint(number, 36) + ".tmp"
}
