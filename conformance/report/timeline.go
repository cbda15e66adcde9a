package report

import "time"

// Timeline is what each process of a case did, and when. Times count from the start of the case.
type Timeline struct {
	Summary string `json:"summary"`
	Lanes   []Lane `json:"lanes"`
	// Overlaps are the stretches in which two commands ran at once.
	Overlaps []Overlap `json:"overlaps,omitempty"`
}

// Lane is one process, or one worker that starts a process after each other.
type Lane struct {
	Name  string `json:"name"`
	Spans []Span `json:"spans"`
}

// SpanKind selects how a span is drawn.
type SpanKind string

// The kinds of span. Killed and Lost are instants.
const (
	Waiting SpanKind = "waiting"
	Holding SpanKind = "holding"
	Hung    SpanKind = "hung"
	Killed  SpanKind = "killed"
	Lost    SpanKind = "lost"
)

// Span is one stretch of a lane.
type Span struct {
	Kind  SpanKind      `json:"kind"`
	Start time.Duration `json:"start_ns"`
	End   time.Duration `json:"end_ns"`
	Label string        `json:"label,omitempty"`
}

// Overlap is a stretch with two holders. The spec allows it when the first was robbed of a stale lock and says so.
type Overlap struct {
	Start   time.Duration `json:"start_ns"`
	End     time.Duration `json:"end_ns"`
	Allowed bool          `json:"allowed"`
	Label   string        `json:"label"`
}
