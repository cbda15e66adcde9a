package dibs

import "time"

// Status is what Check found.
type Status struct {
	// State is Free, Held, Corrupt or Excluded.
	State State
	// Lock is nil if the place is free or excluded. It may be that of a former root.
	Lock *Lock
}

// Check finds the lock that matters to who at a place: another's that is not stale, on the root or a former root, or
// else the root's own. maxAge is as for Lock.Judge. It changes nothing.
func (s *Store) Check(place Place, who Holder, maxAge time.Duration) (Status, error) {
	if excluded, err := s.isExcluded(place); excluded || err != nil {
		return Status{State: Excluded}, err
	}
	lock, err := s.read(s.LockPath(place.Root))
	if err != nil {
		return Status{}, err
	}
	if lock == nil || lock.IsOwn(who) || lock.Judge(maxAge).IsStale() {
		former, err := s.formerLocks(place, maxAge)
		if err != nil {
			return Status{}, err
		}
		for _, other := range former {
			if lock == nil || lock.IsOwn(who) && !other.IsOwn(who) || lock.Judge(maxAge).IsStale() {
				lock = other
			}
		}
	}
	switch {
	case lock == nil:
		return Status{State: Free}, nil
	case lock.Record == nil:
		return Status{State: Corrupt, Lock: lock}, nil
	}
	return Status{State: Held, Lock: lock}, nil
}

// formerLocks returns the locks on the place's other roots that are not stale.
func (s *Store) formerLocks(place Place, maxAge time.Duration) ([]*Lock, error) {
	var locks []*Lock
	for _, root := range place.others {
		lock, err := s.read(s.LockPath(root))
		if err != nil {
			return nil, err
		}
		if lock != nil && !lock.Judge(maxAge).IsStale() {
			locks = append(locks, lock)
		}
	}
	return locks, nil
}
