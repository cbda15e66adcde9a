package script

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/process"
)

var generalCommands = map[string]Command{
	"set":    {"NAME=VALUE [NAME=VALUE...]", set},
	"unset":  {"NAME", func(c Call) { c.Unset(c.Args[0]) }},
	"linger": {"DURATION", linger},
	"await":  {"SUBJECT EVENT [PATTERN]", await},

	"run":       {"CODE [STEP...]", run},
	"start":     {"NAME [STEP...]", func(c Call) { c.Start(c.Args[0], c.Args[1:]...) }},
	"hold":      {"NAME [STEP...]", func(c Call) { c.Hold(c.Args[0], c.Args[1:]...) }},
	"release":   {"NAME", func(c Call) { c.Release(c.Args[0]) }},
	"finish":    {"NAME CODE", func(c Call) { c.Finish(c.Actor(c.Args[0]), c.Args[1]) }},
	"impl":      {"CODE [ARGUMENT...]", impl},
	"launch":    {"NAME [ARGUMENT...]", func(c Call) { c.Launch(c.Args[0], process.Spec{Argv: c.Impl.Command(c.Args[1:]...)}) }},
	"wrap":      {"CODE PROGRAM [ARGUMENT...]", wrap},
	"pipe":      {"FILE CODE [STEP...]", pipe},
	"shell":     {"NAME FILE [ARGUMENT...]", shell},
	"terminal":  {"NAME [STEP...]", terminal},
	"type":      {"NAME TYPED", typeKeys},
	"signal":    {"NAME SIGNAL [group|command]", signal},
	"crash":     {"NAME", func(c Call) { c.Actor(c.Args[0]).Close() }},
	"ran":       {"! [NAME]", ran},
	"no-repeat": {"NAME PATTERN", noRepeat},
	"alive":     {"! NAME", alive},

	"plant":     {"PATH AGE CONTENT", plant},
	"age":       {"PATH AGE", func(c Call) { c.SetMtime(c.Path(0), c.Mtime(c.Args[1])) }},
	"remove":    {"PATH", func(c Call) { c.Insist(func() error { return os.RemoveAll(c.Path(0)) }) }},
	"truncate":  {"PATH", func(c Call) { c.Insist(func() error { return os.Truncate(c.Path(0), 0) }) }},
	"rewrite":   {"PATH PATTERN REPLACEMENT", rewrite},
	"append":    {"PATH TEXT", appendText},
	"capture":   {"NAME PATH PATTERN", capture},
	"remember":  {"PATH", func(c Call) { c.Remember(c.Path(0)) }},
	"untouched": {"PATH", func(c Call) { c.Untouched(c.Path(0)) }},
	"present":   {"! PATH", present},
	"matches":   {"! PATH PATTERN [COUNT]", matches},
	"younger":   {"PATH SECONDS", younger},
	"flock":     {"PATH shared|exclusive", flock},
	"pin":       {"PATH", pin},
	"unpin":     {"PATH", unpin},
}

// Path returns an argument as an absolute path.
func (c Call) Path(i int) string { return c.Script.MkAbs(c.Args[i]) }

// Number parses an integer.
func (c Call) Number(text string) int {
	n, err := strconv.Atoi(text)
	c.Check(err)
	return n
}

// Pattern compiles a regular expression in which ^ and $ match at each line.
func (c Call) Pattern(text string) *regexp.Regexp {
	pattern, err := regexp.Compile("(?m)" + text)
	c.Check(err)
	return pattern
}

// Unescape turns Go's backslash escapes into their bytes.
func (c Call) Unescape(text string) string {
	unescaped, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	c.Check(err)
	return unescaped
}

// Assert fails the case unless a fact is true or, on a negated line, false.
func (c Call) Assert(fact bool, ifTrue, ifFalse string) {
	switch {
	case fact && c.Negated:
		c.Fail(ifFalse, ifTrue)
	case !fact && !c.Negated:
		c.Fail(ifTrue, ifFalse)
	}
}

func set(c Call) {
	for _, entry := range c.Args {
		name, value, found := strings.Cut(entry, "=")
		if !found {
			c.Check(fmt.Errorf("%q is not NAME=VALUE", entry))
		}
		c.Set(entry)
		c.Script.Setenv(name, value)
	}
}

// linger gives a wrong implementation time to show it. Nothing that a right one must do may depend on it.
func linger(c Call) {
	duration, err := time.ParseDuration(c.Args[0])
	c.Check(err)
	time.Sleep(duration)
}
