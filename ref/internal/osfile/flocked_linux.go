package osfile

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// IsFlocked tells whether a process is seen to have an exclusive flock(2) on the file, without taking one to find out.
// Linux does not show those of other pid namespaces.
func IsFlocked(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	table, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(table)) {
		// As in "1: FLOCK ADVISORY WRITE 4242 fe:00:1311234 0 EOF". A waiter's line has "->" before the kind.
		fields := strings.Fields(line)
		if len(fields) > 5 && fields[1] == "FLOCK" && fields[3] == "WRITE" && namesInode(fields[5], info) {
			return true
		}
	}
	return false
}

// namesInode ignores the device, which on btrfs and overlayfs is not the one that stat reports.
func namesInode(place string, info fs.FileInfo) bool {
	return strings.HasSuffix(place, fmt.Sprintf(":%d", info.Sys().(*syscall.Stat_t).Ino))
}
