//go:build !race

package commitlock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"
)

// simulated is the system of one process during one replay.
type simulated struct {
	process int
	setting *setting
	// replies are those still to be given, the latest first.
	replies []reply
	// party is set in a process that runs the reference.
	party *party

	elapsed  time.Duration
	attempts int
	// roundsLeft is how many more times the wait loop goes round before its deadline.
	roundsLeft int
	openings   int
	lastToken  tokenID
}

const (
	simulatedLock = "/commit.lock"
	simulatedWait = 1000 * time.Hour
)

func (s *simulated) call(c call) reply {
	if len(s.replies) == 0 {
		panic(checkpoint{call: c, summary: s.summary(c)})
	}
	answer := s.replies[len(s.replies)-1]
	s.replies = s.replies[:len(s.replies)-1]
	return answer
}

// summary describes all that the program remembers, at the calls where that does not take its local variables.
func (s *simulated) summary(c call) string {
	inSteal := c.op == opTouch && c.place == atClaim || c.op == opRename
	if c.op != opCreate && c.op != opWriteRunner && c.op != opBegin && !inSteal {
		return ""
	}
	memory := []any{programCounters()}
	if inSteal && s.party != nil {
		memory = append(memory, s.party.lockAger.token)
	}
	if s.party != nil {
		memory = append(memory, slices.Sorted(maps.Keys(s.party.leaked)))
	}
	if c.op != opBegin {
		memory = append(memory, s.attempts, s.roundsLeft)
		if s.party != nil {
			memory = append(memory, s.party.deadToken, s.party.queue.turn, s.lastToken != 0)
		}
	}
	return fmt.Sprintln(memory...)
}

// programCounters says where in its code the program is. The frames from replay outwards are the search's.
func programCounters() []uintptr {
	stack := make([]uintptr, 32)
	stack = stack[:runtime.Callers(0, stack)]
	return stack[:slices.IndexFunc(stack, func(counter uintptr) bool {
		return strings.HasSuffix(runtime.FuncForPC(counter-1).Name(), ".replay")
	})]
}

// change makes a call on a file, and turns a refusal into the given error.
func (s *simulated) change(op operation, path string, token tokenID, refusal error) error {
	switch s.call(call{op: op, place: placeOf(path), token: token}).outcome {
	case no:
		return refusal
	case failed:
		return errInjected
	}
	return nil
}

var errInjected = errors.New("injected failure")

func placeOf(path string) place {
	if path == simulatedLock {
		return atLock
	}
	return atClaim
}

func (s *simulated) Now() time.Time { return time.Unix(1800000000, 0).Add(s.elapsed) }

func (s *simulated) Sleep(_ context.Context, duration time.Duration, wake <-chan struct{}) {
	switch {
	case wake != nil:
		if s.roundsLeft--; s.roundsLeft <= 1 {
			s.elapsed += simulatedWait
		}
	case duration == turnLook:
		switch s.call(call{op: opAwaitTurn, token: s.lastToken}).outcome {
		case no:
			s.elapsed += turnRecheck
		case timedOut:
			s.elapsed += turnLimit
		}
	}
}

// After never fires. What the keeper does, stopping the command, is one of the times at which opEnd is scheduled.
func (s *simulated) After(time.Duration, func()) func() bool { return func() bool { return true } }

func (s *simulated) Identify() (token, owner string) {
	if s.attempts++; s.attempts > attemptLimit {
		panic("too many attempts")
	}
	return tokenOf(s.process, s.attempts-1).String(), "pid=1 host=simulated"
}

func (s *simulated) Inspect(path string) file {
	answer := s.call(call{op: opInspect, place: placeOf(path)})
	found := file{exists: class(answer.class) != absent, modTime: s.Now()}
	if answer.old {
		found.modTime = s.Now().Add(-time.Hour)
	}
	switch class(answer.class) {
	case unreadable:
		found.readErr = errInjected
	case foreign:
		found.head = "my notes\n"
	case recorded:
		record := Record{Token: answer.token.String(), Owner: "pid=1 host=simulated", Since: s.Now()}
		if owner := answer.token.process(); s.setting.extended(owner) {
			record.Fence, record.beacon = true, beacon{ticket: ticketOf(owner), scope: simulatedScope}
		}
		found.head = record.format()
	}
	return found
}

func (s *simulated) Create(path, content string) error {
	token := parseTokenID(content)
	if err := s.change(opCreate, path, token, fs.ErrExist); err != nil {
		return err
	}
	s.lastToken = token
	return s.change(opWrite, path, token, nil)
}

func (s *simulated) Rename(from, _ string) error { return s.change(opRename, from, 0, fs.ErrNotExist) }
func (s *simulated) Remove(path string) error    { return s.change(opRemove, path, 0, fs.ErrNotExist) }

func (s *simulated) Touch(path, token string, _ time.Time) error {
	s.lastToken = parseTokenID(token)
	return s.change(opTouch, path, s.lastToken, errReplaced)
}

func (s *simulated) Amend(path, token string, _ int64, _ string) error {
	return s.Touch(path, token, s.Now())
}

func (s *simulated) Writable(string) error                         { return nil }
func (s *simulated) Watch(string, chan<- struct{}) (func(), error) { return func() {}, nil }
func (s *simulated) ShareFlock(string) (func(), bool)              { return func() {}, false }

func (s *simulated) Survivors(token string) bool {
	return s.call(call{op: opSurvivors, token: parseTokenID(token)}).outcome == yes
}

func (s *simulated) StopSurvivors(_ context.Context, token string, _ func()) {
	s.call(call{op: opStopSurvivors, token: parseTokenID(token)})
}

func (s *simulated) OpenShared(string) (sharedFile, error) {
	s.openings++
	return simulatedQueueFile{simulated: s, forTicket: s.openings == 2}, nil
}

// A simulatedQueueFile tells every process that it is the head. That allows more schedules than any real order would.
type simulatedQueueFile struct {
	*simulated
	forTicket bool
}

const simulatedScope = "0:0 simulated"

func ticketOf(process int) int64 { return int64(process) + 1 }

func (f simulatedQueueFile) Scope() string { return simulatedScope }

func (f simulatedQueueFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset == runnerField.offset() {
		token := f.call(call{op: opReadRunner}).token
		if token == 0 {
			return 0, nil
		}
		return copy(buffer, append(appendFields(nil, []int64{ticketOf(token.process())}), token.String()...)), nil
	}
	h := header{servedField: ticketOf(f.process) - 1}
	// The field cannot change unless a wait for the turn may time out, and matters only to one that has a record.
	if f.setting.stalls > 0 && f.lastToken != 0 {
		h[turnField] = int64(f.call(call{op: opReadTurn}).number)
	}
	return copy(buffer, appendFields([]byte(queueMagic), h[:])), nil
}

func (f simulatedQueueFile) WriteAt(content []byte, offset int64) (int, error) {
	number, rest, _ := bytes.Cut(content, []byte("\n"))
	switch offset {
	case turnField.offset():
		f.call(call{op: opWriteTurn, number: int8(parseCount(string(number)))})
	case runnerField.offset():
		f.call(call{op: opWriteRunner, token: parseTokenID(string(rest))})
	}
	return len(content), nil
}

func (f simulatedQueueFile) TryLock(offset int64, _ bool) (bool, error) {
	return offset < turnBytes || f.call(call{op: opLockTurn, number: int8(offset - turnBytes)}).outcome == yes, nil
}

func (f simulatedQueueFile) Unlock(int64) error {
	f.call(call{op: opUnlockTurn})
	return nil
}

func (f simulatedQueueFile) Probe(from, to int64) (int64, bool, error) {
	return from, to == from+1 && f.call(call{op: opProbeTicket, number: int8(from - ticketBytes - 1)}).outcome == yes, nil
}

func (f simulatedQueueFile) WhenFree(int64, func()) {}

func (f simulatedQueueFile) Close() error {
	if f.forTicket {
		f.call(call{op: opUnlockTicket})
		return nil
	}
	return f.Unlock(0)
}
