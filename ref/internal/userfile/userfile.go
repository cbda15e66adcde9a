// Package userfile edits files that belong to the user, such as an agent's settings. An edit keeps the file's mode, its
// owner and the links to it.
package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// SizeLimit is the size of the largest file that is read.
const SizeLimit = 16 << 20

const linkLimit = 40

// A File is a file as it was read, or a place for one.
type File struct {
	// Path is not a symbolic link, and Info is nil if nothing is there.
	Path    string
	Info    fs.FileInfo
	Content string
}

// Read reads the file that a path leads to. Neither it nor its directory need exist.
func Read(path string) (File, error) {
	path, err := followLinks(path)
	if err != nil {
		return File{}, err
	}
	opened, info, err := osfile.Open(path, os.O_RDONLY)
	if osfile.IsAbsent(err) {
		return File{Path: path}, nil
	} else if err != nil {
		return File{}, err
	}
	defer opened.Close()
	if info.Size() > SizeLimit {
		return File{}, errors.New("it is larger than 16 MiB")
	}
	content, err := osfile.ReadAt(opened, 0, info.Size())
	return File{path, info, string(content)}, err
}

// followLinks allows for a link to a file that does not exist yet.
func followLinks(path string) (string, error) {
	for range linkLimit {
		dir, name := filepath.Split(path)
		target, err := os.Readlink(path)
		if err != nil {
			if dir, err = filepath.EvalSymlinks(dir); osfile.IsAbsent(err) {
				return path, nil
			}
			return filepath.Join(dir, name), err
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + target
		}
	}
	return "", errors.New("its links form a loop")
}

// IsLink tells whether the last name of a path is a symbolic link.
func IsLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// Same tells whether two are one file.
func (f File) Same(other File) bool { return f.Path == other.Path || os.SameFile(f.Info, other.Info) }

// Write creates the file or edits it in place, unless somebody has changed it since it was read. What comes before the
// first difference is not written.
func (f File) Write(content string) error {
	if f.Info == nil {
		return osfile.Create(f.Path, content)
	}
	opened, _, err := osfile.Open(f.Path, os.O_RDWR)
	if err != nil {
		return err
	}
	now, err := osfile.ReadAt(opened, 0, int64(len(f.Content))+1)
	if err == nil && string(now) != f.Content {
		err = fmt.Errorf("another program is changing %s; try again", f.Path)
	}
	if err == nil {
		same := 0
		for same < min(len(content), len(f.Content)) && content[same] == f.Content[same] {
			same++
		}
		if err = replaceTail(opened, same, content); err != nil {
			// A full disk still has room for what was there.
			_ = replaceTail(opened, same, f.Content)
		}
	}
	return errors.Join(err, opened.Close())
}

func replaceTail(file *os.File, offset int, content string) error {
	if _, err := file.WriteAt([]byte(content[offset:]), int64(offset)); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}
