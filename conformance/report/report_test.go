package report

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

// hostile is output that tries to be markup in every format.
const hostile = "<script>document.title='pwned'</script><img src=x>]]></failure>\n```\n# heading | cell\n::error::forged\x1b[2J\x00\xff\u202e\r"

var sampleRun = Run{
	Command: "interop", Profile: "commit-lock", Seed: 7,
	Implementations: []Implementation{{Name: "one", Path: "./one"}, {Name: "<b>two|", Path: hostile, Capabilities: []string{hostile}}},
	Requirements: []Requirement{
		{"ACQ-3", Must, "A waiter MUST NOT take `<lock>`."}, {"LOG-7", Should, "It SHOULD log."}, {"EXT-1", Must, "Uncited."},
	},
}

func must(name string, outcome Outcome) Case {
	return Case{Name: name, Requirements: []string{"ACQ-3"}, Outcome: outcome}
}

func should(name string, outcome Outcome) Case {
	return Case{Name: name, Requirements: []string{"LOG-7"}, Outcome: outcome}
}

func sampleCases() []Case {
	failed := must("blocks/one/two", Failed)
	failed.Failure = &Failure{Expected: "it waits", Actual: hostile, LockDir: "commit.lock: absent", Output: hostile}
	failed.Rerun, failed.Pair = "gcl-conformance interop --case blocks/one/two", &Pair{"one", "<b>two|", "blocks"}
	passed := should("blocks/one/one", Passed)
	passed.Pair = &Pair{"one", "one", "blocks"}
	known := must("known", Failed)
	known.Expect(hostile)
	hammer := must("hammer", Passed)
	const s = time.Second
	hammer.Timeline = &Timeline{
		Summary: hostile,
		Lanes: []Lane{
			{"first", []Span{{Waiting, 0, s, ""}, {Holding, s, 2 * s, ""}, {Hung, 2 * s, 4 * s, hostile}, {Lost, 4 * s, 4 * s, ""}}},
			{hostile, []Span{{Holding, 3 * s, 6 * s, ""}, {Killed, 6 * s, 6 * s, ""}}},
		},
		Overlaps: []Overlap{{3 * s, 4 * s, false, hostile}},
	}
	return []Case{failed, passed, known, hammer, must("unclaimed", NotClaimed), must("elsewhere", NotRunnable)}
}

// record returns each format's text, by its name.
func record(t *testing.T, run Run, cases ...Case) (map[string]string, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new")
	var console strings.Builder
	in := func(name string) string { return filepath.Join(dir, name) }
	recorder, err := Start(run, len(cases), Outputs{Console: &console, JUnit: in("junit"), JSON: in("json"), HTML: in("html"), Markdown: in("markdown")})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		recorder.Add(c)
	}
	_, verdict := recorder.Finish()
	texts := map[string]string{"console": console.String()}
	for _, name := range []string{"junit", "json", "html", "markdown"} {
		text, err := os.ReadFile(in(name))
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(text)
	}
	return texts, verdict
}

func TestEveryFormatGivesTheSameVerdict(t *testing.T) {
	expected := func(c Case) Case { c.Expect("a reason"); return c }
	for _, c := range []struct {
		name           string
		strict, passes bool
		cases          []Case
	}{
		{"a pass", false, true, []Case{must("a", Passed), must("b", NotClaimed), must("c", NotRunnable)}},
		{"a failed MUST", false, false, []Case{must("a", Passed), must("b", Failed)}},
		{"a failed SHOULD", false, true, []Case{should("a", Failed)}},
		{"a failed SHOULD, strictly", true, false, []Case{should("a", Failed)}},
		{"a known failure", true, true, []Case{expected(must("a", Failed))}},
		{"a known failure that passes", false, false, []Case{expected(should("a", Passed))}},
		{"a known failure that cannot run", false, true, []Case{must("a", Passed), expected(must("b", NotRunnable))}},
		{"no cases", false, false, nil},
		{"none that ran", false, false, []Case{must("a", NotClaimed), must("b", NotRunnable)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := sampleRun
			run.Strict = c.strict
			texts, err := record(t, run, c.cases...)
			var fromJSON struct{ Passed bool }
			var fromJUnit junitSuites
			if err := errors.Join(json.Unmarshal([]byte(texts["json"]), &fromJSON), xml.Unmarshal([]byte(texts["junit"]), &fromJUnit)); err != nil {
				t.Fatal(err)
			}
			junitFaults := 0
			for _, suite := range fromJUnit.Suites {
				junitFaults += suite.Failures + suite.Errors
			}
			for format, passed := range map[string]bool{
				"error": !errors.Is(err, ErrFailed), "json": fromJSON.Passed, "junit": junitFaults == 0,
				"console": strings.Contains(texts["console"], "\nPASS"), "markdown": strings.Contains(texts["markdown"], "**PASS"),
				"html": strings.Contains(texts["html"], "<h1>✓ PASS"),
			} {
				if passed != c.passes {
					t.Errorf("%s says passed=%v", format, passed)
				}
			}
		})
	}
}

func TestOutcomesAndLevelsAreCountedApart(t *testing.T) {
	texts, _ := record(t, sampleRun, sampleCases()...)
	const want = `
        passed  failed  known failing  unexpected pass  not claimed  not runnable here
MUST         1       1              1                0            1                  1
SHOULD       1       0              0                0            0                  0
`
	if !strings.Contains(texts["console"], want) || !strings.Contains(texts["markdown"], "| MUST | 1 | 1 | 1 | 0 | 1 | 1 |") {
		t.Errorf("%s\n%s", texts["console"], texts["markdown"])
	}
}

func TestAFailureIsSelfContained(t *testing.T) {
	texts, _ := record(t, sampleRun, sampleCases()...)
	for format, text := range texts {
		for _, part := range []string{"A waiter MUST NOT take", "it waits", "pwned", "commit.lock: absent", "interop --case blocks/one/two"} {
			if !strings.Contains(text, part) {
				t.Errorf("%s lacks %q", format, part)
			}
		}
	}
}

func TestOutputStaysText(t *testing.T) {
	texts, _ := record(t, sampleRun, sampleCases()...)
	for format, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%s has a control character: %q", format, text)
		}
	}
	for line := range strings.Lines(texts["console"]) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			t.Errorf("a line reads as a workflow command: %q", line)
		}
	}
	for line := range strings.Lines(texts["markdown"]) {
		unescaped := strings.NewReplacer(`\\`, "", `\<`, "", "\\`", "", "<details><summary>", "", "</summary>", "", "</details>", "").Replace(line)
		if !strings.HasPrefix(line, "    ") && strings.ContainsAny(unescaped, "<`") {
			t.Errorf("markup outside a code block: %q", line)
		}
	}
}

func TestAFloodOfFailuresFitsAJobSummary(t *testing.T) {
	flood := strings.Repeat("x", 1<<20)
	cases := make([]Case, 300)
	for i := range cases {
		cases[i] = must("flood", Failed)
		cases[i].Failure = &Failure{Expected: flood, Actual: flood, LockDir: flood, Output: flood}
	}
	texts, _ := record(t, sampleRun, cases...)
	// One step may write the summaries of seven runs.
	if size := len(texts["markdown"]); size > 1<<20/7 || !strings.Contains(texts["markdown"], "290 further failures") {
		t.Errorf("the summary has %d bytes", size)
	}
}

func TestABadPathIsRefusedAtTheStart(t *testing.T) {
	dir := t.TempDir()
	twice := filepath.Join(dir, "report")
	for want, outputs := range map[string]Outputs{"cannot write": {JSON: dir}, "two reports": {JSON: twice, HTML: twice}} {
		if _, err := Start(sampleRun, 1, outputs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
