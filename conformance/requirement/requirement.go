// Package requirement reads the numbered requirements out of the embedded spec.
package requirement

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gcl-lock/gcl/spec"
)

// Level is the strongest RFC 2119 word in a requirement.
type Level string

// The levels.
const (
	Must   Level = "MUST"
	Should Level = "SHOULD"
	May    Level = "MAY"
)

// Requirement is one numbered rule.
type Requirement struct {
	ID    string
	Level Level
	// Text is the rule on one line, in Markdown.
	Text string
	// Section is the nearest heading above it.
	Section string
	// Extension is the capability that it binds, or empty for the core.
	Extension string
}

var (
	item         = regexp.MustCompile(`(?m)^#+ (.*)|^- \*\*(([A-Z]+)-\d+)\*\* (.*(?:\n  .*)*)`)
	extensionRow = regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| ([A-Z]+) \\|")
)

// Load returns the requirements of a protocol, in the spec's order.
func Load(protocol string) ([]Requirement, error) {
	page, err := spec.Pages.ReadFile(protocol + ".md")
	if err != nil {
		return nil, fmt.Errorf("no spec for %q: %w", protocol, err)
	}
	return parse(string(page))
}

func parse(page string) ([]Requirement, error) {
	extensionOf := map[string]string{}
	for _, row := range extensionRow.FindAllStringSubmatch(page, -1) {
		extensionOf[row[2]] = row[1]
	}
	var all []Requirement
	var section string
	seen := map[string]bool{}
	for _, match := range item.FindAllStringSubmatch(page, -1) {
		heading, id, prefix, text := match[1], match[2], match[3], strings.Join(strings.Fields(match[4]), " ")
		if id == "" {
			section = heading
			continue
		}
		level, found := levelOf(text)
		if !found || seen[id] {
			return nil, fmt.Errorf("requirement %s is repeated, or has no MUST, SHOULD or MAY", id)
		}
		seen[id] = true
		all = append(all, Requirement{ID: id, Level: level, Text: text, Section: section, Extension: extensionOf[prefix]})
	}
	return all, nil
}

func levelOf(text string) (Level, bool) {
	for _, level := range []Level{Must, Should, May} {
		if strings.Contains(text, string(level)) {
			return level, true
		}
	}
	return "", false
}
