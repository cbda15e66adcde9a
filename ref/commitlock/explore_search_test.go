//go:build !race

package commitlock

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"strings"
)

// findings is what one step showed.
type findings struct {
	// violation breaks a guarantee. race is one that the spec admits to.
	violation string
	race      race
}

// A search visits every world that a setting can lead to, depth first.
type search struct {
	setting  *setting
	automata [contenders + 1]*automaton
	seed     maphash.Seed
	// visited has hashes. With 25 million worlds, the chance that one is missed for another's sake is 1 in 60,000.
	visited map[uint64]struct{}
	path    []step

	// races has a schedule for each race that occurred, and violation the first broken guarantee with its schedule.
	races     map[race]string
	violation string
}

type step struct {
	process int
	call    call
	reply   reply
	// event is set for a step that is not a call.
	event string
}

// recoveryRounds is enough to clear a claim, steal, and have one attempt to spare.
const recoveryRounds = 3

func explore(setting setting) *search {
	s := &search{setting: &setting, seed: maphash.MakeSeed(), visited: map[uint64]struct{}{}, races: map[race]string{}}
	start := world{files: [2]inode{setting.lock, setting.claim}, budget: setting.budget}
	for process := range contenders {
		if start.processes[process].gone = process >= len(setting.kinds); process < len(setting.kinds) {
			s.automata[process] = newAutomaton(process, kind(setting.kinds[process]).program(setting.rounds), s.setting)
			start.processes[process].hasTicket = setting.extended(process)
		}
	}
	s.automata[latecomer] = newAutomaton(latecomer, reference.program(recoveryRounds), s.setting)
	s.visit(start)
	return s
}

func (s *search) take(taken step, next world, found findings) {
	s.path = append(s.path, taken)
	if _, known := s.races[found.race]; found.race != noRace && !known {
		s.races[found.race] = s.story()
	}
	if found.violation != "" && s.violation == "" {
		s.violation = found.violation + ":\n" + s.story()
	}
	s.visit(next)
	s.path = s.path[:len(s.path)-1]
}

func (s *search) visit(w world) {
	// An exit affects nobody else, so there is no need to try others' steps before it.
	for process, p := range w.processes[:contenders] {
		if !p.gone && s.nextCall(w, process).op == opExit {
			s.advance(w, process)
			return
		}
	}
	key := maphash.Comparable(s.seed, w)
	if _, seen := s.visited[key]; seen || s.violation != "" {
		return
	}
	s.visited[key] = struct{}{}

	active, moved := false, false
	for process := range contenders {
		if p := w.processes[process]; (!p.gone || p.running) && !s.twinIsUnstarted(w, process) {
			active = true
			moved = s.advance(w, process) || moved
			s.crash(w, process)
		}
	}
	if !active {
		s.recoverFrom(w)
		return
	}
	if !moved {
		s.take(step{event: "nobody can move"}, w, findings{violation: "deadlock"})
	}
	for _, until := range []age{pastClaimStale, pastStale} {
		if next := w; w.pauses > 0 && next.pause(until) {
			next.pauses--
			s.take(step{process: -1, event: []string{"", "CLAIM_STALE passes", "STALE passes"}[until]}, next, findings{})
		}
	}
}

func (s *search) nextCall(w world, process int) call {
	return s.automata[process].states[w.processes[process].local].call
}

// twinIsUnstarted makes processes of one kind start in order, since any other order only renames them.
func (s *search) twinIsUnstarted(w world, process int) bool {
	return process > 0 && s.setting.kinds[process] == s.setting.kinds[process-1] &&
		w.processes[process-1].local == 0 && !w.processes[process-1].gone
}

// advance tries each way in which a process's next call can turn out, and tells whether the call can proceed at all.
func (s *search) advance(w world, process int) bool {
	if w.processes[process].gone {
		w.endCommand(process)
		s.take(step{process: process, event: "its orphaned command ends"}, w, findings{})
		return true
	}
	c := s.nextCall(w, process)
	answer := func(next world, r reply, found findings) {
		if self := &next.processes[process]; !self.gone {
			self.local = s.automata[process].after(self.local, r)
		}
		s.take(step{process: process, call: c, reply: r}, next, found)
	}
	if next := w; w.failures > 0 && w.fallible(c) {
		r := next.fail(c)
		answer(next, r, findings{})
	}
	if next := w; w.stalls > 0 && c.op == opAwaitTurn && w.turnIsTaken(w.turn) {
		next.stalls--
		answer(next, reply{outcome: timedOut}, findings{})
	}
	var found findings
	if c.op >= opBegin {
		found = s.check(&w, process, c)
		answer(w, reply{}, found)
		return true
	}
	r, proceeds := w.perform(process, c, &found)
	if proceeds {
		answer(w, r, found)
	}
	return proceeds
}

func (s *search) crash(w world, process int) {
	if w.crashes > 0 && !w.processes[process].gone {
		w.crashes--
		w.killWrapper(process)
		s.take(step{process: process, event: "is killed"}, w, findings{})
	}
}

// check carries out the start and the end of a command and a process's exit, and holds them against the guarantees.
func (s *search) check(w *world, process int, c call) (found findings) {
	self := &w.processes[process]
	switch c.op {
	case opBegin:
		self.running, self.token = true, c.token
		self.startedLate = s.setting.extended(process) && self.turn != w.turn+1
		for other := range contenders {
			if other != process && w.processes[other].running {
				found = s.overlap(w, process, other)
			}
		}
	case opEnd:
		self.mustReport = w.files[atLock].token != self.token
		w.endCommand(process)
	case opExit:
		if self.mustReport && c.number != exitReportingLoss {
			found.violation = "a lost hold was not reported"
		}
		if process == latecomer && c.number != exitClean && !w.files[atLock].is(foreign) && !w.files[atClaim].is(foreign) {
			found.violation = "the lock was not recovered"
		}
		w.killWrapper(process)
	}
	return found
}

// overlap explains why two commands are running at once.
func (s *search) overlap(w *world, one, other int) findings {
	a, b := w.processes[one], w.processes[other]
	cause := cmp.Or(b.displaced[b.token.attempt()], a.displaced[a.token.attempt()])
	switch {
	case cause == noRace:
		return findings{violation: "two commands run, and neither has lost the lock"}
	case !s.setting.extended(one) || !s.setting.extended(other):
		return findings{race: cause}
	case a.startedLate || b.startedLate:
		return findings{race: lateStart}
	}
	return findings{violation: "two fenced commands run at once"}
}

// recoverFrom sends in the latecomer. Time passes first only if a file is left that has no beacon to prove it dead.
func (s *search) recoverFrom(w world) {
	switch late := &w.processes[latecomer]; {
	case late.gone:
		return
	case late.local == 0:
		late.hasTicket, w.budget = true, budget{}
		for _, left := range w.files {
			if left.is(empty) || left.is(recorded) && !s.setting.extended(left.token.process()) {
				w.pause(pastStale)
			}
		}
	}
	if !s.advance(w, latecomer) {
		s.take(step{event: "the latecomer is blocked"}, w, findings{violation: "the lock was not recovered"})
	}
}

func (s *search) story() string {
	var story strings.Builder
	for _, taken := range s.path {
		indent := strings.Repeat("\t\t\t", max(taken.process, 0))
		if taken.event != "" {
			fmt.Fprintf(&story, "%s* %s\n", indent, taken.event)
			continue
		}
		fmt.Fprintf(&story, "%s%d %s", indent, taken.process, operationNames[taken.call.op])
		if taken.call.op <= opMoveIfAbsent {
			story.WriteString([]string{" lock", " claim"}[taken.call.place])
		}
		if token := cmp.Or(taken.call.token, taken.reply.token); token != 0 {
			fmt.Fprint(&story, " ", token)
		} else if taken.call.op == opInspect {
			story.WriteString([]string{" absent", " empty", "", " unreadable", " foreign"}[taken.reply.class])
		}
		if taken.reply.old {
			story.WriteString(" old")
		}
		story.WriteString([]string{"\n", ": no\n", ": FAILS\n", ": TIMES OUT\n"}[taken.reply.outcome])
	}
	return story.String()
}
