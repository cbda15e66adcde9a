package report

import (
	"fmt"
	"slices"
	"strings"
)

// outcomes lists the outcomes in the order of a table's columns.
var outcomes = []Outcome{Passed, Failed, KnownFailing, UnexpectedPass, NotClaimed, NotRunnable}

// bySeverity lists the outcomes so that, of several cases, the one that comes first speaks for all.
var bySeverity = []Outcome{Failed, UnexpectedPass, KnownFailing, Passed, NotRunnable, NotClaimed}

// worst returns the outcome that speaks for some cases, or "" for none.
func worst(cases []Case) Outcome {
	for _, outcome := range bySeverity {
		if slices.ContainsFunc(cases, func(c Case) bool { return c.Outcome == outcome }) {
			return outcome
		}
	}
	return ""
}

func (r *Results) where(keep func(Case) bool) []Case {
	var kept []Case
	for _, c := range r.Cases {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (c Case) needsAttention() bool { return c.Outcome == Failed || c.Outcome == UnexpectedPass }

// tally counts the cases of one level by outcome.
type tally struct {
	Level  Level           `json:"level"`
	Counts map[Outcome]int `json:"counts"`
}

func (r *Results) tallies() []tally {
	all := []tally{{Must, map[Outcome]int{}}, {Should, map[Outcome]int{}}}
	for _, t := range all {
		for _, outcome := range outcomes {
			t.Counts[outcome] = len(r.where(func(c Case) bool { return c.Level == t.Level && c.Outcome == outcome }))
		}
	}
	return all
}

// title is the command and what it tested.
func (r *Run) title() string {
	names := make([]string, len(r.Implementations))
	for i, impl := range r.Implementations {
		names[i] = impl.Name
	}
	return fmt.Sprintf("%s %s: %s", r.Profile, r.Command, strings.Join(names, ", "))
}

// verdict is the last word on a run, in one line.
func (r *Results) verdict() string {
	if problems := r.Problems(); len(problems) > 0 {
		return "FAIL: " + strings.Join(problems, "; ")
	}
	if tolerated := len(r.where(Case.needsAttention)); tolerated > 0 {
		return "PASS, but " + count(tolerated, "SHOULD case") + " failed (--strict would fail the run)"
	}
	return "PASS"
}

// circumstances says where and how long the run took place, and with which seed.
func (r *Results) circumstances() string {
	text := fmt.Sprintf("%s in %v on %s", count(len(r.Cases), "case"), round(r.Duration), r.Platform)
	if played := r.schedules(); played > 0 {
		text += ", " + count(played, "schedule")
	}
	if r.Seed != 0 {
		text += fmt.Sprintf(", seed %d", r.Seed)
	}
	return text
}

// detail is one labelled part of the account of a case.
type detail struct{ Label, Text string }

const outputLabel = "output"

// details is the account of a case, for every format.
func (r *Run) details(c Case) []detail {
	var all []detail
	for _, rule := range r.rules(c) {
		all = append(all, detail{"rule", rule.ID + " " + rule.Text})
	}
	reason := c.Reason
	if c.Outcome == UnexpectedPass {
		reason = "it passes now, so take it off the known-failing list, which says: " + reason
	}
	all = append(all, detail{"reason", reason})
	if c.Story != nil {
		all = append(all, detail{storyLabel, c.Story.text()})
	}
	if f := c.Failure; f != nil {
		all = append(all, detail{"expected", f.Expected}, detail{"actual", f.Actual}, detail{"lock dir", f.LockDir},
			detail{outputLabel, f.Output}, detail{"saved", f.Saved})
	}
	all = append(all, detail{"rerun", c.Rerun})
	return slices.DeleteFunc(all, func(d detail) bool { return d.Text == "" })
}

// account lays details out as plain text. A bar marks each further line of one, so that no output can pass for ours.
func account(details []detail) string {
	var out strings.Builder
	for _, d := range details {
		fmt.Fprintf(&out, "    %-9s %s\n", d.Label, strings.ReplaceAll(d.Text, "\n", "\n            | "))
	}
	return out.String()
}

// matrixRow holds the pair cases with one first implementation, in a cell for each second one.
type matrixRow struct {
	First string
	Cells [][]Case
}

// matrix is empty when no case has a pair.
func (r *Results) matrix() []matrixRow {
	paired := Results{Cases: r.where(func(c Case) bool { return c.Pair != nil })}
	if len(paired.Cases) == 0 {
		return nil
	}
	var rows []matrixRow
	for _, first := range r.Implementations {
		row := matrixRow{First: first.Name}
		for _, second := range r.Implementations {
			row.Cells = append(row.Cells, paired.where(func(c Case) bool {
				return c.Pair.First == first.Name && c.Pair.Second == second.Name
			}))
		}
		rows = append(rows, row)
	}
	return rows
}
