package requirement

import (
	"reflect"
	"testing"

	"github.com/gcl-lock/gcl/conformance/report"
)

func TestParse(t *testing.T) {
	got, err := parse("## Core\n\n- **A-1** It SHOULD be quick, and\n  MUST NOT lie.\n- **A-2** It MAY rest.\n\nProse.\n" +
		"| `two-part` | B | more |\n### More\n- **B-1** It SHOULD NOT shout.\n- a plain item that MUST be ignored\n")
	want := []Requirement{
		{report.Requirement{ID: "A-1", Level: report.Must, Text: "It SHOULD be quick, and MUST NOT lie."}, ""},
		{report.Requirement{ID: "A-2", Level: report.May, Text: "It MAY rest."}, ""},
		{report.Requirement{ID: "B-1", Level: report.Should, Text: "It SHOULD NOT shout."}, "two-part"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParseRefusesBadItems(t *testing.T) {
	for _, page := range []string{"- **A-1** It has no level.\n", "- **A-1** It MUST.\n- **A-1** It MUST again.\n"} {
		if _, err := parse(page); err == nil {
			t.Errorf("%q was accepted", page)
		}
	}
}
