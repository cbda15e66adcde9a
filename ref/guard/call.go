package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

const (
	// releaseLimit bounds the wait for a keeper to let go. One that is slower still does.
	releaseLimit = 2 * time.Second
	releasePoll  = 2 * time.Millisecond
)

// A Call is one tool call of an agent.
type Call struct {
	// AgentPID is the agent's process, with which the hold ends, or 0 if it is unknown.
	AgentPID int
	// Session, Subagent and ID are from the hook's payload. Subagent is empty for the main agent.
	Session, Subagent, ID string
}

// A Request asks for the guard on behalf of a call.
type Request struct {
	Call
	// Dir is the directory that the install changes. From is the absolute one that it runs in, if that is another.
	Dir, From string
	// Command is as in Options.
	Command string
	// Wait is how long to wait for another holder. For a hold of the same agent that may belong to a call which the
	// user refused, the wait is at least SuccessorWait.
	Wait time.Duration
	// Idle is how long the hold lasts while no install is running. Zero means a minute.
	Idle time.Duration
}

// A question is a Request on its way to the keeper. JSON's strings cannot carry every path.
type question struct {
	Request
	Dir, From []byte
}

// A reply is the keeper's answer to a Request.
type reply struct {
	Busy    *BusyError
	Failure string
}

// Take gets the guard for a call, and leaves a detached keeper to hold it: this program, with the arguments "guard keep",
// which must lead to Keep. It does nothing if that call has the guard. The error is a *BusyError if somebody else has it.
func Take(ctx context.Context, request Request) error {
	if Notice(request.Call, true) {
		request.Wait = max(request.Wait, SuccessorWait)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	asked, _ := json.Marshal(question{request, []byte(request.Dir), []byte(request.From)})
	keeper := exec.Command(self, "guard", "keep")
	keeper.Stdin = bytes.NewReader(asked)
	answers, err := keeper.StdoutPipe()
	if err == nil {
		err = proc.Detach(keeper)
	}
	if err != nil {
		return fmt.Errorf("%w: cannot start a keeper: %w", ErrUnusable, err)
	}
	// A keeper whose answer finds no reader lets go.
	defer context.AfterFunc(ctx, func() { answers.Close() })()
	var answer reply
	err = json.NewDecoder(answers).Decode(&answer)
	go keeper.Wait() //nolint:errcheck // Only so that a caller who lives on is left no zombie.
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %s gave no answer: %w", ErrUnusable, filepath.Base(self), err)
	case answer.Busy != nil:
		return answer.Busy
	case answer.Failure != "":
		return errors.New(answer.Failure)
	}
	return nil
}

// Notice is for the start of every shell call. It keeps a `guard run` in this call from passing for a part of another
// call of the session that has the guard. wantsGuard is true if the call is known to contain a `guard run`. The result
// tells whether an earlier call of the same agent has yet to end.
func Notice(call Call, wantsGuard bool) (succeeds bool) {
	for _, t := range listTickets() {
		switch {
		case wantsGuard && !t.keeper().lives():
			t.remove()
		case t.hasPrefix(call.callPrefix()):
		case wantsGuard && t.hasPrefix(call.agentPrefix()):
			t.tell(newsSuccessor)
			succeeds = true
		case t.hasPrefix(call.sessionPrefix()):
			t.tell(newsOther)
		}
	}
	return succeeds
}

// ReleaseCall ends what Take began for the call. Like ReleaseAgent and ReleaseSession it returns once the guard is free,
// unless an install is still running: the guard then goes when that does.
func ReleaseCall(call Call) { releaseTickets(call.callPrefix()) }

// ReleaseAgent ends the holds of every call of call's subagent, or of the main agent if Subagent is empty.
func ReleaseAgent(call Call) { releaseTickets(call.agentPrefix()) }

// ReleaseSession ends the holds of every call of call's session, those of its subagents included.
func ReleaseSession(call Call) { releaseTickets(call.sessionPrefix()) }

func releaseTickets(prefix string) {
	var told []ticket
	for _, t := range listTickets() {
		if t.hasPrefix(prefix) {
			t.tell(newsEnded)
			told = append(told, t)
		}
	}
	deadline := time.Now().Add(releaseLimit)
	for _, t := range told {
		for osfile.Exists(string(t)) && t.keeper().lives() && time.Now().Before(deadline) {
			time.Sleep(releasePoll)
		}
		t.remove()
	}
}
