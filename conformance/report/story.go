package report

import (
	"fmt"
	"slices"
	"strings"
)

const storyLabel = "story"

// Story is one steered schedule, step by step.
type Story struct {
	Cast  []Character `json:"cast"`
	Steps []Step      `json:"steps"`
}

// Character is one process of a story.
type Character struct {
	Name           string `json:"name"`
	Implementation string `json:"implementation"`
}

// StepKind selects how a step is drawn.
type StepKind string

// The kinds of step.
const (
	Ordinary StepKind = "ordinary"
	Steering StepKind = "steering" // what the runner did to a process
	Harm     StepKind = "harm"
)

// State is what a character is doing.
type State string

// The states.
const (
	Offstage State = "offstage"
	Active   State = "active"
	Paused   State = "paused"
	Running  State = "running" // its command is
)

// Step is one thing that happened.
type Step struct {
	// Actor names a character, whose name Text continues. It is empty for a change that no character made.
	Actor string   `json:"actor,omitempty"`
	Kind  StepKind `json:"kind"`
	Text  string   `json:"text"`
	// States, in the order of the cast, and the two files are as the step left them. States may lack later characters.
	States []State `json:"states"`
	Lock   string  `json:"lock"`
	Claim  string  `json:"claim"`
}

// cleaned treats the only text in a story that is not the runner's own.
func (s *Story) cleaned() *Story {
	clean := &Story{Cast: slices.Clone(s.Cast), Steps: s.Steps}
	for i := range clean.Cast {
		clean.Cast[i].Implementation = line(clean.Cast[i].Implementation)
	}
	return clean
}

func (s *Story) text() string {
	var cast []string
	for _, character := range s.Cast {
		cast = append(cast, character.Name+" is "+character.Implementation)
	}
	lines := []string{strings.Join(cast, ", ")}
	for i, step := range s.Steps {
		lines = append(lines, fmt.Sprintf("%2d. %s", i+1, strings.TrimSpace(step.Actor+" "+step.Text)))
	}
	return strings.Join(lines, "\n")
}

// StoryRow is a step as the page draws it.
type StoryRow struct {
	Step
	Number  int
	Overlap bool
}

// Rows returns the steps, each with a state for the whole cast.
func (s *Story) Rows() []StoryRow {
	rows := make([]StoryRow, len(s.Steps))
	for i, step := range s.Steps {
		step.States = slices.Concat(step.States, slices.Repeat([]State{Offstage}, len(s.Cast)-len(step.States)))
		first := slices.Index(step.States, Running)
		rows[i] = StoryRow{step, i + 1, slices.Contains(step.States[first+1:], Running)}
	}
	return rows
}

func (r *Results) schedules() (played int) {
	for _, c := range r.Cases {
		played += c.Schedules
	}
	return played
}
