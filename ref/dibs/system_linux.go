package dibs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// keepAccessTime spares a write to the inode. Only a file's owner may ask for it.
const keepAccessTime = unix.O_NOATIME

// exchange swaps two files in one step.
func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// spellAsOnDisk corrects the letter case of a path. Linux has no call for that, so from the end of the path, for as
// long as names answer to another case, each is looked up in its directory.
func spellAsOnDisk(path string) string {
	parent, name := filepath.Dir(path), filepath.Base(path)
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	if isTop(path) || other != name && unix.Access(filepath.Join(parent, other), unix.F_OK) != nil {
		return path
	}
	if other != name && unix.Access(path, unix.F_OK) == nil {
		entries, _ := os.ReadDir(parent)
		folded := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
		if folded >= 0 && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name }) {
			name = entries[folded].Name()
		}
	}
	return filepath.Join(spellAsOnDisk(parent), name)
}
