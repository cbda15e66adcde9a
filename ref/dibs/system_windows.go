package dibs

import (
	"errors"
	"path/filepath"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// readsMayStall is true because a file that may not be read is tried again for a while.
const readsMayStall = true

// absolute drops "link/.." as text, as Windows itself does.
func absolute(path string) (string, error) { return filepath.Abs(path) }

func quickSnapshot(string) (snapshot, error) { return snapshot{}, errors.ErrUnsupported }

func exchange(string, string) error { return errors.ErrUnsupported }

// spellAsOnDisk corrects the letter case of a path, and undoes short names and substituted drives.
func spellAsOnDisk(path string) string {
	if spelled, err := osfile.RealPath(path); err == nil {
		return spelled
	}
	return path
}
