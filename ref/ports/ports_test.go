// Package ports_test checks what the conformance suite cannot see in the script ports.
package ports_test

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

func readScript(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestPortsStayShort(t *testing.T) {
	const widest = 130
	for name, limit := range map[string]int{"git-commit-lock.sh": 500, "git-commit-lock.ps1": 600} {
		lines := slices.Collect(bytes.Lines(readScript(t, name)))
		if len(lines) > limit {
			t.Errorf("%s has %d lines, want at most %d", name, len(lines), limit)
		}
		for i, line := range lines {
			if width := len(line) - 1; width > widest {
				t.Errorf("%s:%d is %d columns wide, want at most %d", name, i+1, width, widest)
			}
		}
	}
}

// Windows PowerShell 5.1 reads a file without a byte order mark in the system's code page.
func TestPowerShellPortIsASCII(t *testing.T) {
	text := readScript(t, "git-commit-lock.ps1")
	if at := bytes.IndexFunc(text, func(r rune) bool { return r > '~' }); at >= 0 {
		t.Errorf("byte %d is not ASCII", at)
	}
}
