package knownfailing

import (
	"runtime"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	list, err := parse("list", strings.NewReader("\ufeff# A comment.\r\n\r\n  Log/*\t# loses lines # often\r\n[windows] a/b # on Windows\n[unix] a/b # elsewhere"))
	if err != nil {
		t.Fatal(err)
	}
	system := "elsewhere"
	if runtime.GOOS == "windows" {
		system = "on Windows"
	}
	for name, reason := range map[string]string{"log/format": "loses lines # often", "a/b": system, "a/bc": "", "catalog/x": ""} {
		if entry, found := list.Match(name); entry.Reason != reason || found != (reason != "") {
			t.Errorf("%s: got %+v, want the reason %q", name, entry, reason)
		}
	}
	if err := list.Check([]string{"log/format", "a/b"}); err != nil {
		t.Error(err)
	}
	if err := list.Check([]string{"a/b"}); err == nil || !strings.Contains(err.Error(), "list:3") {
		t.Errorf("an entry without a case gave %v", err)
	}
}

func TestBadLines(t *testing.T) {
	for text, want := range map[string]string{
		"\na/b":                    "list:2: \"a/b\" has no reason",
		"a/b #  ":                  "has no reason",
		"a/[ # why":                "syntax error in pattern",
		strings.Repeat("x", 1<<17): "too long",
	} {
		if _, err := parse("list", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}
