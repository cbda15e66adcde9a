package dibs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

const (
	separator = string(filepath.Separator)
	// maxPath is the longest path of any system, and maxLinks more than any follows.
	maxPath  = 32767
	maxLinks = 255
)

// Place is where a path leads.
type Place struct {
	// Path is absolute and free of symbolic links. It need not exist.
	Path string
	// Root is what a claim locks: the nearest directory at or above Path that has a .git entry, or else the nearest
	// that exists.
	Root string
	// others are the roots under which Path may have been claimed before: until a repository was made around it, or in
	// another spelling. The nearest comes first.
	others []string
}

// Locate finds the place of any path, a file's included, whether or not it exists yet. It follows symbolic links as a
// write would.
func Locate(path string) (Place, error) {
	resolved, err := resolve(path)
	if err != nil {
		return Place{}, err
	}
	typed := resolved
	for !osfile.IsDir(typed) && !isTop(typed) {
		typed = filepath.Dir(typed)
	}
	dir := spellAsOnDisk(typed)
	place := Place{Path: filepath.Join(dir, resolved[len(typed):])}
	place.Root, place.others = climb(dir)
	if typed != dir {
		root, below := climb(typed)
		place.others = slices.DeleteFunc(slices.Concat(place.others, below, []string{root}),
			func(other string) bool { return other == place.Root })
	}
	return place, nil
}

// LocateDir is Locate for a path that must be a directory.
func LocateDir(dir string) (Place, error) {
	switch info, err := os.Stat(dir); {
	case osfile.IsAbsent(err):
		return Place{}, missingDirError(dir)
	case err != nil:
		return Place{}, err
	case !info.IsDir():
		return Place{}, fmt.Errorf("not a directory: %s", dir)
	}
	return Locate(dir)
}

func missingDirError(dir string) error { return fmt.Errorf("directory does not exist: %s", dir) }

// climb returns the root of a directory, and the directories that it passed on the way there.
func climb(dir string) (root string, below []string) {
	for root = dir; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root, below
		}
		if isTop(root) {
			return dir, nil
		}
		below = append(below, root)
	}
}

// resolve makes a path absolute and follows its links, each before the ".." that comes after it. Unlike
// filepath.EvalSymlinks it goes on through names that do not exist, and follows Windows's junctions.
func resolve(path string) (string, error) {
	if len(path) > maxPath {
		return "", fmt.Errorf("a path of %d bytes is longer than any system allows", len(path))
	}
	rest, err := absolute(path)
	if err != nil {
		return "", err
	}
	done := filepath.VolumeName(rest) + separator
	rest = rest[len(done)-1:]
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		if name == "" || name == "." {
			continue
		}
		next := filepath.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if volume := filepath.VolumeName(target); volume != "" {
			done, target = volume+separator, target[len(volume):]
		} else if isRooted(target) {
			done = filepath.VolumeName(done) + separator
		}
		rest = filepath.FromSlash(target) + separator + rest
	}
	return done, nil
}

// realPath is resolve in the spelling of the disk.
func realPath(path string) (string, error) {
	resolved, err := resolve(path)
	return spellAsOnDisk(resolved), err
}

// isRooted is filepath.IsAbs, but for Windows's paths that leave out only the drive.
func isRooted(path string) bool {
	return filepath.IsAbs(path) || path != "" && os.IsPathSeparator(path[0])
}

func isTop(dir string) bool { return filepath.Dir(dir) == dir }

func isWithin(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}
