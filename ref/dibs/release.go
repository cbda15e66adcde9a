package dibs

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// Release gives up who's lock on a directory, which may have been deleted or been put inside a repository since. A
// nonce, unless it is nil, must be the record's.
func (s *Store) Release(ctx context.Context, dir string, who Holder, nonce *string) (Outcome, error) {
	roots, exists, err := rootsToRelease(dir)
	if err != nil {
		return Outcome{}, err
	}
	for range maxAttempts {
		outcome, err := s.releaseNearest(ctx, roots, who, nonce)
		if err == nil && outcome.State == NotHeld && !exists {
			return Outcome{}, missingDirError(dir)
		}
		if !errors.Is(err, errChanged) {
			return outcome, err
		}
	}
	return Outcome{}, errChanged
}

// rootsToRelease puts the present root last. Of a path that is gone it gives only the parts that are gone, so that a
// mistyped name does not release the repository around it.
func rootsToRelease(dir string) (roots []string, exists bool, err error) {
	if _, err := os.Stat(dir); !osfile.IsAbsent(err) {
		place, err := LocateDir(dir)
		return append(place.others, place.Root), true, err
	}
	place, err := Locate(dir)
	for root := place.Path; err == nil && !osfile.IsDir(root) && !isTop(root); root = filepath.Dir(root) {
		roots = append(roots, root)
	}
	return roots, false, err
}

func (s *Store) releaseNearest(ctx context.Context, roots []string, who Holder, nonce *string) (Outcome, error) {
	outcome := Outcome{State: NotHeld}
	for i, root := range roots {
		path := s.LockPath(root)
		lock, err := s.read(path)
		switch {
		case err != nil:
			return Outcome{}, err
		case lock == nil || lock.Record == nil:
			if outcome.State == NotHeld {
				outcome.Path = path
			}
		case lock.isKeptBy(who) && (nonce == nil || *nonce == lock.Record.Nonce):
			return Outcome{State: Released, Path: path, Holder: lock.Record}, s.guarded(ctx, lock.remove)
		case i == len(roots)-1 || !lock.Life().IsStale():
			outcome = Outcome{State: HeldByOther, Path: path, Holder: lock.Record}
		}
	}
	return outcome, nil
}
