package interop

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gcl-lock/gcl/conformance/adapter"
)

// unnameable matches what has a meaning in a case's name, a glob or a known-failing list.
var unnameable = regexp.MustCompile(`[/\\*?\[\]#\s\pC]`)

// Distinguish gives each implementation a name that no other has in any letter case. Ports tend to have one file name,
// so namesakes get that of their directory in front, and then a number if need be.
func Distinguish(impls []*adapter.Impl) {
	namesakes := map[string]int{}
	for _, impl := range impls {
		namesakes[strings.ToLower(impl.Name)]++
	}
	taken := map[string]bool{}
	for _, impl := range impls {
		name := impl.Name
		if namesakes[strings.ToLower(name)] > 1 {
			name = filepath.Base(filepath.Dir(impl.Program)) + ":" + name
		}
		name = unnameable.ReplaceAllString(name, "_")
		impl.Name = name
		for n := 2; taken[strings.ToLower(impl.Name)]; n++ {
			impl.Name = fmt.Sprintf("%s~%d", name, n)
		}
		taken[strings.ToLower(impl.Name)] = true
	}
}
