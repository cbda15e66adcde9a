package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gcl-lock/gcl/conformance/report"
)

// InOrder returns the holds whose command started, in the order in which they did.
func (h History) InOrder() History {
	entered := slices.DeleteFunc(slices.Clone(h), func(hold *Hold) bool { return hold.Entered == 0 })
	slices.SortFunc(entered, func(a, b *Hold) int { return cmp.Compare(a.Entered, b.Entered) })
	return entered
}

// Timeline draws the history, with a lane for each worker.
func (h History) Timeline(summary string) *report.Timeline {
	timeline := &report.Timeline{Summary: summary, Overlaps: h.overlaps()}
	var end time.Duration
	for _, hold := range h {
		end = max(end, hold.Started, hold.Left, hold.Exited)
	}
	for _, hold := range h {
		i := slices.IndexFunc(timeline.Lanes, func(l report.Lane) bool { return l.Name == hold.Lane })
		if i < 0 {
			i, timeline.Lanes = len(timeline.Lanes), append(timeline.Lanes, report.Lane{Name: hold.Lane})
		}
		timeline.Lanes[i].Spans = append(timeline.Lanes[i].Spans, hold.spans(end)...)
	}
	slices.SortFunc(timeline.Lanes, func(a, b report.Lane) int { return cmp.Compare(a.Name, b.Name) })
	return timeline
}

// spans draws a hold. One that was still waiting when the history ended is drawn up to that end.
func (hold *Hold) spans(end time.Duration) []report.Span {
	var all []report.Span
	add := func(kind report.SpanKind, from, to time.Duration, what string) {
		if to > from {
			what += " for " + (to - from).Round(100*time.Microsecond).String()
		}
		all = append(all, report.Span{Kind: kind, Start: from, End: to, Label: hold.Name + " " + what})
	}
	add(report.Waiting, hold.Started, cmp.Or(hold.Entered, hold.Exited, end), "waited")
	switch {
	case hold.Entered == 0:
	case hold.Killed != 0:
		add(report.Holding, hold.Entered, hold.Killed, "held the lock")
		add(report.Killed, hold.Killed, hold.Killed, "was killed")
	case hold.Expired != 0:
		add(report.Holding, hold.Entered, hold.Expired, "held the lock")
		add(report.Hung, hold.Expired, max(hold.Left, cmp.Or(hold.Exited, end)), "hung with a stale lock")
	default:
		add(report.Holding, hold.Entered, hold.Left, "held the lock")
	}
	if hold.Exit == ExitLost {
		add(report.Lost, hold.Exited, hold.Exited, "exited 98")
	}
	return all
}

// overlaps returns, for each command that started while another was certainly running, the longest such stretch.
func (h History) overlaps() []report.Overlap {
	var all []report.Overlap
	var running History
	for _, hold := range h.InOrder() {
		running = slices.DeleteFunc(running, func(other *Hold) bool { return other.Left <= hold.Entered })
		if len(running) > 0 {
			first := slices.MaxFunc(running, func(a, b *Hold) int { return cmp.Compare(a.Left, b.Left) })
			robbed := lock{holder: first, stale: first.Expired != 0 && first.Expired < hold.Entered}
			all = append(all, report.Overlap{
				Start: hold.Entered, End: min(first.Left, hold.Left),
				Allowed: robbed.refuses(hold) == nil && first.Exit == ExitLost,
				Label:   fmt.Sprintf("%s ran beside %s", hold.Name, first.Name),
			})
		}
		running = append(running, hold)
	}
	return all
}
