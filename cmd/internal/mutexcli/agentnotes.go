package mutexcli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/gcl-lock/gcl/ref/mutex/agent"
	"github.com/gcl-lock/gcl/ref/signals"
)

func (a *agentCall) show(context.Context) error {
	type noteJSON struct {
		agent.Note
		RemainingSeconds int64 `json:"remainingSeconds"`
		Expired          bool  `json:"expired"`
	}
	notes, lines, now := []noteJSON{}, []string(nil), time.Now()
	for _, note := range a.cache.Notes() {
		left, state := note.Left(now), "ended"
		if left > 0 {
			state = agent.Span(left) + " left"
		}
		notes = append(notes, noteJSON{note, int64(left.Seconds()), left <= 0})
		lines = append(lines, note.ID,
			fmt.Sprintf("  owner:   %s", cmp.Or(note.Owner, "(none)")),
			fmt.Sprintf("  expires: %s (%s)", note.ExpiresAt, state),
			fmt.Sprintf("  noted:   %s in %s", note.RecordedAt, note.Cwd))
	}
	if len(notes) == 0 {
		lines = []string{fmt.Sprintf("There are no reminders in %s.", a.cache)}
	}
	return a.say(0, struct {
		StateFile agent.Cache `json:"stateFile"`
		Locks     []noteJSON  `json:"locks"`
	}{a.cache, notes}, lines...)
}

func (a *agentCall) forget(ctx context.Context) error {
	found, err := a.cache.Forget(ctx, func(note agent.Note) bool { return note.ID == a.operand })
	if err != nil {
		return err
	} else if !found {
		return a.say(0, nil, fmt.Sprintf("There is no reminder of '%s'.", a.operand))
	}
	return a.say(0, nil, fmt.Sprintf("Dropped the reminder of '%s'. The lock is as it was.", a.operand))
}

func (a *agentCall) statusline(context.Context) (err error) {
	if line := agent.StatusLine(a.cache.Notes(), time.Now(), !a.noColor && os.Getenv("NO_COLOR") == ""); line != "" {
		_, err = fmt.Println(line)
	}
	return err
}

func (a *agentCall) nudge(ctx context.Context) {
	if a.me.Session == "" && len(a.cache.Notes()) > 0 {
		a.me.Session = hookSession()
	}
	type output struct {
		HookEventName     string `json:"hookEventName"`
		AdditionalContext string `json:"additionalContext"`
	}
	if message := a.cache.Nudge(ctx, a.me, time.Now()); message != "" {
		signals.SurviveBrokenPipes()
		_ = a.printJSON(map[string]output{"hookSpecificOutput": {"UserPromptSubmit", message}})
	}
}

// hookSession reads the session from the hook's payload. An agent need not give a hook the variables of its tools.
func hookSession() string {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return ""
	}
	session := make(chan string, 1)
	go func() {
		var payload struct {
			Session string `json:"session_id"`
		}
		_ = json.NewDecoder(os.Stdin).Decode(&payload)
		session <- payload.Session
	}()
	select {
	case id := <-session:
		return id
	case <-time.After(time.Second):
		return ""
	}
}
