package dibs

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// List returns every lock that can be read, sorted by root with the corrupt ones first. The error names the others.
func (s *Store) List() ([]*Lock, error) {
	locks, err := s.readAll()
	slices.SortFunc(locks, func(a, b *Lock) int {
		return cmp.Or(strings.Compare(a.root(), b.root()), strings.Compare(a.Path, b.Path))
	})
	return locks, err
}

func (l *Lock) root() string {
	if l.Record == nil {
		return ""
	}
	return l.Record.Root
}

// scan lists, in no order, the paths of the lock files and the names of all else that is beside them.
func (s *Store) scan() (paths, others []string, err error) {
	dir, err := os.Open(s.Dir() + separator) // Only a directory opens so; a FIFO would block.
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	paths = make([]string, 0, len(names))
	for _, name := range names {
		if strings.HasSuffix(name, lockSuffix) {
			paths = append(paths, dir.Name()+name)
		} else {
			others = append(others, name)
		}
	}
	return paths, others, err
}

// readAll waits once for all the locks that may be unfinished, not for each.
func (s *Store) readAll() ([]*Lock, error) {
	paths, _, err := s.scan()
	if err != nil {
		return nil, err
	}
	locks, failures := make([]*Lock, len(paths)), make([]error, len(paths))
	inParallel(len(paths), func(share iter.Seq[int]) {
		for i := range share {
			locks[i], failures[i] = s.glance(paths[i])
		}
	})
	if slices.ContainsFunc(locks, (*Lock).mayBeUnfinished) {
		s.pause(patientTries * patientPause)
	}
	census := new(proc.Census)
	for i, lock := range locks {
		if lock != nil && lock.Record == nil {
			locks[i], failures[i] = s.glance(lock.Path)
		}
		if locks[i] != nil {
			locks[i].census = census
		}
	}
	return slices.DeleteFunc(locks, func(lock *Lock) bool { return lock == nil }), errors.Join(failures...)
}

// inParallel shares out the numbers below count among threads that each call work once. A few are not worth a thread,
// and more threads than cores would only wait for each other in the kernel.
func inParallel(count int, work func(share iter.Seq[int])) {
	const batch = 64
	var next atomic.Int64
	var helpers sync.WaitGroup
	share := func(yield func(int) bool) {
		for i := int(next.Add(1)) - 1; i < count && yield(i); {
			i = int(next.Add(1)) - 1
		}
	}
	for range min(count/batch, runtime.GOMAXPROCS(0)-1, runtime.NumCPU()-1) {
		helpers.Go(func() { work(share) })
	}
	work(share)
	helpers.Wait()
}
