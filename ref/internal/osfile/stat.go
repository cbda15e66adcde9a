package osfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Exists tells whether something is known to have the name, be it a dangling link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir tells whether a path is known to lead to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsAbsent tells whether an error means that nothing is at a path, which includes a file in place of a directory above.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// SameFile tells whether two paths are known to lead to one file.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
