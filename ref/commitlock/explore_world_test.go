//go:build !race

package commitlock

// This file is the simulated file system, kernel and clock: what each call does, and what can happen between calls.

const (
	contenders = 3
	// latecomer arrives when all the others have ended, and must get the lock.
	latecomer = contenders
	// absentee owns the records that are there at the start. It is a core peer that has crashed.
	absentee = latecomer + 1
)

// A setting bounds one exploration.
type setting struct {
	// kinds has one letter for each contender.
	kinds       string
	lock, claim inode
	// rounds is the number of attempts that each contender makes.
	rounds int
	budget
}

// A budget is how many more times each kind of trouble may occur.
type budget struct {
	// pauses each age the files past CLAIM_STALE or past STALE.
	pauses   int8
	crashes  int8
	failures int8
	// stalls each let a wait for the turn byte time out: its owner is stopped for more than five seconds.
	stalls int8
}

func (s *setting) extended(process int) bool {
	return process == latecomer || process < len(s.kinds) && kind(s.kinds[process]) == reference
}

type age uint8

const (
	young age = iota
	pastClaimStale
	pastStale
)

// An inode is the file at a path. The zero value is none.
type inode struct {
	class uint8
	token tokenID
	age   age
}

func (n inode) is(c class) bool { return class(n.class) == c }

// A race is a row of the table in the spec's section 12.
type race uint8

const (
	noRace race = iota
	overrun
	lateRename
	borrowedClaim
	lateDelete
	lateClear
	twoStepSteal
	lateStart
)

var raceNames = []string{
	"", "overrun", "late rename", "borrowed claim", "late delete", "late clear", "two-step steal", "late start",
}

type processState struct {
	local int32
	// gone means that the wrapper has exited or been killed. Its command can still be running.
	gone, running bool
	hasTicket     bool
	// turn is 1 plus the number of the turn byte that it has, or 0.
	turn  int8
	token tokenID
	// displaced says, for each of its attempts, how that record was taken from the lock's path.
	displaced [attemptLimit]race
	// startedLate is set if it began its command after a thief had stopped waiting for it.
	startedLate bool
	mustReport  bool
}

// A world is one state of an exploration.
type world struct {
	files     [2]inode
	turn      int8
	runner    tokenID
	processes [contenders + 1]processState
	budget
}

// fallible tells whether a call can be made to fail.
func (w *world) fallible(c call) bool {
	return c.op <= opMoveIfAbsent && (c.op != opInspect || !w.files[c.place].is(absent))
}

// fail makes a call fail. A write that fails takes its empty file away again, as osfile.Create does.
func (w *world) fail(c call) reply {
	w.failures--
	if c.op == opInspect {
		return reply{class: uint8(unreadable)}
	}
	if c.op == opWrite && w.files[c.place].token == c.token {
		w.files[c.place] = inode{}
	}
	return reply{outcome: failed}
}

func when(condition bool) reply {
	if condition {
		return reply{outcome: yes}
	}
	return reply{outcome: no}
}

// perform carries out a call on a file or on the queue file, or about other processes. It returns false if the call
// blocks.
func (w *world) perform(actor int, c call, found *findings) (reply, bool) {
	self := &w.processes[actor]
	switch c.op {
	case opReadTurn:
		return reply{number: w.turn}, true
	case opWriteTurn:
		w.turn = c.number
	case opLockTurn:
		if w.turnIsTaken(c.number) {
			return when(false), true
		}
		self.turn = c.number + 1
	case opUnlockTurn:
		self.turn = 0
	case opAwaitTurn:
		return when(!w.turnIsTaken(w.turn)), !w.turnIsTaken(w.turn) || w.files[atLock].token != c.token
	case opReadRunner:
		return reply{token: w.runner}, true
	case opWriteRunner:
		w.runner = c.token
	case opProbeTicket:
		return when(w.processes[c.number].hasTicket), true
	case opUnlockTicket:
		self.hasTicket = false
	case opSurvivors:
		owner := w.processes[c.token.process()]
		return when(owner.running && owner.token == c.token), true
	case opStopSurvivors:
		w.endCommand(c.token.process())
	default:
		return w.performOnFile(actor, c, found), true
	}
	return reply{}, true
}

func (w *world) performOnFile(actor int, c call, found *findings) reply {
	target, lock := &w.files[c.place], &w.files[atLock]
	if c.op == opInspect {
		seen := reply{class: target.class, old: target.age == pastStale || target.age != young && c.place == atClaim}
		if target.is(recorded) {
			seen.token = target.token
		}
		return seen
	}
	switch c.op {
	case opCreate:
		if !target.is(absent) {
			return when(false)
		}
		*target = inode{class: uint8(empty), token: c.token}
		return when(true)
	case opWrite:
		// The handle follows the file through a rename.
		for i := range w.files {
			if w.files[i].token == c.token {
				w.files[i] = inode{class: uint8(recorded), token: c.token}
			}
		}
		return when(true)
	}
	if target.is(absent) || c.op == opMoveIfAbsent && !lock.is(absent) || c.token != 0 && target.token != c.token {
		return when(false)
	}
	if target.is(foreign) || c.op == opRename && lock.is(foreign) {
		found.violation = "a foreign file was harmed"
	}
	switch c.op {
	case opTouch:
		target.age = young
		return when(true)
	case opRename, opMoveIfAbsent:
		if target.token.process() == actor {
			w.displaceLock(lateRename)
		} else {
			w.displaceLock(borrowedClaim)
		}
		*lock = *target
	case opDeleteToSteal:
		w.displaceLock(twoStepSteal)
	case opClearClaim:
		if target.age == young {
			found.race = lateClear
		}
	case opRemove:
		if c.place == atLock && lock.token.process() != actor {
			w.displaceLock(lateDelete)
		}
	}
	*target = inode{}
	return when(true)
}

// displaceLock notes that the lock's record is being taken away. If it is stale, that is no more than an overrun.
func (w *world) displaceLock(by race) {
	lock := w.files[atLock]
	if lock.token == 0 || lock.token.process() == absentee {
		return
	}
	if lock.age == pastStale {
		by = overrun
	}
	if victim := &w.processes[lock.token.process()]; !victim.gone || victim.running {
		victim.displaced[lock.token.attempt()] = by
	}
}

func (w *world) turnIsTaken(number int8) bool {
	for _, p := range w.processes {
		if p.turn == number+1 {
			return true
		}
	}
	return false
}

func (w *world) endCommand(process int) {
	p := &w.processes[process]
	if p.running = false; p.gone {
		*p = processState{gone: true}
	}
}

// killWrapper leaves a running command behind, with the beacon that it has inherited.
func (w *world) killWrapper(process int) {
	p := &w.processes[process]
	p.local, p.gone, p.turn = 0, true, 0
	if !p.running {
		w.endCommand(process)
	}
}

// pause lets time pass, and tells whether that made a difference to any file.
func (w *world) pause(until age) (changed bool) {
	for i := range w.files {
		if n := &w.files[i]; !n.is(absent) && n.age < until && (until == pastStale || place(i) == atClaim) {
			n.age, changed = until, true
		}
	}
	return changed
}
