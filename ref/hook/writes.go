package hook

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gcl-lock/gcl/ref/hook/shell"
)

// writes applies the rules that DIBS_OCCUPANCY=off lifts.
func (v *visit) writes(ctx context.Context, effects shell.Effects) string {
	if occupancyIsOff() {
		return ""
	}
	var reaches []reach
	anchors := anchors{}
	for _, write := range effects.Writes {
		if ctx.Err() != nil {
			v.warn(fmt.Errorf("not every path could be looked at in %v", patience))
			break
		}
		path := write.Path
		var mode fs.FileMode
		if info, err := os.Lstat(path); err == nil {
			mode = info.Mode()
		}
		if write.NoFollow && mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			path, mode = parentOf(path), 0
		} else if mode.IsRegular() && v.isOpen(v.survey(ctx, cmp.Or(anchors.above(path), path))) {
			// Files and new names share the lock of their directory, so thousands of them cost one look at it.
			continue
		}
		// The path itself may be excluded where its directory is not.
		s := v.survey(ctx, path)
		if reason := v.admit(s); reason != "" {
			if write.Relative && v.dependsOnGuessedDir(effects) {
				reason += workdirHint
			}
			return reason
		}
		if write.Pattern != "" || write.Removes && mode&(fs.ModeDir|fs.ModeSymlink) != 0 {
			reaches = append(reaches, reach{s.Path, write.Pattern})
		}
	}
	return v.heldBelow(ctx, reaches)
}

// climbLimit is the longest path that has an anchor. The cost of finding one grows with the square of the length.
const climbLimit = 4096

// anchors remembers the nearest name that exists at or above each directory.
type anchors map[string]string

// above returns the anchor of a path's directory. There is none past a "..", after which missing names may exist again.
func (a anchors) above(path string) string {
	dir := parentOf(path)
	if dir == path || len(path) > climbLimit || filepath.Base(path) == ".." {
		return ""
	}
	if _, known := a[dir]; !known {
		if _, err := os.Lstat(dir); err == nil {
			a[dir] = dir
		} else {
			a[dir] = a.above(dir)
		}
	}
	return a[dir]
}

// parentOf differs from filepath.Dir in leaving "link/.." for the link to decide.
func parentOf(path string) string {
	dir, _ := filepath.Split(path)
	if len(dir) > len(filepath.VolumeName(dir))+1 {
		return dir[:len(dir)-1]
	}
	return dir
}
