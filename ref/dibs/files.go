package dibs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// The original dibs creates its lock and then fills it, so a new file that is no record is read again.
const (
	patientTries = 10
	patientPause = 15 * time.Millisecond
	// patientAge is the age at which a file is no longer new, even by FAT's coarse times.
	patientAge = 3 * time.Second
)

// errChanged reports that a lock was no longer as it had been judged, and was left alone.
var errChanged = errors.New("the lock has changed")

// A snapshot tells one state of a lock file from another, since no two records have the same nonce.
type snapshot struct {
	content  []byte
	modified time.Time
}

// takeSnapshot reads through a symbolic link, and takes one that leads nowhere for an empty file.
func takeSnapshot(path string) (snapshot, error) {
	if found, err := quickSnapshot(path); err == nil || errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	file, info, err := osfile.Open(path, os.O_RDONLY)
	if _, irregular := errors.AsType[*osfile.NotRegularError](err); irregular {
		if link, _ := os.Lstat(path); link != nil && link.Mode()&fs.ModeSymlink != 0 {
			target, linkErr := resolve(path)
			if linkErr == nil {
				file, info, err = osfile.Open(target, os.O_RDONLY)
			}
			if linkErr != nil || osfile.IsAbsent(err) {
				return snapshot{modified: link.ModTime()}, nil
			}
		}
	}
	if err != nil {
		return snapshot{}, err
	}
	defer file.Close()
	content, err := osfile.ReadAt(file, 0, min(info.Size(), maxRecord+1))
	return snapshot{content: content, modified: info.ModTime()}, err
}

// isAt tells whether the file at path is in this state.
func (s snapshot) isAt(path string) bool {
	now, err := takeSnapshot(path)
	return err == nil && now.modified.Equal(s.modified) && bytes.Equal(now.content, s.content)
}

func persistentSnapshot(path string) (found snapshot, err error) {
	err = osfile.Persist(func() (err error) {
		found, err = takeSnapshot(path)
		return err
	})
	return found, err
}

func (s *Store) lockOf(path string, found snapshot, census *proc.Census) *Lock {
	record := parseRecord(found.content)
	return &Lock{Path: path, Record: record, SameHost: record != nil && record.Hostname == s.hostname, snapshot: found, census: census}
}

// glance reads a lock once. It returns nil if there is none.
func (s *Store) glance(path string) (*Lock, error) {
	found, err := persistentSnapshot(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the lock: %w", err)
	}
	return s.lockOf(path, found, new(proc.Census)), nil
}

// read is glance with patience.
func (s *Store) read(path string) (*Lock, error) {
	lock, err := s.glance(path)
	for tries := 0; lock.mayBeUnfinished() && tries < patientTries; tries++ {
		s.pause(patientPause)
		lock, err = s.glance(path)
	}
	return lock, err
}

func (l *Lock) mayBeUnfinished() bool {
	return l != nil && l.Record == nil && time.Since(l.modified) < patientAge
}

// publish creates the lock whole. It returns errChanged if there is one.
func publish(path string, record *Record) error {
	draft := osfile.Sibling(path)
	err := osfile.Create(draft, string(record.raw))
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			err = osfile.Create(draft, string(record.raw))
		}
	}
	if err != nil {
		return err
	}
	defer osfile.Remove(draft) //nolint:errcheck // A draft that stays is in nobody's way.
	if err = install(draft, path, record.raw); errors.Is(err, fs.ErrExist) {
		return errChanged
	}
	return err
}

// install gives a file with this content the name of a lock, unless that is taken.
func install(file, path string, content []byte) error {
	if err := os.Link(file, path); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Some file systems have no hard links.
	return osfile.Persist(func() error { return osfile.Create(path, string(content)) })
}

// replace puts the record in the lock's place without ever leaving it free. It needs the guard.
func (l *Lock) replace(record *Record) error {
	draft := osfile.Sibling(l.Path)
	if err := osfile.Create(draft, string(record.raw)); err != nil {
		return err
	}
	defer osfile.Remove(draft) //nolint:errcheck // A draft that stays is in nobody's way.
	if !l.isAt(l.Path) {
		return errChanged
	}
	return l.swapFor(draft)
}

// swapFor compares what it has displaced, because the original dibs takes no guard and can step in at any moment.
func (l *Lock) swapFor(draft string) error {
	switch err := exchange(draft, l.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return errChanged
	case err != nil:
		// Not every system, or file system, can exchange.
		return osfile.Rename(draft, l.Path)
	case l.isAt(draft):
		return nil
	}
	if err := exchange(draft, l.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errChanged
}

// remove deletes the lock. It needs the guard.
func (l *Lock) remove() error {
	if !l.isAt(l.Path) {
		return errChanged
	}
	return l.takeAway()
}

// takeAway, like swapFor, compares what it has displaced.
func (l *Lock) takeAway() error {
	aside := osfile.Sibling(l.Path)
	if err := osfile.Rename(l.Path, aside); errors.Is(err, fs.ErrNotExist) {
		return errChanged
	} else if err != nil {
		return err
	}
	return l.discard(aside)
}

// discard deletes what was moved from the lock's place, or puts it back if it is not the lock.
func (l *Lock) discard(aside string) error {
	defer osfile.Remove(aside) //nolint:errcheck // The lock is gone either way.
	if l.isAt(aside) {
		return nil
	}
	other, _ := persistentSnapshot(aside) // A link does without the content.
	if err := install(aside, l.Path, other.content); err != nil {
		return fmt.Errorf("the lock changed hands as it was released, and cannot be put back: %w", err)
	}
	return errChanged
}
