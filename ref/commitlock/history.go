package commitlock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/printable"
)

// Outcome says how a visit ended, or that it has not.
type Outcome string

// The outcomes of a visit.
const (
	OutcomeWaiting  Outcome = "waiting"
	OutcomeHolding  Outcome = "holding"
	OutcomeReleased Outcome = "released"
	OutcomeTimedOut Outcome = "timed-out"
	// OutcomeLeft is a waiter that was interrupted or killed.
	OutcomeLeft Outcome = "left"
	// OutcomeLost is a hold that was stolen, or whose lock was removed.
	OutcomeLost         Outcome = "lost"
	OutcomeUnverifiable Outcome = "unverifiable"
	OutcomeLeftover     Outcome = "leftover"
	// OutcomeUnfinished is a hold whose end is not in the log.
	OutcomeUnfinished Outcome = "unfinished"
)

// A Visit is one caller's wait and hold. The log's times are in whole seconds, and so are the durations of an
// implementation that does not log them. Host and Reason are safe to print.
type Visit struct {
	PID          int
	Host, Reason string
	// Acquired is zero unless there was a hold.
	Arrived, Acquired time.Time
	// Waited and Held are zero where the log does not tell.
	Waited, Held time.Duration
	Outcome      Outcome
	// Stole is true if the hold began by replacing a stale lock.
	Stole bool

	token  string
	ticket int64
}

// HasToken tells whether the visit's hold had the token.
func (v Visit) HasToken(token string) bool { return v.token == token }

// Process returns the pid and the host that the record names. They are hints: see REC-8.
func (r Record) Process() (pid int, host string) { return parseOwner(r.Owner) }

func parseOwner(owner string) (pid int, host string) {
	number, host, _ := strings.Cut(strings.TrimPrefix(owner, "pid="), " host=")
	parsed, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return 0, host
	}
	return int(parsed), host
}

// NextHold returns when, by the log, the first hold after the one with the token began, or the zero time. With released
// set, only a hold that ran to its release counts.
func NextHold(config Config, token string, released bool) time.Time {
	_, after, _ := strings.Cut(readLog(config), " tok="+token+")")
	var began time.Time
	for text := range strings.Lines(after) {
		line, _ := parseLogLine(text)
		if strings.HasPrefix(line.event, "ACQUIRED") {
			began, _ = line.time()
		}
		if !began.IsZero() && (!released || strings.HasPrefix(line.event, "RELEASED")) {
			return began
		}
	}
	return time.Time{}
}

const (
	// namesakeLimit is how many waiters with one pid are told apart. Sandboxes give the same pid to many.
	namesakeLimit = 256
	// stampSlack is how far two times can differ through rounding alone.
	stampSlack = 2 * time.Second
)

// A historian pairs the log's lines into visits. Its maps lead to places in visits.
type historian struct {
	visits   []Visit
	waiting  map[int][]int
	holds    map[string]int
	lastHold map[int]int
	// holder is the place of the latest hold, or -1, and stolenBy the token of the latest steal.
	holder   int
	stolenBy string
}

func parseHistory(log string) []Visit {
	h := historian{waiting: map[int][]int{}, holds: map[string]int{}, lastHold: map[int]int{}, holder: -1}
	for text := range strings.Lines(strings.TrimPrefix(log, "\ufeff")) {
		line, valid := parseLogLine(text)
		if when, err := line.time(); valid && err == nil {
			h.read(line, when)
		}
	}
	return h.visits
}

func (h *historian) read(line logLine, when time.Time) {
	// The reason is the user's text, so nothing in it may be taken for a field.
	event, quoted, _ := strings.Cut(line.event, " reason=")
	quoted, _ = strconv.QuotedPrefix(quoted)
	reason, _ := strconv.Unquote(quoted)
	visit := Visit{
		PID: line.pid, Host: printable.Line(valueOf(event, " host=")), Reason: printable.Line(reason), Arrived: when,
		token: valueOf(event, "tok="),
	}
	switch word, _, _ := strings.Cut(event, " "); word {
	case "WAITING":
		visit.Outcome, visit.ticket = OutcomeLeft, line.ticket()
		forgotten := max(len(h.waiting[line.pid])-namesakeLimit, 0)
		h.waiting[line.pid] = append(h.waiting[line.pid][forgotten:], len(h.visits))
		h.visits = append(h.visits, visit)
	case "TIMEOUT":
		waited, err := time.ParseDuration(valueOf(event, " after "))
		h.visits[h.endWait(visit, waited, err == nil)].Outcome = OutcomeTimedOut
	case "ACQUIRED":
		waited, err := time.ParseDuration(valueOf(event, " waited="))
		h.holder = h.endWait(visit, waited, err == nil)
		h.holds[visit.token], h.lastHold[line.pid] = h.holder, h.holder
		hold := &h.visits[h.holder]
		hold.Acquired, hold.Outcome, hold.token = when, OutcomeUnfinished, visit.token
		hold.Stole = visit.token != "" && visit.token == h.stolenBy
	case "STOLE-BY-CLAIM":
		h.stolenBy = visit.token
		if h.holder >= 0 && h.visits[h.holder].Outcome == OutcomeUnfinished {
			h.visits[h.holder].end(OutcomeLost, when)
		}
	case "RELEASED":
		if hold := h.holdOf(visit); hold != nil {
			hold.end(OutcomeReleased, when)
			if held, err := time.ParseDuration(valueOf(event, " held=")); err == nil && held >= 0 {
				hold.Held = held
			}
		}
	case "WARNING:":
		if hold, outcome := h.holdOf(visit), outcomeIn(event); hold != nil && outcome != "" && hold.Outcome == OutcomeUnfinished {
			hold.end(outcome, when)
		}
	}
}

// endWait returns the place of the visit whose wait a line ends, which is a new one if no wait was logged.
func (h *historian) endWait(ending Visit, waited time.Duration, stated bool) int {
	waited = max(waited, 0)
	namesakes := h.waiting[ending.PID]
	for i, place := range slices.Backward(namesakes) {
		visit := &h.visits[place]
		elapsed := max(ending.Arrived.Sub(visit.Arrived), 0)
		if !stated {
			waited = elapsed
		}
		// A script states its limit, and may be a poll late.
		if visit.ticket == 0 || (elapsed-waited).Abs() <= stampSlack || len(namesakes) == 1 && elapsed < waited {
			h.waiting[ending.PID] = slices.Delete(namesakes, i, i+1)
			visit.Waited, visit.Reason = waited, cmp.Or(ending.Reason, visit.Reason)
			return place
		}
	}
	ending.Arrived, ending.Waited = ending.Arrived.Add(-waited.Truncate(time.Second)), waited
	h.visits = append(h.visits, ending)
	return len(h.visits) - 1
}

// holdOf finds the hold that a line speaks of, by its token if it gives one.
func (h *historian) holdOf(line Visit) *Visit {
	place, found := h.holds[line.token]
	if line.token == "" {
		place, found = h.lastHold[line.PID]
	}
	if !found {
		return nil
	}
	return &h.visits[place]
}

func (v *Visit) end(outcome Outcome, when time.Time) {
	v.Outcome, v.Held = outcome, max(when.Sub(v.Acquired), 0)
}

// outcomeIn reads a warning, whose text is free but has one of these words in every known implementation.
func outcomeIn(warning string) Outcome {
	switch {
	case strings.Contains(warning, "lock LOST"):
		return OutcomeLost
	case strings.Contains(warning, "unverifiable"):
		return OutcomeUnverifiable
	case strings.Contains(warning, "LEFTOVER"):
		return OutcomeLeftover
	}
	return ""
}

// valueOf returns the word after the last occurrence of key, since a path or another's record may come before it.
func valueOf(event, key string) string {
	at := strings.LastIndex(event, key)
	if at < 0 {
		return ""
	}
	value := event[at+len(key):]
	if end := strings.IndexAny(value, " )"); end >= 0 {
		return value[:end]
	}
	return value
}
