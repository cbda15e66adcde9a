package history

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gcl-lock/gcl/conformance/report"
)

const ms = time.Millisecond

// TestMain fixes the seed of the property tests. -rapid.seed=0 picks a new one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// hold starts at 1 ms, and takes the given times in milliseconds.
func hold(name string, entered, left, exited time.Duration, changes ...func(*Hold)) *Hold {
	h := &Hold{Name: name, Lane: name, Started: ms, Entered: entered * ms, Left: left * ms, Exited: exited * ms}
	for _, change := range changes {
		change(h)
	}
	return h
}

func expired(at time.Duration) func(*Hold) { return func(h *Hold) { h.Expired = at * ms } }
func killed(at time.Duration) func(*Hold)  { return func(h *Hold) { h.Killed = at * ms } }
func lost(h *Hold)                         { h.Exit = ExitLost }
func beacon(h *Hold)                       { h.Beacon = true }
func fence(h *Hold)                        { h.Fence = true }
func stopped(h *Hold)                      { h.Stopped = true }

func TestTheModelAllowsExactlyWhatTheSpecDoes(t *testing.T) {
	for _, c := range []struct {
		name    string
		history History
		broken  string // a requirement that the violation cites
	}{
		{"turns", History{hold("a", 10, 20, 21), hold("b", 30, 40, 41)}, ""},
		{"a wrapper that is slow to exit", History{hold("a", 10, 20, 99), hold("b", 30, 40, 41)}, ""},
		{"a waiter that gives up", History{hold("a", 10, 20, 21), hold("b", 0, 0, 15, func(h *Hold) { h.Exit = 97 })}, ""},
		{"two holders", History{hold("a", 10, 35, 36), hold("b", 30, 40, 41)}, "ACQ-3"},
		{"a fresh lock stolen, though the loss is reported", History{hold("a", 10, 35, 36, lost), hold("b", 30, 40, 41)}, "STALE-1"},
		{"stolen just before it went stale", History{hold("a", 10, 35, 36, expired(31), lost), hold("b", 30, 40, 41)}, "STALE-1"},
		{"a robbed holder overlaps and says so", History{hold("a", 10, 35, 36, expired(20), lost), hold("b", 30, 40, 41)}, ""},
		{"a robbed holder keeps quiet", History{hold("a", 10, 35, 36, expired(20)), hold("b", 30, 40, 41)}, "CLI-8"},
		{"a stale holder that nobody robs", History{hold("a", 10, 25, 26, expired(20)), hold("b", 30, 40, 41)}, ""},
		{"a loss with no thief", History{hold("a", 10, 25, 26, expired(20), lost)}, "REL-1"},
		{"a loss of a fresh lock", History{hold("a", 10, 20, 35, lost), hold("b", 30, 40, 41)}, "REL-1"},
		{"two thieves of one lock", History{hold("a", 10, 35, 36, expired(20), lost), hold("b", 30, 40, 41), hold("c", 32, 42, 43)}, "ACQ-3"},
		{"a dead holder's stale lock", History{hold("a", 10, 15, 0, killed(16), expired(20)), hold("b", 30, 40, 41)}, ""},
		{"a dead holder's fresh lock", History{hold("a", 10, 15, 0, killed(16), expired(35)), hold("b", 30, 40, 41)}, "REC-8"},
		{"a free beacon", History{hold("a", 10, 15, 0, killed(16), beacon), hold("b", 30, 40, 41, beacon)}, ""},
		{"a beacon on one side", History{hold("a", 10, 15, 0, killed(16)), hold("b", 30, 40, 41, beacon)}, "REC-8"},
		{"a live beacon", History{hold("a", 10, 32, 0, killed(35), beacon), hold("b", 30, 40, 41, beacon)}, "ACQ-3"},
		{"fenced in time", History{hold("a", 10, 15, 25, expired(20), fence, stopped, lost), hold("b", 30, 40, 41, fence)}, ""},
		{"fenced too late", History{hold("a", 10, 35, 36, expired(20), fence, lost), hold("b", 30, 40, 41, fence)}, "FENCE-3"},
		{"a fence that is stuck for five seconds", History{hold("a", 10, 6035, 6036, expired(20), fence, lost), hold("b", 6030, 6040, 6041, fence)}, ""},
		{"a core thief waits for no fence", History{hold("a", 10, 35, 36, expired(20), fence, lost), hold("b", 30, 40, 41)}, ""},
		{"a stopped command reported as a success", History{hold("a", 10, 15, 25, expired(20), fence, stopped), hold("b", 30, 40, 41)}, "FENCE-2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := c.history.Check(time.Minute)
			if got == nil && c.broken != "" || got != nil && !slices.Contains(got.Requirements, c.broken) {
				t.Fatalf("got %+v, want a violation of %q", got, c.broken)
			}
			if got != nil && strings.Contains(got.Expected+got.Actual, "%!") {
				t.Errorf("garbled: %+v", *got)
			}
		})
	}
}

func TestASearchThatRunsOutOfTimeIsNoPass(t *testing.T) {
	// All of these can take their turns in any order, and only then does the last one turn out to be impossible.
	var h History
	for i := range 60 {
		h = append(h, &Hold{Name: fmt.Sprint(i), Started: 1, Entered: 10, Left: 2, Exited: 20})
	}
	h = append(h, &Hold{Started: 30, Entered: 31, Left: 32, Exited: 33, Exit: 1})
	if got := h.Check(10 * ms); got == nil || !strings.Contains(got.Actual, "ran out of time") {
		t.Fatalf("got %+v", got)
	}
}

// correctHistory plays a correct lock, seen by an observer with any delays.
func correctHistory(t *rapid.T) History {
	var h History
	var now time.Duration
	later := func() time.Duration { now += time.Duration(rapid.IntRange(1, 1e9).Draw(t, "gap")); return now }
	lag := func() time.Duration { return time.Duration(rapid.IntRange(1, 2e10).Draw(t, "lag")) }
	var robbed *Hold
	n := rapid.IntRange(2, 12).Draw(t, "holds")
	for i := range n {
		hold := &Hold{Name: fmt.Sprint(i), Lane: fmt.Sprint(i), Started: max(1, later()-lag()), Entered: later(), Left: later()}
		if robbed != nil {
			robbed.Left = hold.Entered + lag()
			robbed.Exited, robbed.Exit = robbed.Left+lag(), ExitLost
		}
		switch robbed = nil; rapid.IntRange(0, 2).Draw(t, "fate") * min(1, n-1-i) {
		case 0:
			hold.Exited = now + lag()
		case 1:
			hold.Killed, hold.Expired = later(), later()
		case 2:
			hold.Expired, robbed = later(), hold
		}
		h = append(h, hold)
	}
	return h
}

func TestNoDelayRaisesAFalseAlarm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := correctHistory(t)
		if got := h.Check(time.Minute); got != nil {
			t.Fatalf("the search says %+v", *got)
		}
		if got := blame(h.steps()); got != nil {
			t.Fatalf("the replay says %+v", *got)
		}
		if overlaps := h.overlaps(); slices.ContainsFunc(overlaps, func(o report.Overlap) bool { return !o.Allowed }) {
			t.Fatalf("drawn as forbidden: %+v", overlaps)
		}
	})
}

func TestAnyOverlapOrSilentLossIsBlamedOnItsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := correctHistory(t)
		i := rapid.IntRange(0, len(h)-2).Draw(t, "culprit")
		culprit, next := h[i], h[i+1]
		switch {
		case culprit.Exit == ExitLost:
			culprit.Exit = 0
		case culprit.Killed != 0:
			culprit.Expired = next.Entered + 1
		default:
			culprit.Left = next.Entered + 1
			culprit.Exited = max(culprit.Exited, culprit.Left+1)
		}
		culprit.Name = "culprit"
		if got := h.Check(time.Minute); got == nil || !strings.Contains(got.Expected, culprit.Name) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestTimeline(t *testing.T) {
	timeline := History{
		hold("b", 30, 40, 41), hold("a", 10, 35, 36, expired(20), lost), hold("c", 38, 50, 0, killed(51)), hold("d", 0, 0, 0),
	}.Timeline("")
	var got []string
	for _, lane := range timeline.Lanes {
		for _, span := range lane.Spans {
			got = append(got, fmt.Sprint(lane.Name, " ", span.Kind, " ", span.Start, " ", span.End))
		}
	}
	for _, o := range timeline.Overlaps {
		got = append(got, fmt.Sprint(o.Label, " ", o.Start, " ", o.End, " ", o.Allowed))
	}
	want := []string{
		"a waiting 1ms 10ms", "a holding 10ms 20ms", "a hung 20ms 36ms", "a lost 36ms 36ms",
		"b waiting 1ms 30ms", "b holding 30ms 40ms",
		"c waiting 1ms 38ms", "c holding 38ms 51ms", "c killed 51ms 51ms",
		"d waiting 1ms 50ms",
		"b ran beside a 30ms 35ms true", "c ran beside b 38ms 40ms false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
