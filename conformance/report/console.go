package report

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	eraseLine = "\r\x1b[K"
	barWidth  = 20
	// progressSteps is how many progress lines a log gets in place of the live one.
	progressSteps = 10
)

var colours = map[Outcome]string{Passed: "32", Failed: "1;31", UnexpectedPass: "1;31", KnownFailing: "33"}

// console prints each case that needs attention as it ends, and keeps a line of progress below.
type console struct {
	out                   io.Writer
	verbose, live, colour bool
	total, done, failed   int
}

func newConsole(outputs Outputs, total int) *console {
	file, isFile := outputs.Console.(*os.File)
	live := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && understandsEscapes(file)
	return &console{
		out: outputs.Console, verbose: outputs.Verbose, total: total,
		live: live, colour: live && os.Getenv("NO_COLOR") == "",
	}
}

func (c *console) paint(outcome Outcome, text string) string {
	if code := colours[outcome]; c.colour && code != "" {
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	return text
}

func (c *console) start(run *Run) {
	fmt.Fprintln(c.out, run.title())
	if run.Seed != 0 {
		fmt.Fprintln(c.out, "seed", run.Seed)
	}
	c.progress()
}

func (c *console) erase() {
	if c.live {
		fmt.Fprint(c.out, eraseLine)
	}
}

func (c *console) progress() {
	total := max(c.total, c.done, 1)
	state := fmt.Sprintf("%d/%d cases, %d failed", c.done, c.total, c.failed)
	if c.live {
		filled := barWidth * c.done / total
		fmt.Fprintf(c.out, "[%-*s] %s", barWidth, strings.Repeat("=", filled), state)
	} else if !c.verbose && c.done < total && progressSteps*c.done/total > progressSteps*max(c.done-1, 0)/total {
		fmt.Fprintln(c.out, state)
	}
}

func (c *console) add(run *Run, result Case) {
	c.erase()
	c.done++
	if result.needsAttention() || result.Timeline != nil || c.verbose {
		fmt.Fprintf(c.out, "%s %s (%s, %v)", c.paint(result.Outcome, string(result.Outcome)), result.Name, result.Level, round(result.Duration))
		switch {
		case result.Timeline != nil:
			fmt.Fprint(c.out, ": ", result.Timeline.Summary)
		case result.Reason != "" && !result.needsAttention():
			fmt.Fprint(c.out, ": ", result.Reason)
		}
		fmt.Fprintln(c.out)
	}
	if result.needsAttention() {
		c.failed++
		fmt.Fprintln(c.out, account(run.details(result)))
	}
	c.progress()
}

func (c *console) finish(r *Results) {
	c.erase()
	c.printMatrix(r.matrix())
	fmt.Fprint(c.out, "\n      ")
	for _, outcome := range outcomes {
		fmt.Fprint(c.out, "  ", outcome)
	}
	for _, t := range r.tallies() {
		fmt.Fprintf(c.out, "\n%-6s", t.Level)
		for _, outcome := range outcomes {
			cell := fmt.Sprintf("  %*d", len(outcome), t.Counts[outcome])
			if t.Counts[outcome] > 0 {
				cell = c.paint(outcome, cell)
			}
			fmt.Fprint(c.out, cell)
		}
	}
	fmt.Fprint(c.out, "\n\n")
	for _, result := range r.where(Case.needsAttention) {
		cited := ""
		if len(result.Requirements) > 0 {
			cited = " [" + strings.Join(result.Requirements, " ") + "]"
		}
		fmt.Fprintf(c.out, "%s %s%s\n", c.paint(result.Outcome, string(result.Outcome)), result.Name, cited)
	}
	fmt.Fprintf(c.out, "%s\n%s\n", r.circumstances(), c.paint(r.overall(), r.verdict()))
}

var matrixWords = map[Outcome]string{Passed: "ok", Failed: "FAIL", UnexpectedPass: "FAIL", KnownFailing: "known"}

func (c *console) printMatrix(rows []matrixRow) {
	if len(rows) == 0 {
		return
	}
	const corner = `first \ second`
	width := len(corner)
	for _, row := range rows {
		width = max(width, len(row.First))
	}
	fmt.Fprintf(c.out, "\n   %-*s", width, corner)
	for i := range rows {
		fmt.Fprintf(c.out, "%6d", i+1)
	}
	for i, row := range rows {
		fmt.Fprintf(c.out, "\n%-3d%-*s", i+1, width, row.First)
		for _, cell := range row.Cells {
			word, ran := matrixWords[worst(cell)]
			if !ran {
				word = "-"
			}
			fmt.Fprint(c.out, c.paint(worst(cell), fmt.Sprintf("%6s", word)))
		}
	}
	fmt.Fprintln(c.out)
}
