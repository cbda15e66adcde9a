package instructions

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

// A file is an instruction file as it was read.
type file struct {
	userfile.File
	encoding encoding.Encoding
	text     text
	block    span
	linked   bool
}

func readFile(path string) (*file, error) {
	read, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	// A link comes with a clone and can lead anywhere, and in a script the block would be run.
	if name := filepath.Base(read.Path); !strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".md") && name != ".cursorrules" {
		return nil, fmt.Errorf("it is a link to %s, which is not a Markdown file", read.Path)
	}
	f := &file{File: read, encoding: encoding.Nop, linked: userfile.IsLink(path)}
	// Windows PowerShell's > writes UTF-16.
	if strings.HasPrefix(f.Content, "\xff\xfe") {
		f.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if strings.HasPrefix(f.Content, "\xfe\xff") {
		f.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	content, _ := f.encoding.NewDecoder().String(f.Content)
	if f.text = parseText(content); strings.Contains(content, "\x00") || f.encode(f.text) != f.Content {
		return nil, errors.New("it is not text; save it as UTF-8")
	}
	f.block, err = f.text.findBlock()
	return f, err
}

func (f *file) encode(t text) string {
	raw, _ := f.encoding.NewEncoder().String(t.String())
	return raw
}

func (f *file) isSame(other *file) bool { return f.Same(other.File) }
