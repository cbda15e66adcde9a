//go:build linux || darwin

package dibs

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const readsMayStall = false

// absolute differs from filepath.Abs in leaving "link/.." for the link to decide.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	return dir + separator + path, err
}

// openFlags open a lock for reading, harmlessly whatever it turns out to be.
const openFlags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC | keepAccessTime

// quickSnapshot reads a regular file in half the system calls that an os.File takes, and fails on anything else.
func quickSnapshot(path string) (snapshot, error) {
	fd, err := unix.Open(path, openFlags, 0)
	if err != nil {
		return snapshot{}, err
	}
	defer unix.Close(fd)
	return readSnapshot(fd, new(unix.Stat_t))
}

func readSnapshot(fd int, stat *unix.Stat_t) (snapshot, error) {
	if unix.Fstat(fd, stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size > maxRecord {
		return snapshot{}, errors.ErrUnsupported
	}
	content := make([]byte, stat.Size)
	if n, _ := unix.Read(fd, content); n != len(content) {
		return snapshot{}, errors.ErrUnsupported
	}
	return snapshot{content: content, modified: time.Unix(stat.Mtim.Unix())}, nil
}
