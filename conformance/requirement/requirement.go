// Package requirement reads the numbered requirements out of the embedded spec.
package requirement

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/spec"
)

// Requirement is one numbered rule. Its level is the strongest RFC 2119 word in it, and its text is Markdown on one line.
type Requirement struct {
	report.Requirement
	// Extension is the capability that it binds, or empty for the core.
	Extension string
}

var (
	item         = regexp.MustCompile(`(?m)^- \*\*(([A-Z]+)-\d+)\*\* (.*(?:\n  .*)*)`)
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
	seen := map[string]bool{}
	for _, match := range item.FindAllStringSubmatch(page, -1) {
		id, prefix, text := match[1], match[2], strings.Join(strings.Fields(match[3]), " ")
		level, found := levelOf(text)
		if !found || seen[id] {
			return nil, fmt.Errorf("requirement %s is repeated, or has no MUST, SHOULD or MAY", id)
		}
		seen[id] = true
		all = append(all, Requirement{report.Requirement{ID: id, Level: level, Text: text}, extensionOf[prefix]})
	}
	return all, nil
}

func levelOf(text string) (report.Level, bool) {
	for _, level := range []report.Level{report.Must, report.Should, report.May} {
		if strings.Contains(text, string(level)) {
			return level, true
		}
	}
	return "", false
}
