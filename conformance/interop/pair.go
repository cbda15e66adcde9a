package interop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const exitTimedOut = 97

// pairCheck is one thing that two implementations must agree on. The model then judges who ran when, and every exit
// code of a holder.
type pairCheck struct {
	name, requirements string
	play               func(s *stage, first, second *adapter.Impl) error
}

var pairChecks = []pairCheck{
	{"blocks", "PATH-1 ACQ-3 STALE-1 CLI-7", blocks},
	{"steals", "STALE-1 STEAL-1 STEAL-8 REL-2 CLI-8", steals},
	{"respects-claim", "PATH-3 STEAL-2 STEAL-4", respectsClaim},
	{"clears-claim", "PATH-3 STEAL-3", clearsClaim},
}

// abandoned is the record of a holder that is long gone.
const abandoned = "tok.1.abandoned.1.1\npid=1 host=elsewhere\n"

func (s *stage) startAs(role string, impl *adapter.Impl, settings ...string) (*actor, error) {
	name := fmt.Sprintf("%s (%s)", impl.Name, role)
	return s.start(impl, name, name, settings...)
}

// hold has an implementation take the lock, and returns the record that it wrote.
func (s *stage) hold(role string, impl *adapter.Impl, requirements, lock string) (*actor, string, error) {
	a, err := s.startAs(role, impl)
	if err == nil {
		err = a.mustEnter(requirements, lock)
	}
	if err != nil {
		return nil, "", err
	}
	record, err := a.record()
	return a, record, err
}

// record returns what a holder wrote.
func (a *actor) record() (string, error) {
	record := sandbox.Read(a.stage.lock)
	if !strings.HasPrefix(record, "tok.") {
		return "", violation("PATH-1 ACQ-1 REC-1", fmt.Sprintf("while the command of %s runs, .git/commit.lock holds its record", a.Name),
			"it is %s", sandbox.Describe(a.stage.lock))
	}
	return record, nil
}

// keptOut has an implementation wait for a second at an obstacle that must keep it out.
func (s *stage) keptOut(impl *adapter.Impl, requirements, obstacle string) error {
	a, err := s.startAs("second", impl, "AGENT_LOCK_MAX_WAIT=1")
	if err != nil {
		return err
	}
	expected := fmt.Sprintf("%s waits for %s, and exits 97", a.Name, obstacle)
	if a.enters() {
		return violation(requirements, expected, "it ran its command")
	}
	if err := a.awaitExit("ACQ-5", expected); err != nil {
		return err
	}
	if a.Exit != exitTimedOut {
		return violation("CLI-7", expected, "it exited %d", a.Exit)
	}
	return nil
}

// intact checks that a file still holds a record.
func intact(path, record, requirements, expected string) error {
	if token(sandbox.Read(path)) != token(record) {
		return violation(requirements, expected, "it is now %s", sandbox.Describe(path))
	}
	return nil
}

func (s *stage) plantAbandonedLock() error {
	return errors.Join(os.WriteFile(s.lock, []byte(abandoned), 0o666), setAge(s.lock, abandoned, staleAge))
}

// steal has an implementation take a stale lock that holds the old record, and returns its own.
func (s *stage) steal(role string, impl *adapter.Impl, old, requirements, lock string) (*actor, string, error) {
	thief, record, err := s.hold(role, impl, requirements, lock)
	if err == nil && token(record) == token(old) {
		err = violation("STEAL-1 STEAL-10", thief.Name+" replaces the stale record with its own", "it ran its command and left the old one")
	}
	return thief, record, err
}

// alone is the least that a pair needs of each side.
func alone(s *stage, impl *adapter.Impl) error {
	a, err := s.startAs("alone", impl)
	if err != nil {
		return err
	}
	if err := a.mustEnter("CLI-1", "a free lock"); err != nil {
		return err
	}
	return a.finish()
}

func blocks(s *stage, first, second *adapter.Impl) error {
	holder, record, err := s.hold("first", first, "CLI-1", "a free lock")
	if err != nil {
		return err
	}
	if err := setAge(s.lock, record, freshAge); err != nil {
		return err
	}
	if err := s.keptOut(second, "ACQ-3 STALE-1", fmt.Sprintf("the lock of %s, which is %.0f s old", holder.Name, freshAge.Seconds())); err != nil {
		return err
	}
	if err := intact(s.lock, record, "ACQ-3", "a waiter that gave up leaves the lock of "+holder.Name); err != nil {
		return err
	}
	return holder.finish()
}

func steals(s *stage, first, second *adapter.Impl) error {
	hung, old, err := s.hold("first", first, "CLI-1", "a free lock")
	if err != nil {
		return err
	}
	stopExpiring := hung.expire(old)
	thief, record, err := s.steal("second", second, old, "STALE-1 STEAL-1", "the stale lock of "+hung.Name)
	if err := errors.Join(err, stopExpiring()); err != nil {
		return err
	}
	if info, err := os.Stat(s.lock); err == nil && time.Since(info.ModTime()) > freshAge {
		return violation("STEAL-8", "the lock that "+thief.Name+" stole is fresh", "it is %.0f s old", time.Since(info.ModTime()).Seconds())
	}
	if err := hung.finishRobbed(); err != nil {
		return err
	}
	if err := intact(s.lock, record, "REL-2", fmt.Sprintf("%s leaves the lock that %s took from it", hung.Name, thief.Name)); err != nil {
		return err
	}
	return thief.finish()
}

// leaveClaim gets a claim that an implementation really wrote, with its owner alive. A claim lasts only a moment, but
// it becomes the lock. So the implementation steals, is suspended, and has its rename undone: it is then a claimant
// that paused before the last step.
func (s *stage) leaveClaim(impl *adapter.Impl) (*actor, string, error) {
	if err := s.plantAbandonedLock(); err != nil {
		return nil, "", err
	}
	claimant, claim, err := s.steal("first", impl, abandoned, "STALE-1 STEAL-1", "an abandoned stale lock")
	if err != nil {
		return nil, "", err
	}
	if err := claimant.wrapper.Suspend(); err != nil {
		return nil, "", err
	}
	claimant.Entered = 0 // With the rename undone, it never held the lock.
	// A Root can rename a file that its owner has open on Windows.
	root, err := os.OpenRoot(s.gitDir)
	if err != nil {
		return nil, "", err
	}
	defer root.Close()
	if err := root.Rename(lockName, filepath.Base(s.claim)); err != nil {
		return nil, "", err
	}
	return claimant, claim, s.plantAbandonedLock()
}

func respectsClaim(s *stage, first, second *adapter.Impl) error {
	claimant, claim, err := s.leaveClaim(first)
	if err != nil {
		return err
	}
	obstacle := "the young claim of " + claimant.Name
	if err := s.keptOut(second, "PATH-3 STEAL-2 STEAL-4", obstacle); err != nil {
		return err
	}
	if err := intact(s.claim, claim, "STEAL-4", "a waiter that gave up leaves "+obstacle); err != nil {
		return err
	}
	if err := intact(s.lock, abandoned, "STEAL-2", "the stale lock stays while there is "+obstacle); err != nil {
		return err
	}
	claimant.close()
	return errors.Join(os.Remove(s.claim), os.Remove(s.lock))
}

func clearsClaim(s *stage, first, second *adapter.Impl) error {
	claimant, claim, err := s.leaveClaim(first)
	if err != nil {
		return err
	}
	claimant.close()
	if err := setAge(s.claim, claim, staleAge); err != nil {
		return err
	}
	thief, record, err := s.steal("second", second, abandoned, "PATH-3 STEAL-3", "a stale lock, after clearing the stale claim of "+claimant.Name+",")
	if err != nil {
		return err
	}
	if sandbox.Exists(s.claim) || token(record) == token(claim) {
		return violation("PATH-3 STEAL-3", fmt.Sprintf("%s deletes the stale claim of %s and steals with its own", thief.Name, claimant.Name),
			"the claim is %s, and the lock holds %q", sandbox.Describe(s.claim), record)
	}
	return thief.finish()
}
