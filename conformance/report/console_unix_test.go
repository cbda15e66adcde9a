//go:build unix

package report

import (
	"bufio"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestATerminalGetsLiveProgressAndColourUnlessToldNotTo(t *testing.T) {
	for _, c := range []struct {
		term, noColour string
		live, colour   bool
	}{{"xterm", "", true, true}, {"xterm", "1", true, false}, {"dumb", "", false, false}} {
		t.Setenv("TERM", c.term)
		t.Setenv("NO_COLOR", c.noColour)
		screen, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer screen.Close()
		defer terminal.Close()
		shown := make(chan string)
		go func() {
			text, _ := bufio.NewReader(screen).ReadString('$')
			shown <- text
		}()
		recorder, err := Start(sampleRun, 2, Outputs{Console: terminal})
		if err != nil {
			t.Fatal(err)
		}
		recorder.Add(must("a", Passed))
		recorder.Add(must("b", Passed))
		if _, err := recorder.Finish(); err != nil {
			t.Fatal(err)
		}
		if _, err := terminal.WriteString("$"); err != nil {
			t.Fatal(err)
		}
		text := <-shown
		if !strings.Contains(text, "1/2 cases") || strings.Contains(text, eraseLine) != c.live || strings.Contains(text, "\x1b[32m") != c.colour {
			t.Errorf("%+v: %q", c, text)
		}
	}
}
