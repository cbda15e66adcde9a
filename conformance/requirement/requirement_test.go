package requirement

import (
	"reflect"
	"testing"
)

func TestParse(t *testing.T) {
	got, err := parse("## Core\n\n- **A-1** It SHOULD be quick, and\n  MUST NOT lie.\n- **A-2** It MAY rest.\n\nProse.\n" +
		"| `two-part` | B | more |\n### More\n- **B-1** It SHOULD NOT shout.\n- a plain item that MUST be ignored\n")
	want := []Requirement{
		{ID: "A-1", Level: Must, Text: "It SHOULD be quick, and MUST NOT lie.", Section: "Core"},
		{ID: "A-2", Level: May, Text: "It MAY rest.", Section: "Core"},
		{ID: "B-1", Level: Should, Text: "It SHOULD NOT shout.", Section: "More", Extension: "two-part"},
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
