package guard

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // The wire format names a marker by it.
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// cardName is a record in the common git dir, for those who cannot see the holder's temporary directory.
const cardName = "gcl-guard.json"

// A repository is what one guard covers: the worktrees of a git repository, or a directory that is in none.
type repository struct {
	// top is the root of the checkout that was asked for, and common is empty outside git.
	top, common string
	// alias is the name by which a directory outside git was asked for, since flock-guard does not resolve links.
	alias string
}

// locate accepts a directory that the install has yet to make.
func locate(ctx context.Context, dir string, warn func(string)) (repository, error) {
	if !filepath.IsAbs(dir) {
		// Not filepath.Abs, because ".." after a symlink is not a textual matter.
		cwd, err := os.Getwd()
		if err != nil {
			return repository{}, fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		dir = cwd + string(filepath.Separator) + dir
	}
	resolved, err := osfile.RealPath(dir)
	for dir = filepath.Clean(dir); err != nil; resolved, err = osfile.RealPath(dir) {
		if dir == filepath.Dir(dir) {
			return repository{}, fmt.Errorf("%w: %w", ErrUnusable, err)
		}
		dir = filepath.Dir(dir)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		resolved, dir = filepath.Dir(resolved), filepath.Dir(dir)
	}
	found, err := gitdir.From(ctx, resolved)
	if err == nil {
		return repository{top: found.Top, common: gitdir.CommonDir(found.GitDir)}, nil
	} else if !errors.Is(err, gitdir.ErrNoCheckout) {
		warn(fmt.Sprintf("only %s is guarded, not its repository: %v", resolved, err))
	}
	return repository{top: resolved, alias: dir}, context.Cause(ctx)
}

// gatePath is not the git dir itself, which people pass to flock(1) for ends of their own.
func (r repository) gatePath() string { return cmp.Or(r.inCommon("refs"), r.top) }

// guestsPath is what those who have re-entered a hold lock, so that the hold outlasts them.
func (r repository) guestsPath() string { return r.inCommon("objects") }

func (r repository) cardPath() string { return r.inCommon(cardName) }

func (r repository) inCommon(name string) string {
	if r.common == "" {
		return ""
	}
	return filepath.Join(r.common, name)
}

// roots lists the worktrees, sorted.
func (r repository) roots() []string {
	roots := []string{r.top, cmp.Or(r.alias, r.top)}
	if filepath.Base(r.common) == ".git" {
		roots = append(roots, filepath.Dir(r.common))
	}
	for _, top := range gitdir.Linked(r.common) {
		if top == "" {
			continue
		}
		// A sandbox may hide a worktree in which others work.
		resolved, _ := osfile.RealPath(top)
		roots = append(roots, cmp.Or(resolved, top))
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// markers lists every directory that a flock-guard hook in this repository may take, in the order in which we do.
func (r repository) markers() []marker {
	var markers []marker
	places := temporaryDirs()
	for _, root := range r.roots() {
		for i, place := range places {
			markers = append(markers, marker{path: markerPath(place, root), spare: i > 0})
		}
	}
	return markers
}

func markerPath(place, root string) string {
	return filepath.Join(place, "soleri-guard-"+digest(filepath.ToSlash(root))[:8]+".lock")
}

// digest returns the first 20 hex digits of a SHA-1.
func digest(text string) string {
	sum := sha1.Sum([]byte(text)) //nolint:gosec // See the import.
	return hex.EncodeToString(sum[:10])
}

// temporaryDirs returns ours, and then that of agents which have none set.
func temporaryDirs() []string {
	shared := "/tmp"
	if runtime.GOOS == "windows" {
		shared = os.TempDir()
	}
	own, _ := filepath.Abs(cmp.Or(os.Getenv("TMPDIR"), os.Getenv("TEMP"), shared))
	if own == shared || osfile.SameFile(own, shared) {
		return []string{own}
	}
	return []string{own, shared}
}

// gateHolder returns the record of whoever has the gate, or a blank. Killed holders leave theirs, so the latest counts.
func (r repository) gateHolder(gate string) (latest record) {
	consider := func(found record) {
		if found.Gate == gate && (latest.Gate == "" || found.Own.Since > latest.Own.Since) {
			latest = found
		}
	}
	consider(r.readCard())
	// Every holder has the markers of every root.
	for _, place := range temporaryDirs() {
		// Another user's word is not taken for which process to stop, or which hold to enter.
		if seen := (marker{path: markerPath(place, r.top)}).look(); seen.problem == nil {
			consider(seen.record)
		}
	}
	return latest
}

func (r repository) readCard() record {
	file, info, err := osfile.Open(r.cardPath(), os.O_RDONLY)
	if err != nil {
		return record{}
	}
	defer file.Close()
	data, _ := osfile.ReadAt(file, 0, min(info.Size(), recordLimit+1))
	card, _ := parseRecord(data)
	return card
}
