package cli

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/term"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/printable"
	"github.com/gcl-lock/gcl/ref/signals"
)

const (
	// messagePrefix is the same under both names, and as in the original scripts, for those who search their output.
	messagePrefix = "git-commit-lock: "

	eraseLine = "\r\x1b[K"
	// With wrapping off a long line is cut at the terminal's edge, so that eraseLine can remove all of it.
	wrapOff = "\x1b[?7l"
	wrapOn  = "\x1b[?7h"
)

// screen guards stderr, whose last line may be a waiter's live one.
var screen struct {
	sync.Mutex
	live bool
}

// say prints one line on stderr.
func say(format string, arguments ...any) {
	signals.SurviveBrokenPipes()
	eraseWaitLine()
	fmt.Fprintln(os.Stderr, messagePrefix+printable.Line(fmt.Sprintf(format, arguments...)))
}

func warn(message string) { say("WARNING: %s", message) }

func showWait(status commitlock.Status) (again bool) { return showWaitLine(status.String()) }

// showWaitLine says what a waiter is waiting for: once in a log or an agent's transcript, and continually on a terminal.
func showWaitLine(status string) (again bool) {
	if !understandsEscapes(os.Stderr) {
		say("waiting, %s", status)
		return false
	}
	screen.Lock()
	defer screen.Unlock()
	screen.live = true
	fmt.Fprint(os.Stderr, eraseLine+wrapOff+"waiting, "+printable.Line(status)+wrapOn)
	return true
}

func eraseWaitLine() {
	screen.Lock()
	defer screen.Unlock()
	if screen.live {
		screen.live = false
		fmt.Fprint(os.Stderr, eraseLine)
	}
}

// understandsEscapes tells whether a stream is a terminal that does. On Windows, only Windows Terminal is sure to.
func understandsEscapes(stream *os.File) bool {
	return term.IsTerminal(int(stream.Fd())) && os.Getenv("TERM") != "dumb" &&
		(runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}
