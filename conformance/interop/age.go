package interop

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Ages on either side of the default STALE of 300 seconds. A fresh lock stays so for longer than MaxTimeout.
const (
	freshAge = 200 * time.Second
	staleAge = 400 * time.Second
)

// token is line 1 of a record. A holder may add other lines.
func token(record string) string {
	first, _, _ := strings.Cut(record, "\n")
	return first
}

// setAge sets the mtime of the file at path, if that still has the record's token. It reads and sets through one handle,
// so it cannot age a successor's lock. Opening through a Root shares delete on Windows.
func setAge(path, record string, age time.Duration) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(filepath.Base(path), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	found := make([]byte, len(token(record))+1)
	n, err := file.ReadAt(found, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if token(string(found[:n])) != token(record) {
		return nil
	}
	return setModTime(file, time.Now().Add(-age))
}
