package osfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// MakeShared makes each directory that does not exist with its parent's permissions, which in a shared repository let the
// other users in.
func MakeShared(dirs ...string) error {
	for _, dir := range dirs {
		if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		// filepath.Dir would take "link/.." for nothing.
		parent, _ := filepath.Split(dir)
		if model, err := os.Stat(parent + "."); err == nil {
			_ = os.Chmod(dir, model.Mode())
		}
	}
	return nil
}
