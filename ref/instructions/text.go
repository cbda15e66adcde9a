package instructions

import (
	"cmp"
	_ "embed" // For the block.
	"fmt"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

//go:embed block.md
var block string

const (
	beginMarker = "<!-- git-commit-lock:begin"
	endMarker   = "<!-- git-commit-lock:end"
	markerClose = " -->"

	// These notes in the first marker say what else removing the block has to undo.
	newFileNote  = " (new file)"
	lineEndNote  = " (added a line end)"
	utf8ByteMark = "\ufeff"
)

// A text is the content of an instruction file. It need not be UTF-8, only a superset of ASCII.
type text struct {
	byteMark string
	// lines keep their ends.
	lines []string
}

func parseText(content string) text {
	var t text
	if rest, found := strings.CutPrefix(content, utf8ByteMark); found {
		t.byteMark, content = utf8ByteMark, rest
	}
	t.lines = slices.Collect(userfile.Lines(content))
	return t
}

func (t text) String() string { return t.byteMark + strings.Join(t.lines, "") }

func withoutEnd(line string) string { return strings.TrimRight(line, "\r\n") }
func endOf(line string) string      { return line[len(withoutEnd(line)):] }

// prose returns the lines without the blanks around them, and with those of fenced code emptied. A fence that is never
// closed does not count, or it would hide a block that was added after it.
func (t text) prose() []string {
	prose := make([]string, len(t.lines))
	var fence string
	var opened int
	for i, line := range t.lines {
		prose[i] = strings.TrimSpace(line)
		switch line := prose[i]; {
		case fence == "" && (strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")):
			if rest := strings.TrimLeft(line, line[:1]); !strings.Contains(rest, "`") {
				fence, opened = line[:len(line)-len(rest)], i
			}
		case fence != "" && strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "":
			clear(prose[opened : i+1])
			fence = ""
		}
	}
	return prose
}

// imports tells whether the text pulls in another file, with the @path of Claude Code and Gemini CLI.
func (t text) imports(path string) bool {
	return slices.ContainsFunc(t.prose(), func(line string) bool {
		for i, outsideCode := range strings.Split(line, "`") {
			if words := strings.Fields(outsideCode); i%2 == 0 &&
				(slices.Contains(words, "@"+path) || slices.Contains(words, "@./"+path)) {
				return true
			}
		}
		return false
	})
}

// A span is the block's lines, markers included. It is empty if there is no block.
type span struct {
	from, to int
	note     string
}

func (t text) findBlock() (span, error) {
	var found span
	begun := false
	for i, line := range t.prose() {
		line = strings.ToLower(strings.Join(strings.Fields(line), " "))
		note, begins := strings.CutPrefix(line, beginMarker)
		note, closed := strings.CutSuffix(note, markerClose)
		switch {
		case !begins && !strings.HasPrefix(line, endMarker):
		case begins && !begun && closed && slices.Contains([]string{"", newFileNote, lineEndNote}, note):
			begun, found = true, span{from: i, note: note}
		case line == endMarker+markerClose && begun && found.to == 0:
			found.to = i + 1
		default:
			return span{}, damaged(i, "is damaged, repeated or out of order")
		}
	}
	if begun && found.to == 0 {
		return span{}, damaged(found.from, "has no "+endMarker+markerClose+" after it")
	}
	return found, nil
}

func damaged(line int, problem string) error {
	return fmt.Errorf("the marker on line %d %s; mend it, or delete the block and its markers by hand", line+1, problem)
}

// withBlock returns the text with the block in place of an earlier one, or else at its end.
func (t text) withBlock(old span, newFile bool) text {
	lines := slices.Clone(t.lines)
	lineEnd, lastEnd := "\n", ""
	if len(lines) > 0 {
		lineEnd = cmp.Or(endOf(lines[old.from]), lineEnd)
	}
	switch last := len(lines) - 1; {
	case old.to > 0:
		lastEnd = endOf(lines[old.to-1])
	case newFile:
		old.note, lastEnd = newFileNote, lineEnd
	case last < 0:
		lastEnd = lineEnd
	default:
		if endOf(lines[last]) == "" {
			old.note, lines[last] = lineEndNote, lines[last]+lineEnd
		}
		// The blank line ends as the line before it does, since a lone CR and an LF would merge into one line end.
		lines = append(lines, endOf(lines[last]))
		old.from, old.to, lastEnd = len(lines), len(lines), lineEnd
	}
	added := []string{beginMarker + old.note + markerClose + lineEnd}
	for line := range strings.Lines(block) {
		added = append(added, withoutEnd(line)+lineEnd)
	}
	added = append(added, endMarker+markerClose+lastEnd)
	return text{t.byteMark, slices.Replace(lines, old.from, old.to, added...)}
}

// withoutBlock undoes withBlock.
func (t text) withoutBlock(old span) text {
	if old.from > 0 && withoutEnd(t.lines[old.from-1]) == "" {
		old.from--
	}
	lines := slices.Delete(slices.Clone(t.lines), old.from, old.to)
	if last := len(lines) - 1; old.note == lineEndNote && last >= 0 && last < old.from {
		lines[last] = withoutEnd(lines[last])
	}
	return text{t.byteMark, lines}
}
