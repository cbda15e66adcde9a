// Package knownfailing reads lists of cases that are expected to fail.
package knownfailing

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
)

// Entry is one line of a list: `[SYSTEM] PATTERN # reason`.
type Entry struct {
	// Pattern is a case's name, or a glob as path.Match takes it.
	Pattern string
	Reason  string
	// Source is the file and line.
	Source string
}

// List is the entries that apply on this system. The zero value lists nothing.
type List []Entry

// systems says which of the prefixes that an entry may have apply here.
var systems = map[string]bool{
	"[linux]":   runtime.GOOS == "linux",
	"[darwin]":  runtime.GOOS == "darwin",
	"[windows]": runtime.GOOS == "windows",
	"[unix]":    runtime.GOOS != "windows",
}

// Load reads and joins the lists in the given files.
func Load(paths ...string) (List, error) {
	var all List
	for _, name := range paths {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		list, err := parse(name, file)
		file.Close()
		if err != nil {
			return nil, err
		}
		all = append(all, list...)
	}
	return all, nil
}

func parse(name string, input io.Reader) (List, error) {
	var list List
	lines := bufio.NewScanner(input)
	for number := 1; lines.Scan(); number++ {
		pattern, reason, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\ufeff"), "#")
		words := strings.Fields(strings.ToLower(pattern))
		if len(words) == 0 {
			continue
		}
		applies, qualified := systems[words[0]]
		if qualified {
			words = words[1:]
		}
		entry := Entry{Pattern: strings.Join(words, " "), Reason: strings.TrimSpace(reason), Source: fmt.Sprintf("%s:%d", name, number)}
		if _, err := path.Match(entry.Pattern, ""); err != nil {
			return nil, fmt.Errorf("%s: %q: %w", entry.Source, entry.Pattern, err)
		}
		if entry.Reason == "" {
			return nil, fmt.Errorf("%s: %q has no reason; write `NAME # why it fails`", entry.Source, entry.Pattern)
		}
		if applies || !qualified {
			list = append(list, entry)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return list, nil
}

func (e Entry) matches(name string) bool {
	matched, _ := path.Match(e.Pattern, strings.ToLower(name)) // parse has checked the pattern.
	return matched
}

// Match returns the first entry that covers a case. Letter case does not count.
func (l List) Match(name string) (Entry, bool) {
	for _, entry := range l {
		if entry.matches(name) {
			return entry, true
		}
	}
	return Entry{}, false
}

// Check returns an error for an entry that covers none of the names, which are those of all cases, selected or not.
func (l List) Check(names []string) error {
	for _, entry := range l {
		if !slices.ContainsFunc(names, entry.matches) {
			return fmt.Errorf("%s: %q matches no case", entry.Source, entry.Pattern)
		}
	}
	return nil
}
