package mutex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
)

var clientCommands = map[string]script.Command{
	"waiter":   {Usage: "NAME [STEP...]", Run: waiter},
	"json":     {Usage: "OBJECT", Run: checkJSON},
	"took":     {Usage: "MORE-THAN [LESS-THAN]", Run: took},
	"patience": {Usage: "DURATION", Run: func(c script.Call) { c.Patience = max(c.Patience, duration(c, c.Args[0])) }},
	"timer":    {Run: func(script.Call) { timerStart = time.Now() }},
	"mode":     {Usage: "PATH OCTAL", Run: mode},
	"exits":    {Usage: "NAME CODE", Run: exits},
	"rising":   {Usage: "NAME...", Run: rising},
}

func launch(c script.Call, name string, args ...string) *sandbox.Actor {
	return c.Launch(name, process.Spec{Argv: c.Impl.Command(args...)})
}

// waiter starts a wrapper, and waits until it has logged the holder of x.
func waiter(c script.Call) {
	a, holder := c.Start(c.Args[0], c.Args[1:]...), c.Pattern(`x\theld\t`)
	a.Await(a.Name+" logs who holds the lock", func() bool { return holder.MatchString(a.Stderr()) })
}

// exits is like finish, but does not release the program.
func exits(c script.Call) {
	a := c.Actor(c.Args[0])
	c.Await(a.Name+" exits though its program was not told to end", a.Exited)
	c.Finish(a, c.Args[1])
}

// withoutTimes replaces each well-formed time by the word TS.
func withoutTimes(text string) string {
	return regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`).ReplaceAllString(text, "TS")
}

// checkJSON compares the last command's stdout, but for its white space.
func checkJSON(c script.Call) {
	var compact bytes.Buffer
	output := c.Script.ReadFile("stdout")
	if err := json.Compact(&compact, []byte(output)); err != nil {
		c.Fail("stdout is one JSON value", fmt.Sprintf("%v: %.300q", err, output))
	}
	actual := withoutTimes(compact.String())
	c.Assert(actual == c.Args[0], c.Args[0], actual)
}

func duration(c script.Call, text string) time.Duration {
	d, err := time.ParseDuration(text)
	c.Check(err)
	return d
}

var timerStart time.Time

func took(c script.Call) {
	elapsed := time.Since(timerStart)
	actual := "it took " + elapsed.Round(time.Millisecond).String()
	c.Assert(elapsed > duration(c, c.Args[0]), "that takes more than "+c.Args[0], actual)
	if len(c.Args) > 1 {
		c.Assert(elapsed < duration(c, c.Args[1]), "that takes less than "+c.Args[1], actual)
	}
}

func mode(c script.Call) {
	info, err := os.Stat(c.Path(0))
	c.Check(err)
	actual := strconv.FormatUint(uint64(info.Mode().Perm()), 8)
	c.Assert(actual == c.Args[1], c.Path(0)+" has mode "+c.Args[1], "it has "+actual)
}

// rising checks that the programs of some wrappers printed ever greater numbers.
func rising(c script.Call) {
	var last int64
	for _, name := range c.Args {
		output := c.Actor(name).Stdout()
		number := fencingNumber(output)
		c.Assert(number > last, fmt.Sprintf("the program of %s gets a number above %d", name, last), fmt.Sprintf("it got %q", output))
		last = number
	}
}

// fencingNumber reads a program's output, and returns 0 if that is no number.
func fencingNumber(output string) int64 {
	number, _ := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	return number
}
