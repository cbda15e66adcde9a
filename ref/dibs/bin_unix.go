//go:build linux || darwin

package dibs

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

const (
	binStem = "released"
	// binned is the name of the one file that a bin holds at a time.
	binned   = "taken"
	dirFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
)

// A bin is a directory among the locks, through which one thread deletes many. The kernel then changes the large
// directory once for each lock instead of three times, and threads seldom wait for each other there.
type bin struct {
	path string
	// locks and dir are descriptors, or -1. If a call on them fails, the lock is taken without the bin.
	locks, dir int
}

func openBin(locks string) bin {
	b := bin{path: osfile.Sibling(filepath.Join(locks, binStem)), locks: -1, dir: -1}
	if os.Mkdir(b.path, 0o700) == nil {
		b.locks, _ = unix.Open(locks, dirFlags, 0)
		b.dir, _ = unix.Open(b.path, dirFlags, 0)
	}
	return b
}

func (b bin) close() {
	_ = unix.Close(b.locks)
	_ = unix.Close(b.dir)
	_ = unix.Rmdir(b.path)
}

// clearBins removes the bins among the names. It needs the guard, without which no bin is in use, so these are from a
// pass that was killed.
func clearBins(locks string, names []string) {
	for _, name := range names {
		if !osfile.IsSibling(name, binStem) {
			continue
		}
		path := filepath.Join(locks, name)
		if dir, err := unix.Open(path, dirFlags|unix.O_NOFOLLOW, 0); err == nil {
			_ = unix.Unlinkat(dir, binned, 0)
			bin{path: path, locks: -1, dir: dir}.close()
		}
	}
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
