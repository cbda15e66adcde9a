package dibs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// keepAccessTime has no flag here.
const keepAccessTime = 0

// exchange swaps two files in one step.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// spellAsOnDisk corrects the letter case and Unicode form of a directory's path.
func spellAsOnDisk(path string) string {
	fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer unix.Close(fd)
	var name [unix.PathMax]byte
	//nolint:staticcheck // x/sys has no fcntl that takes a buffer.
	if _, _, errno := unix.Syscall(unix.SYS_FCNTL, uintptr(fd), unix.F_GETPATH, uintptr(unsafe.Pointer(&name))); errno != 0 {
		return path
	}
	return unix.ByteSliceToString(name[:])
}
