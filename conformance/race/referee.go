package race

import (
	"fmt"
	"slices"

	"github.com/gcl-lock/gcl/conformance/history"
	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/report"
)

// The referee knows what each of an actor's looks could see. When a call does harm, that tells a race from a fault: an
// actor that made every check, and was then paused, is in a window of the protocol. Any other broke the rule whose
// check it lacks.

// cause is how a lock came to be taken from its owner: one of these, or the id of a broken rule.
type cause string

const (
	overrun       cause = "overrun"
	lateRename    cause = "late-rename"
	borrowedClaim cause = "borrowed-claim"
	lateDelete    cause = "late-delete"
	// outsider is any change that no steered call made, such as a foreign file's arrival.
	outsider cause = ""
)

// windows are the races of the spec that give two holders although the displaced one was within its lease.
var windows = []cause{lateRename, borrowedClaim, lateDelete}

// finding is a broken rule, or a window that was hit.
type finding struct {
	Cause  cause
	Actual string
}

func (f finding) inWindow() bool { return slices.Contains(windows, f.Cause) }

// witness is what an actor has done and seen.
type witness struct {
	// created is set once it has made a file, and refused once the runner has failed a call of it.
	created, refused bool
	// readBack is the rule that binds it to read the lock back, after its last create or rename.
	readBack cause
	// confirmed says that it has read its own lock since, and verified that it has after its command ended.
	confirmed, verified bool
	// readOwnLock and sawEmptyLock are about its last look.
	readOwnLock, sawEmptyLock bool
	// sawClaim says that it has seen a claim that is not foreign, and mayDeleteClaim one that is its own or stale.
	sawClaim, mayDeleteClaim bool
	// steal is nil unless it has created a claim since it last created the lock.
	steal *stealChecks

	displaced   bool
	displacedBy cause
}

// stealChecks are the steps of a steal that an actor has made, and that came out right.
type stealChecks struct{ lockStale, claimOwn, claimYoung, claimOld, touched, lockStillStale bool }

// missing returns the rule of the first step that the claimant had no ground to pass, if there is one.
func (c *stealChecks) missing() (rule cause, lack string) {
	switch {
	case c == nil:
		return "STEAL-2", "having created a claim"
	case !c.lockStale:
		return "STEAL-6", "having found the lock stale at step 2"
	case !c.claimOwn || !c.claimYoung:
		return "STEAL-7", "having found the claim its own and young at step 3"
	case !c.touched:
		return "STEAL-8", "having touched the claim"
	case !c.lockStillStale:
		return "STEAL-6", "having found the lock stale at step 5"
	}
	return "", ""
}

// blame records a finding, and tells it.
func (s *stage) blame(a *actor, why cause, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.tell(a, report.Harm, "%s", text)
	s.Findings = append(s.Findings, finding{why, a.name + " " + text})
}

// giveUp is blame for a finding after which the schedule cannot go on.
func (s *stage) giveUp(a *actor, rule cause, format string, args ...any) {
	s.blame(a, rule, format, args...)
	s.abandoned = true
}

// review judges a call that is about to be let through.
func (s *stage) review(a *actor, c call) {
	f := c.place.file
	switch c.Op {
	case intercept.Create, intercept.Clobber:
		if f == nil {
			s.creates(a, c)
		}
	case intercept.Fill:
		s.fills(a, c)
	case intercept.Read, intercept.Stat:
		s.looks(a, c)
	case intercept.Touch:
		if c.place == &s.claim && a.steal != nil {
			a.steal.touched, a.steal.lockStillStale = true, false
		}
	case intercept.Rename, intercept.Remove:
		switch {
		case f == nil && c.Op == intercept.Rename:
			s.tell(a, report.Ordinary, "finds no %s to rename", c.place.name)
		case f == nil:
		case c.place == &s.lock:
			s.deletesLock(a)
		case c.Op == intercept.Rename:
			s.renames(a)
		default:
			s.deletesClaim(a)
		}
	}
}

func (s *stage) creates(a *actor, c call) {
	s.tell(a, report.Ordinary, "creates the %s", c.place.name)
	a.created, a.confirmed, a.mayDeleteClaim = true, false, false
	if c.place == &s.lock {
		a.readBack, a.steal = "ACQ-2", nil
	} else {
		a.readBack, a.steal = "", &stealChecks{}
	}
}

func (s *stage) fills(a *actor, c call) {
	switch f := c.opened; {
	case f == nil || f.owner == a:
	case f.foreign:
		s.blame(a, "REC-10", "writes over a foreign file")
	default:
		s.blame(a, "ACQ-1", "writes over %s", f.as(c.place.name))
	}
}

func (s *stage) looks(a *actor, c call) {
	f := c.place.file
	readsOwn := c.Op == intercept.Read && f.belongsTo(a)
	if c.place == &s.claim {
		a.sawClaim = a.sawClaim || f != nil && !f.foreign
		a.mayDeleteClaim = a.mayDeleteClaim || readsOwn || f.staleTo(a) && !f.belongsTo(a)
		if checks := a.steal; checks != nil && f.belongsTo(a) && !checks.touched {
			checks.claimOwn = checks.claimOwn || readsOwn
			checks.claimYoung, checks.claimOld = checks.claimYoung || !f.aged(), f.aged()
		}
		return
	}
	a.sawEmptyLock = f.empty()
	if c.Op == intercept.Read {
		a.readOwnLock, a.confirmed = readsOwn, a.confirmed || readsOwn
		a.verified = a.verified || readsOwn && a.entered && !a.holding()
	}
	if a.steal != nil && f.staleTo(a) {
		a.steal.lockStale, a.steal.lockStillStale = a.steal.lockStale || !a.steal.touched, true
	}
}

func (s *stage) renames(a *actor) {
	lock, claim, checks := s.lock.file, s.claim.file, a.steal
	a.readBack, a.confirmed, a.mayDeleteClaim = "STEAL-10", false, false
	deed := fmt.Sprintf("renames %s over %s", claim.as("claim"), lock.as("lock"))
	rule, lack := checks.missing()
	why := overrun
	switch {
	case rule != "" && (checks == nil || checks.claimOld || !lock.staleTo(a) || claim.owner != a || rule == "STEAL-8" && claim.aged()):
		why = rule
		s.blame(a, rule, "%s, without %s", deed, lack)
	case lock == nil || lock.staleTo(a):
		s.tell(a, report.Ordinary, "%s", deed)
	case claim.owner == a:
		why = lateRename
		s.tell(a, report.Harm, "%s (late rename)", deed)
	default:
		why = borrowedClaim
		s.tell(a, report.Harm, "%s (borrowed claim)", deed)
	}
	if lock != nil {
		lock.doom = why
	}
}

func (s *stage) deletesLock(a *actor) {
	lock := s.lock.file
	deed := "deletes " + lock.as("lock")
	switch {
	case lock.owner == a:
		s.tell(a, report.Ordinary, "deletes its lock")
	case a.readOwnLock:
		lock.doom = lateDelete
		s.tell(a, report.Harm, "%s (late delete)", deed)
	default:
		if lock.doom = "STEAL-1"; lock.foreign {
			lock.doom = "REC-10"
		} else if a.entered {
			lock.doom = "REL-2"
		}
		s.blame(a, lock.doom, "%s, without having read its own token there", deed)
	}
}

func (s *stage) deletesClaim(a *actor) {
	claim := s.claim.file
	deed := "deletes " + claim.as("claim")
	// STEAL-13 lets a process that has just put a lock in place, or is releasing it, delete any claim.
	revokes := a.readBack != "" || a.entered
	switch {
	case claim.owner == a:
		s.tell(a, report.Ordinary, "deletes its claim")
	case claim.staleTo(a), revokes && (!claim.foreign || a.sawClaim):
		s.tell(a, report.Ordinary, "%s", deed)
	case a.mayDeleteClaim:
		s.tell(a, report.Harm, "%s (late clear)", deed)
	case claim.foreign:
		s.blame(a, "REC-10", "%s", deed)
	case a.steal != nil:
		s.blame(a, "STEAL-11", "%s, without having read its own token there", deed)
	default:
		s.blame(a, "STEAL-4", "%s, without having found it stale", deed)
	}
}

// lockChanged notes who has lost the lock, and who has it.
func (s *stage) lockChanged(was *file) {
	if was != nil && was.owner != nil && (was.owner != s.mover || was.doom != outsider) {
		was.owner.displaced, was.owner.displacedBy = true, was.doom
	}
	if now := s.lock.file; now != nil && now.owner != nil && !now.owner.entered {
		now.owner.displaced = false
	}
}

// entered judges the start of a command. That command is held still, so any other that is alive runs beside it.
func (s *stage) entered(a *actor) {
	a.paused = false
	if lock := s.lock.file; !lock.belongsTo(a) && !a.confirmed {
		rule := a.readBack
		if rule == "" {
			rule = "ACQ-3"
		}
		s.blame(a, rule, "starts its command, though there is %s and it has not read its own token back", lock.as("lock"))
		return
	}
	beside := s.where(func(other *actor) bool { return other != a && other.running() })
	if len(beside) == 0 {
		s.tell(a, report.Ordinary, "starts its command")
	}
	for _, other := range beside {
		why := other.displacedBy
		if a.displaced {
			why = a.displacedBy
		}
		deed := fmt.Sprintf("starts its command while %s's is running", other.name)
		switch {
		case slices.Contains(windows, why) && !s.fenced():
			s.blame(a, why, "%s", deed)
		case s.fenced():
			s.blame(a, "FENCE-3", "%s", deed)
		default:
			// The core allows an overrun, and a broken rule has been blamed already.
			s.tell(a, report.Ordinary, "%s", deed)
		}
	}
}

// fenced reports whether the last column of the spec's table of races applies.
func (s *stage) fenced() bool { return s.Impl.Claims("fence") && s.Rival.Claims("fence") }

// exited judges what a wrapper reports, and what it leaves.
func (s *stage) exited(a *actor, code int) {
	reportsLoss := code == history.ExitLost || code != 0 && (a.sawEmptyLock || a.refused)
	switch {
	case !a.entered && code == 0:
		s.blame(a, "CLI-1", "exits 0 without having run its command")
	case a.entered && a.displaced && !a.verified && !reportsLoss:
		s.blame(a, "CLI-8", "exits %d, though it had lost the lock before its release", code)
	case a.refused:
		s.tell(a, report.Ordinary, "exits %d", code)
	case !a.entered && (!a.displaced || code != history.ExitLost):
		s.blame(a, "ACQ-4", "stops waiting, and exits %d", code)
	case !a.displaced && code != 0, s.lock.file.belongsTo(a):
		s.blame(a, "REL-1", "exits %d and leaves %s, though nobody took the lock from it", code, s.lock.file.as("lock"))
	case s.claim.file.belongsTo(a):
		s.blame(a, "STEAL-11", "exits %d and leaves its claim", code)
	default:
		s.tell(a, report.Ordinary, "exits %d", code)
	}
}

// stuck blames an actor that nothing stands in the way of, and that gets nowhere.
func (s *stage) stuck(a *actor) {
	lock, claim := s.lock.file, s.claim.file
	for _, f := range []*file{lock, claim} {
		if f != nil && f.owner != nil && f.malformed() {
			s.giveUp(f.owner, "REC-1", "has left a file that does not start with a token, so nobody may ever remove it")
			return
		}
	}
	rule := cause("STEAL-1")
	switch {
	case a.entered:
		rule = "REL-4"
	case lock == nil:
		rule = "ACQ-4"
	case a.steal != nil && (lock.belongsTo(a) || claim.belongsTo(a)):
		rule = "STEAL-11"
	case lock.belongsTo(a):
		rule = "ACQ-2"
	case !lock.aged() || claim != nil && !claim.aged():
		rule = "BEACON-1"
	case claim != nil:
		rule = "STEAL-3"
	case lock.empty():
		rule = "STALE-2"
	}
	s.giveUp(a, rule, "gets nowhere in %d steps, with %s and %s", stuckSteps, lock.as("lock"), claim.as("claim"))
}
