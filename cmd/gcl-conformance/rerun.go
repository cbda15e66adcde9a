package main

import (
	"regexp"
	"runtime"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:=+-]+$`)

// commandLine returns words as one line for a POSIX shell or, on Windows, for PowerShell.
func commandLine(words []string) string {
	quote, line := `'\''`, make([]string, len(words))
	if runtime.GOOS == "windows" {
		quote = "''"
	}
	for i, word := range words {
		if line[i] = word; !plainWord.MatchString(word) {
			line[i] = "'" + strings.ReplaceAll(word, "'", quote) + "'"
		}
	}
	if runtime.GOOS == "windows" && line[0] != words[0] {
		line[0] = "& " + line[0]
	}
	return strings.Join(line, " ")
}
