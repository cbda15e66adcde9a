//go:build !race

package commitlock

import (
	"fmt"
	"strings"
)

// This file turns a program that is written against system into an automaton. A program is deterministic, so its state
// is the replies that it has had; its next call is found by running it afresh on those replies, once, and remembered.

type operation uint8

const (
	opInspect operation = iota
	opCreate
	opWrite
	opTouch
	opRename
	opRemove
	// The core peer says why it deletes, so that its races can be told apart.
	opClearClaim
	opDeleteToSteal
	opMoveIfAbsent
	opReadTurn
	opWriteTurn
	opLockTurn
	opUnlockTurn
	opAwaitTurn
	opReadRunner
	opWriteRunner
	opProbeTicket
	opUnlockTicket
	opSurvivors
	opStopSurvivors
	opBegin
	opEnd
	opExit
)

var operationNames = strings.Fields(`inspect create write touch rename remove clear delete-to-steal move-if-absent
	read-turn write-turn lock-turn unlock-turn await-turn read-runner write-runner probe-ticket unlock-ticket survivors
	stop-survivors BEGIN END exit`)

type place uint8

const (
	atLock place = iota
	atClaim
)

// A tokenID is a token in one byte: the process, and which of its attempts. Zero is none.
type tokenID uint8

// attemptLimit also leaves world without padding, which makes it quick to hash.
const attemptLimit = 13

func tokenOf(process, attempt int) tokenID { return tokenID(1 + process*attemptLimit + attempt) }
func (t tokenID) process() int             { return int(t-1) / attemptLimit }
func (t tokenID) attempt() int             { return int(t-1) % attemptLimit }
func (t tokenID) String() string           { return fmt.Sprintf("tok.%d.%d", t.process(), t.attempt()) }

func parseTokenID(text string) tokenID {
	var process, attempt int
	if n, _ := fmt.Sscanf(text, "tok.%d.%d", &process, &attempt); n < 2 {
		return 0
	}
	return tokenOf(process, attempt)
}

// A call is one step that other processes can observe or affect.
type call struct {
	op     operation
	place  place
	token  tokenID
	number int8
}

type outcome uint8

const (
	yes outcome = iota
	no
	failed
	// timedOut ends a wait for the turn byte.
	timedOut
)

type reply struct {
	outcome outcome
	class   uint8
	token   tokenID
	old     bool
	number  int8
}

// How a process ends: the number of its opExit.
const (
	exitUnserved = iota
	exitClean
	exitReportingLoss
)

// An automaton is a program and the states that have been reached so far. State 0 is the start.
type automaton struct {
	process int
	program func(*simulated)
	setting *setting
	states  []localState
	// byCheckpoint joins the histories after which the program has the same things in mind.
	byCheckpoint map[checkpoint]int32
}

// A checkpoint is a call, and a summary of all that the program remembers there. An empty summary joins nothing.
type checkpoint struct {
	call    call
	summary string
}

type localState struct {
	call call
	// ways are the first and the latest transition that led here, each from the state before.
	ways [2]transition
	next []transition
}

type transition struct {
	reply reply
	state int32
}

func newAutomaton(process int, program func(*simulated), setting *setting) *automaton {
	a := &automaton{process: process, program: program, setting: setting, byCheckpoint: map[checkpoint]int32{}}
	a.states = []localState{{call: a.replay(0, transition{state: -1}).call}}
	return a
}

func (a *automaton) after(state int32, answer reply) int32 {
	for _, t := range a.states[state].next {
		if t.reply == answer {
			return t.state
		}
	}
	way := transition{answer, state}
	reached := a.replay(0, way)
	if other := a.replay(1, way); other.call != reached.call {
		panic(fmt.Sprintf("a summary leaves something out: two joined histories go on with %v and %v", reached, other))
	}
	next, joined := a.byCheckpoint[reached]
	if !joined {
		next = int32(len(a.states))
		a.states = append(a.states, localState{call: reached.call, ways: [2]transition{way, way}})
		if reached.summary != "" {
			a.byCheckpoint[reached] = next
		}
	}
	a.states[next].ways[1] = way
	a.states[state].next = append(a.states[state].next, transition{answer, next})
	return next
}

// replay runs the program on one of the histories that end with a transition, and returns where it has got to.
func (a *automaton) replay(way int, last transition) (reached checkpoint) {
	s := &simulated{process: a.process, setting: a.setting}
	for ; last.state >= 0; last = a.states[last.state].ways[way] {
		if s.replies = append(s.replies, last.reply); last.state == 0 {
			break
		}
	}
	defer func() {
		cause := recover()
		unanswered, ok := cause.(checkpoint)
		if !ok {
			panic(cause)
		}
		reached = unanswered
	}()
	a.program(s)
	panic("a program must end with opExit")
}
