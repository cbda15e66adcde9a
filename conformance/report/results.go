// Package report holds the results of a conformance command and renders them, as console text, JUnit, JSON, Markdown
// and HTML. Every format is made from the same Results, so they cannot disagree.
package report

import (
	"fmt"
	"slices"
	"time"
)

// Outcome is how a case ended.
type Outcome string

// The outcomes, which are counted apart.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// KnownFailing is a failure that a known-failing list expects.
	KnownFailing Outcome = "known failing"
	// UnexpectedPass is a pass that a known-failing list expects to fail. It fails the run, so lists stay true.
	UnexpectedPass Outcome = "unexpected pass"
	// NotClaimed is a case of an extension or interface that the implementation does not offer.
	NotClaimed Outcome = "not claimed"
	// NotRunnable is a case that this machine cannot run.
	NotRunnable Outcome = "not runnable here"
)

// Level is the strength of a requirement. MUST NOT is Must, and SHOULD NOT is Should.
type Level string

// The levels, strongest first.
const (
	Must   Level = "MUST"
	Should Level = "SHOULD"
	May    Level = "MAY"
)

// Requirement is one numbered rule of the spec.
type Requirement struct {
	ID    string `json:"id"`
	Level Level  `json:"level"`
	Text  string `json:"text"`
}

// Implementation is one program under test.
type Implementation struct {
	Name         string   `json:"name"`
	Path         string   `json:"path"`
	Capabilities []string `json:"capabilities"`
}

// Run describes a command before its cases start.
type Run struct {
	Command         string           `json:"command"` // run, interop or race
	Profile         string           `json:"profile"`
	Implementations []Implementation `json:"implementations"`
	// Requirements is the whole profile, in the spec's order. Cases cite them by id.
	Requirements []Requirement `json:"requirements"`
	Seed         uint64        `json:"seed,omitzero,string"`
	// Strict makes a failed SHOULD fail the run.
	Strict bool `json:"strict"`
}

// Case is the result of one case.
type Case struct {
	Name         string   `json:"name"`
	Requirements []string `json:"requirements"`
	// Level is that of the strongest requirement cited. The Recorder sets it.
	Level   Level   `json:"level"`
	Outcome Outcome `json:"outcome"`
	// Reason says why the case is known to fail, not claimed or not runnable.
	Reason   string        `json:"reason,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	Rerun    string        `json:"rerun,omitempty"` // the command that runs this case alone
	Failure  *Failure      `json:"failure,omitempty"`
	Pair     *Pair         `json:"pair,omitempty"`
	Timeline *Timeline     `json:"timeline,omitempty"`
	Story    *Story        `json:"story,omitempty"`
	// Schedules is how many steered schedules the case played.
	Schedules int `json:"schedules,omitempty"`
}

// Failure says what went wrong. Its fields may hold an implementation's raw output; renderers keep that as text.
type Failure struct {
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	LockDir  string `json:"lock_dir,omitempty"` // a listing of the lock's directory
	Output   string `json:"output,omitempty"`   // the transcript of the case
	Saved    string `json:"saved,omitempty"`    // where the evidence was kept
}

// Pair places a case in the pair matrix: First holds or leaves something, and Second meets it.
type Pair struct {
	First  string `json:"first"`
	Second string `json:"second"`
	Check  string `json:"check"`
}

// Results is everything that a command found.
type Results struct {
	Run
	Platform string        `json:"platform"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration_ns"`
	Cases    []Case        `json:"cases"`
	// Errors are faults of the run as a whole, such as an interrupt or a known-failing entry that matches no case.
	Errors []string `json:"errors,omitempty"`
}

// Expect applies a known-failing entry to a finished case.
func (c *Case) Expect(reason string) {
	switch c.Outcome {
	case Failed:
		c.Outcome, c.Reason = KnownFailing, reason
	case Passed:
		c.Outcome, c.Reason = UnexpectedPass, reason
	}
}

func (c Case) ran() bool { return c.Outcome != NotClaimed && c.Outcome != NotRunnable }

// fails reports whether c fails the run.
func (r *Run) fails(c Case) bool {
	return c.Outcome == UnexpectedPass || c.Outcome == Failed && (c.Level == Must || r.Strict)
}

// rules returns the requirements that c cites.
func (r *Run) rules(c Case) []Requirement {
	var cited []Requirement
	for _, id := range c.Requirements {
		if i := slices.IndexFunc(r.Requirements, func(q Requirement) bool { return q.ID == id }); i >= 0 {
			cited = append(cited, r.Requirements[i])
		}
	}
	return cited
}

// level is Must unless everything that c cites is weaker. A case of a MAY checks its limits, which counts as a SHOULD.
func (r *Run) level(c Case) Level {
	rules := r.rules(c)
	if len(rules) == 0 || slices.ContainsFunc(rules, func(q Requirement) bool { return q.Level == Must }) {
		return Must
	}
	return Should
}

// faults are the problems that belong to no case.
func (r *Results) faults() []string {
	faults := slices.Clone(r.Errors)
	if !slices.ContainsFunc(r.Cases, Case.ran) {
		faults = append(faults, "no case ran")
	}
	return faults
}

// Problems lists why the run failed. It is empty when the run passed.
func (r *Results) Problems() []string {
	problems := r.faults()
	if failed := r.where(func(c Case) bool { return c.Outcome == Failed && r.fails(c) }); len(failed) > 0 {
		problems = append(problems, count(len(failed), "case")+" failed")
	}
	if mended := r.where(func(c Case) bool { return c.Outcome == UnexpectedPass }); len(mended) > 0 {
		problems = append(problems, count(len(mended), "case")+" listed as known failing passed")
	}
	return problems
}

func (r *Results) overall() Outcome {
	if len(r.Problems()) > 0 {
		return Failed
	}
	return Passed
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
