package commit

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// pathSet holds paths as git writes them: from the top of the checkout, which is itself ".", with forward slashes.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// withParents returns the paths and every directory above them.
func withParents(paths []string) pathSet {
	set := pathSet{}
	for _, path := range paths {
		for above := range lineage(path) {
			set[above] = true
		}
	}
	return set
}

func (s pathSet) has(path string) bool { return s[path] }

// covers tells whether the set has the path or a directory above it.
func (s pathSet) covers(path string) bool {
	for above := range lineage(path) {
		if s[above] {
			return true
		}
	}
	return false
}

// lineage yields a path, each directory above it, and ".".
func lineage(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
			if !yield(path[:end]) {
				return
			}
		}
		yield(".")
	}
}

// locate turns a path that was typed in dir into git's form.
func (r *repo) locate(dir, typed string) (string, error) {
	if typed == "" {
		return "", fmt.Errorf("an empty string is not a path")
	}
	full := filepath.Clean(typed)
	if !filepath.IsAbs(full) {
		full = filepath.Join(dir, full)
	}
	if inside, err := filepath.Rel(r.top, full); err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside), nil
	}
	// The checkout may have been reached through a symbolic link.
	top, err := os.Stat(r.top)
	for above := full; err == nil && above != filepath.Dir(above); above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && os.SameFile(info, top) {
			inside, err := filepath.Rel(above, full)
			return filepath.ToSlash(inside), err
		}
	}
	return "", fmt.Errorf("%q is outside the checkout at %s", typed, r.top)
}

// stamp changes whenever a working file does.
func (r *repo) stamp(path string) string {
	info, err := os.Lstat(filepath.Join(r.top, path))
	if err != nil {
		return "absent"
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size(), uint32(info.Mode()))
}

// shownPaths is how many paths a message lists.
const shownPaths = 10

func listPaths(paths []string) string {
	var quoted []string
	for _, path := range paths[:min(len(paths), shownPaths)] {
		quoted = append(quoted, strconv.Quote(path))
	}
	if len(paths) > shownPaths {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(paths)-shownPaths))
	}
	return strings.Join(quoted, ", ")
}
