package race

import (
	"fmt"
	"slices"

	"github.com/gcl-lock/gcl/conformance/intercept"
)

// Points says which of an implementation's calls on the lock and claim are pause points. It is a flag's value.
type Points string

// The choices, from most to fewest.
const (
	// Calls is all of them.
	Calls Points = "calls"
	// Steps is all of them, but a run of stats of one file counts once.
	Steps Points = "steps"
	// Changes is those that create, touch, rename or delete a file.
	Changes Points = "changes"
)

func (p Points) include(c call) bool {
	switch p {
	case Steps:
		return c.step
	case Changes:
		return c.point == holdPoint ||
			slices.Contains([]intercept.Op{intercept.Create, intercept.Clobber, intercept.Touch, intercept.Rename, intercept.Remove}, c.Op)
	}
	return true
}

// Set parses a choice.
func (p *Points) Set(text string) error {
	if *p = Points(text); !slices.Contains([]Points{Calls, Steps, Changes}, *p) {
		return fmt.Errorf("choose %s, %s or %s", Calls, Steps, Changes)
	}
	return nil
}

func (p *Points) String() string { return string(*p) }

// Type names the value in a flag's help.
func (p *Points) Type() string { return "which" }
