package guard

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/printable"
)

// A Holder is what is known of whoever has the guard. Its text is safe to print.
type Holder struct {
	// AgentID is that of a holder that is not gcl.
	AgentID string
	Command string
	// PID, Host and Dir are those of the process that holds, and of the install.
	PID       int
	Host, Dir string
	// Session and Subagent are set if the guard is held for a tool call.
	Session, Subagent string
	// Since is zero if it is unknown.
	Since time.Time
	// Marker is set if the holder is known only by that directory, and StaleIn is then the time until it expires.
	Marker  string
	StaleIn time.Duration
}

func (r record) holder() Holder {
	holder := Holder{
		Command: shorten(r.Command), PID: r.Own.Process.PID, Host: shorten(r.Own.Host), Dir: printable.Line(r.Own.Dir),
		Session: shorten(r.Own.Session), Subagent: shorten(r.Own.Subagent),
	}
	if r.Own.Since > 0 {
		holder.Since = time.UnixMicro(r.Own.Since)
	} else {
		holder.AgentID = shorten(r.Token)
	}
	return holder
}

func shorten(text string) string {
	if len(text) > textLimit {
		text = strings.ToValidUTF8(text[:textLimit], "") + "..."
	}
	return printable.Line(text)
}

// Who names the holder.
func (h Holder) Who() string {
	switch {
	case h.Subagent != "":
		return "subagent " + h.Subagent + " of session " + h.Session
	case h.Session != "":
		return "session " + h.Session
	case h.PID != 0:
		return fmt.Sprintf("pid=%d host=%s", h.PID, h.Host)
	case h.AgentID != "":
		return "agent " + h.AgentID
	case h.Marker != "":
		return "an unknown agent"
	}
	return "a process that left no record here, most likely in a sandbox"
}

// String completes "the install guard is".
func (h Holder) String() string {
	text := "held"
	if !h.Since.IsZero() {
		text += " for " + max(time.Since(h.Since), 0).Round(time.Second).String()
	}
	text += " by " + h.Who()
	if h.Dir != "" {
		text += " (" + cmp.Or(h.Command, "an install") + " in " + h.Dir + ")"
	} else if h.Command != "" {
		text += " (" + h.Command + ")"
	}
	if h.Marker != "" {
		text += ", through " + h.Marker + ", which is stale in " + h.StaleIn.String()
	}
	return text
}
