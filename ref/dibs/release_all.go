package dibs

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// ReleaseAll gives up every lock of this host that is who's by process, by session, or by owner with agent. It returns
// those, even if it fails on some. It passes over files that it cannot read, which it cannot know to be who's.
func (s *Store) ReleaseAll(ctx context.Context, who Holder) ([]*Lock, error) {
	paths, others, err := s.scan()
	if err != nil {
		return nil, err
	}
	// A caller that holds nothing does not wait for the guard.
	if paths = s.skipToOwn(paths, who); len(paths) == 0 {
		return nil, nil
	}
	released, failures := make([]*Lock, len(paths)), make([]error, len(paths))
	err = s.guarded(ctx, func() error {
		clearBins(s.Dir(), others)
		inParallel(len(paths), func(share iter.Seq[int]) {
			own := s.ownedBy(who)
			bin := openBin(s.Dir())
			defer bin.close()
			for i := range share {
				if lock, err := bin.take(paths[i], own); err == nil {
					released[i] = lock
				} else if !errors.Is(err, errChanged) {
					failures[i] = err
				}
			}
		})
		return errors.Join(failures...)
	})
	return slices.DeleteFunc(released, func(lock *Lock) bool { return lock == nil }), err
}

// skipToOwn reads locks until it finds one of who's, and returns the paths that it has not ruled out. Where a read
// may stall it reads them all, so that others' files cannot keep the guard busy.
func (s *Store) skipToOwn(paths []string, who Holder) []string {
	var found atomic.Bool
	inParallel(len(paths), func(share iter.Seq[int]) {
		own := s.ownedBy(who)
		for i := range share {
			if found.Load() {
				return
			}
			if own.read(paths[i]) == nil {
				paths[i] = ""
			} else if !readsMayStall {
				found.Store(true)
			}
		}
	})
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// A selector returns the lock that a file holds, or nil if that is not wanted.
type selector func(path string, found snapshot) *Lock

// ownedBy selects who's locks on this host, for one thread.
func (s *Store) ownedBy(who Holder) selector {
	census := new(proc.Census)
	return func(path string, found snapshot) *Lock {
		if !who.mayBeNamedIn(found.content) {
			return nil
		}
		if lock := s.lockOf(path, found, census); lock.SameHost && lock.IsOwn(who) {
			return lock
		}
		return nil
	}
}

func (wanted selector) read(path string) *Lock {
	found, err := persistentSnapshot(path)
	if err != nil {
		return nil
	}
	return wanted(path, found)
}

// take deletes the lock if it is wanted, and returns it. It needs the guard.
func (wanted selector) take(path string) (*Lock, error) {
	lock := wanted.read(path)
	if lock == nil {
		return nil, nil
	}
	return lock, lock.takeAway()
}

// mayBeNamedIn spares parsing the records of others. An escape could spell a name in any way.
func (h Holder) mayBeNamedIn(content []byte) bool {
	has := func(name string) bool { return name != "" && bytes.Contains(content, []byte(name)) }
	return has(`\`) || has(h.Session) || has(h.Owner) || h.PID != 0 && has(strconv.Itoa(h.PID))
}
