package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

const (
	sizeLimit = 16 << 20
	linkLimit = 40
)

// A file is an instruction file as it was read.
type file struct {
	// path is not a symbolic link, and info is nil if nothing is there.
	path     string
	info     fs.FileInfo
	raw      string
	encoding encoding.Encoding
	text     text
	block    span
}

func readFile(path string) (*file, error) {
	path, err := followLinks(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, encoding: encoding.Nop}
	opened, info, err := osfile.Open(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	defer opened.Close()
	if info.Size() > sizeLimit {
		return nil, errors.New("it is larger than 16 MiB")
	}
	raw, err := osfile.ReadAt(opened, 0, info.Size())
	if err != nil {
		return nil, err
	}
	f.info, f.raw = info, string(raw)
	// Windows PowerShell's > writes UTF-16.
	if strings.HasPrefix(f.raw, "\xff\xfe") {
		f.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if strings.HasPrefix(f.raw, "\xfe\xff") {
		f.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	content, _ := f.encoding.NewDecoder().String(f.raw)
	if f.text = parseText(content); strings.Contains(content, "\x00") || f.encode(f.text) != f.raw {
		return nil, errors.New("it is not text; save it as UTF-8")
	}
	f.block, err = f.text.findBlock()
	return f, err
}

// followLinks allows for a link to a file that does not exist yet. A link comes with a clone and can lead anywhere, and
// in a script the block would be run, so only Markdown is edited.
func followLinks(path string) (string, error) {
	for range linkLimit {
		dir, name := filepath.Split(path)
		target, err := os.Readlink(path)
		if err != nil {
			if !strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".md") && name != ".cursorrules" {
				return "", fmt.Errorf("it is a link to %s, which is not a Markdown file", path)
			}
			dir, err = filepath.EvalSymlinks(dir)
			return filepath.Join(dir, name), err
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + target
		}
	}
	return "", errors.New("its links form a loop")
}

func (f *file) encode(t text) string {
	raw, _ := f.encoding.NewEncoder().String(t.String())
	return raw
}

func (f *file) isSame(other *file) bool {
	return f.path == other.path || os.SameFile(f.info, other.info)
}

// write edits the file in place, which keeps its mode, owner and hard links. The text before the block is not written.
func (f *file) write(raw string) error {
	if f.info == nil {
		return osfile.Create(f.path, raw)
	}
	opened, _, err := osfile.Open(f.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	same := 0
	for same < min(len(raw), len(f.raw)) && raw[same] == f.raw[same] {
		same++
	}
	replaceTail := func(content string) error {
		if _, err := opened.WriteAt([]byte(content[same:]), int64(same)); err != nil {
			return err
		}
		return opened.Truncate(int64(len(content)))
	}
	if err = replaceTail(raw); err != nil {
		// A full disk still has room for what was there.
		_ = replaceTail(f.raw)
	}
	return errors.Join(err, opened.Close())
}
