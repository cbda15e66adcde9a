//go:build !linux

package osfile

import "os"

// IsFlocked tells whether a process is seen to have an exclusive flock(2) on the file, without taking one to find out.
// macOS keeps flocks and byte-range locks in one list, and Windows has neither.
func IsFlocked(path string) bool {
	file, _, err := Open(path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	_, found, _ := Probe(file, 0, 1)
	return found
}
