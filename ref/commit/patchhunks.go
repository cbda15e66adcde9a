package commit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// pin gives each hunk the line numbers at which git is sure to find it first. Left alone, git takes the match nearest to
// the hunk's line in the new file, which is wrong as soon as an earlier hunk has been deleted from the patch.
// isPreimage tells that the content is what the patch was made from.
func (f *filePatch) pin(content string, isPreimage, lostCRs bool) error {
	file := slices.Collect(strings.Lines(content))
	ends := strings.Count(content, "\n")
	allCRLF := ends > 0 && strings.Count(content, "\r\n") == ends
	free, growth := 0, 0
	for _, h := range f.hunks {
		if lostCRs && allCRLF {
			h.restoreCRs()
		}
		at, err := h.locate(file, isPreimage)
		if err == nil && at < free {
			err = errors.New("overlaps or precedes the one before it")
		}
		if err != nil {
			return fmt.Errorf("the patch does not apply to HEAD: the hunk at line %d of %q %w; %s", h.start+1, f.from, err,
				remakePatch)
		}
		h.lines[0] = fmt.Sprintf("@@ -%d,%d +%d,%d @@\n", at+1, h.oldCount, at+growth+1, h.newCount)
		free, growth = at+h.oldCount, growth+h.newCount-h.oldCount
	}
	return nil
}

// locate returns how many of the file's lines come before the hunk.
func (h hunk) locate(file []string, isPreimage bool) (int, error) {
	old := h.oldLines()
	matches := func(at int) bool { return at+len(old) <= len(file) && slices.Equal(file[at:at+len(old)], old) }
	if isPreimage && matches(h.start) {
		return h.start, nil
	}
	if !slices.ContainsFunc(h.lines, isContext) && len(old) != len(file) && (len(old) == 0 || matches(h.start)) {
		return 0, errors.New("has no context lines, and no index line names a known version of the file")
	}
	// As for git, a hunk from the first line belongs at the start, and one that ends without context at the end.
	last := len(h.lines) - 1
	if h.lines[last][0] == '\\' {
		last--
	}
	fits := func(at int) bool {
		return (h.start > 0 || at == 0) && (isContext(h.lines[last]) || at+len(old) == len(file)) && matches(at)
	}
	if fits(h.start) {
		return h.start, nil
	}
	found := -1
	for at := range file {
		if !fits(at) {
			continue
		}
		// Were the block's twin already changed, as by this same patch, the one that is left would look unique.
		if found >= 0 || h.contextRepeats(file) {
			return 0, errors.New("is not at that line, and its context occurs more than once")
		}
		found = at
	}
	if found < 0 {
		return 0, errors.New("does not match the file")
	}
	return found, nil
}

// contextRepeats tells whether the file has both the leading and the trailing context more than once.
func (h hunk) contextRepeats(file []string) bool {
	old, body := h.oldLines(), h.lines[1:]
	leading := max(slices.IndexFunc(body, func(line string) bool { return !isContext(line) }), 0)
	trailing := 0
	for trailing < len(body)-leading && isContext(body[len(body)-1-trailing]) {
		trailing++
	}
	return occursTwice(file, old[:leading]) && occursTwice(file, old[len(old)-trailing:])
}

// occursTwice is true of an empty block, which tells no two places apart.
func occursTwice(file, block []string) bool {
	count := 0
	for at := 0; at+len(block) <= len(file) && count < 2; at++ {
		if slices.Equal(file[at:at+len(block)], block) {
			count++
		}
	}
	return count == 2
}

// isContext takes an empty line for context whose space an editor has trimmed, as git does.
func isContext(line string) bool { return line[0] == ' ' || line[0] == '\n' }

// lacksNewline tells whether a line of the hunk is marked as a file's last, with no line end.
func (h hunk) lacksNewline(i int) bool { return i+1 < len(h.lines) && h.lines[i+1][0] == '\\' }

func (h hunk) oldLines() []string {
	old := make([]string, 0, h.oldCount)
	for i, line := range h.lines {
		if !isContext(line) && line[0] != '-' {
			continue
		}
		if line != "\n" {
			line = line[1:]
		}
		if h.lacksNewline(i) {
			line = strings.TrimSuffix(line, "\n")
		}
		old = append(old, line)
	}
	return old
}

// restoreCRs gives the lines CRLF, unless the patch was saved with two CRs and so still has the file's own.
func (h hunk) restoreCRs() {
	if slices.ContainsFunc(h.lines[1:], func(line string) bool { return strings.HasSuffix(line, "\r\n") }) {
		return
	}
	for i, line := range h.lines {
		if line == "\n" {
			line = " \n"
		}
		if i > 0 && line[0] != '\\' && !h.lacksNewline(i) {
			h.lines[i] = strings.TrimSuffix(line, "\n") + "\r\n"
		}
	}
}
