//go:build linux || darwin

package dibs

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// binned is the name of the one file that a bin holds at a time.
const binned = "taken"

// A bin is a directory among the locks, through which one thread deletes many. The kernel then changes the large
// directory once for each lock instead of three times, and threads seldom wait for each other there.
type bin struct {
	path string
	// locks and dir are descriptors, or -1. If a call on them fails, the lock is taken without the bin.
	locks, dir int
}

func openBin(locks string) bin {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	b := bin{path: osfile.Sibling(filepath.Join(locks, "released")), locks: -1, dir: -1}
	if os.Mkdir(b.path, 0o700) == nil {
		b.locks, _ = unix.Open(locks, flags, 0)
		b.dir, _ = unix.Open(b.path, flags, 0)
	}
	return b
}

func (b bin) close() {
	_ = unix.Close(b.locks)
	_ = unix.Close(b.dir)
	_ = unix.Rmdir(b.path)
}

// take is selector.take. It keeps the file open, so that no other can get its inode number, and need not read it again.
func (b bin) take(path string, wanted selector) (*Lock, error) {
	name := filepath.Base(path)
	fd, err := unix.Openat(b.locks, name, openFlags, 0)
	if err != nil {
		return wanted.take(path)
	}
	defer unix.Close(fd)
	var read, moved unix.Stat_t
	found, err := readSnapshot(fd, &read)
	if err != nil {
		return wanted.take(path)
	}
	lock := wanted(path, found)
	if lock == nil {
		return nil, nil
	}
	if unix.Renameat(b.locks, name, b.dir, binned) != nil {
		return lock, lock.takeAway()
	}
	if unix.Fstatat(b.dir, binned, &moved, unix.AT_SYMLINK_NOFOLLOW) == nil &&
		moved.Ino == read.Ino && moved.Size == read.Size && moved.Mtim == read.Mtim && unix.Unlinkat(b.dir, binned, 0) == nil {
		return lock, nil
	}
	return lock, lock.discard(filepath.Join(b.path, binned))
}
