package race

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/conformance/report"
)

// shownPoints bounds the other failing points that a verdict names.
const shownPoints = 8

// WindowNames returns the names of the cases that stand for the spec's windows. Each fails if any schedule hits it.
func WindowNames() []string {
	names := make([]string, len(windows))
	for i, window := range windows {
		names[i] = windowName(window)
	}
	return names
}

func windowName(window cause) string { return "window/" + string(window) }

// faults are the findings that no window excuses.
func (o outcome) faults() []finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), finding.inWindow)
}

func (r *runner) noteHits(results []result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, played := range results {
		// What follows a window can be another's doing, so a schedule counts for the first alone.
		if len(played.Findings) > 0 && played.Findings[0].inWindow() {
			r.hits[played.Findings[0].Cause] = append(r.hits[played.Findings[0].Cause], played)
		}
	}
}

// caseVerdict cites the first rule that each failing schedule broke, since the others may only follow from it.
func (r *runner) caseVerdict(c Case, results []result) report.Case {
	verdict := report.Case{Name: c.Name, Requirements: c.Requirements, Outcome: report.Passed, Rerun: r.Replay(c.Name, r.Point)}
	var failed []result
	var rules, others []string
	for _, played := range results {
		if played.Reached {
			verdict.Schedules++
		}
		if faults := played.faults(); len(faults) > 0 {
			failed, rules = append(failed, played), append(rules, string(faults[0].Cause))
			others = append(others, fmt.Sprintf("%s (%s)", played.point, faults[0].Cause))
		}
	}
	if len(failed) == 0 {
		if r.Point != "" && len(results) == 1 {
			verdict.Story = &results[0].Story
		}
		return verdict
	}
	first := failed[0].faults()[0]
	verdict.Requirements = distinct(rules)
	r.fail(&verdict, failed[0], string(first.Cause)+" holds in every schedule", first.Actual)
	if others = others[1:]; len(others) > 0 {
		if len(others) > shownPoints {
			others = append(others[:shownPoints], fmt.Sprintf("and %d more", len(others)-shownPoints))
		}
		verdict.Failure.Actual += "\nit also fails at " + strings.Join(others, ", ")
	}
	return verdict
}

// windowVerdict tells the shortest story of a window.
func (r *runner) windowVerdict(window cause, hits []result) report.Case {
	verdict := report.Case{Name: windowName(window), Outcome: report.Passed}
	if len(hits) == 0 {
		return verdict
	}
	shortest := slices.MinFunc(hits, func(a, b result) int {
		return cmp.Or(cmp.Compare(len(a.Story.Steps), len(b.Story.Steps)), cmp.Compare(a.name, b.name), cmp.Compare(a.point, b.point))
	})
	r.fail(&verdict, shortest, "one command at a time, unless a holder has outlasted its lease",
		fmt.Sprintf("%s\nthis is the race %q of the spec's section 12, which the core leaves open; schedules that hit it: %d",
			shortest.Findings[0].Actual, strings.ReplaceAll(string(window), "-", " "), len(hits)))
	return verdict
}

func (r *runner) fail(verdict *report.Case, played result, expected, actual string) {
	verdict.Outcome, verdict.Story, verdict.Rerun = report.Failed, &played.Story, r.Replay(played.name, played.point)
	verdict.Failure = &report.Failure{Expected: expected, Actual: actual, Output: played.Output}
}
