package report

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// How many bytes of a field and of a transcript are kept.
const (
	fieldLimit  = 4 << 10
	outputLimit = 16 << 10
)

// block makes any bytes safe to show: the middle of a long text is left out, and whatever is not printable, other than
// line breaks and tabs, is spelled as in Go.
func block(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit/2] + "\n[" + count(len(text)-limit, "byte") + " left out]\n" + text[len(text)-limit/2:]
	}
	var out strings.Builder
	for text = strings.TrimRight(text, "\r\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if r == '\n' || r == '\t' || r != utf8.RuneError && unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// line is block for text that must stay on one line.
func line(text string) string { return strings.ReplaceAll(block(text, fieldLimit), "\n", `\n`) }

// cleaned returns c with all text that an implementation can influence made safe. Each format still escapes its own
// markup.
func (c Case) cleaned() Case {
	c.Name, c.Reason, c.Rerun = line(c.Name), line(c.Reason), line(c.Rerun)
	if f := c.Failure; f != nil {
		c.Failure = &Failure{
			Expected: block(f.Expected, fieldLimit),
			Actual:   block(f.Actual, fieldLimit),
			LockDir:  block(f.LockDir, fieldLimit),
			Output:   block(f.Output, outputLimit),
			Saved:    line(f.Saved),
		}
	}
	if p := c.Pair; p != nil {
		c.Pair = &Pair{First: line(p.First), Second: line(p.Second), Check: p.Check}
	}
	if c.Timeline != nil {
		c.Timeline = c.Timeline.cleaned()
	}
	if c.Story != nil {
		c.Story = c.Story.cleaned()
	}
	return c
}

func (t *Timeline) cleaned() *Timeline {
	clean := &Timeline{Summary: line(t.Summary)}
	for _, lane := range t.Lanes {
		spans := slices.Clone(lane.Spans)
		for i := range spans {
			spans[i].Label = line(spans[i].Label)
		}
		clean.Lanes = append(clean.Lanes, Lane{line(lane.Name), spans})
	}
	for _, overlap := range t.Overlaps {
		overlap.Label = line(overlap.Label)
		clean.Overlaps = append(clean.Overlaps, overlap)
	}
	return clean
}

func (i Implementation) cleaned() Implementation {
	return Implementation{line(i.Name), line(i.Path), strings.Fields(line(strings.Join(i.Capabilities, " ")))}
}

func round(d time.Duration) time.Duration {
	if d >= 10*time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Millisecond)
}
