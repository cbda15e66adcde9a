package commit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// patchText is a patch, read as far as it takes to tell git exactly where each hunk goes.
type patchText struct {
	lines []string
	files []*filePatch
	// lostCRs tells that every line was saved with CRLF, which hides whether a file's own lines have it.
	lostCRs bool
}

// filePatch is the part of a patch that is about one file.
type filePatch struct {
	// from and to are empty for a new and a deleted file, and where the patch has neither hunks nor a rename.
	from, to string
	// before and after are the abbreviated blob ids of the index line.
	before, after string
	// gitNames is the rest of the "diff --git" line.
	gitNames   string
	unprefixed bool
	moved      bool
	hunks      []hunk
}

type hunk struct {
	// lines is a part of patchText.lines, from the @@ line on.
	lines []string
	// start counts the lines of the old file that come before the hunk.
	start              int
	oldCount, newCount int
}

var (
	hunkHeader = lazyRegexp(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@`)
	indexLine  = lazyRegexp(`^index ([0-9a-f]{4,})\.\.([0-9a-f]{4,})`)
	movedLine  = lazyRegexp(`^(?:rename|copy) (from|to) (.*)`)
)

// lazyRegexp keeps the compiling out of every start of the program.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func parsePatch(saved string) (*patchText, error) {
	text, lostCRs := asGitWroteIt(saved)
	t := &patchText{lines: slices.Collect(strings.Lines(text)), lostCRs: lostCRs}
	var f *filePatch
	begin := func(gitNames string) {
		f = &filePatch{gitNames: gitNames}
		t.files = append(t.files, f)
		half := len(gitNames) / 2
		f.unprefixed = gitNames != "" && gitNames[:half] == gitNames[half+1:]
	}
	for i := 0; i < len(t.lines); i++ {
		line := strings.TrimSuffix(t.lines[i], "\n")
		switch {
		case strings.HasPrefix(line, "diff --git "):
			begin(strings.TrimPrefix(line, "diff --git "))
		case strings.HasPrefix(line, "--- ") && i+1 < len(t.lines) && strings.HasPrefix(t.lines[i+1], "+++ "):
			if f == nil || len(f.hunks) > 0 {
				begin("")
			}
			i++
			f.name(headerPath(line[len("--- "):]), headerPath(t.lines[i][len("+++ "):]))
		case f == nil:
		case hunkHeader().MatchString(line):
			h, complete := parseHunk(t.lines[i:])
			if !complete {
				return nil, fmt.Errorf("the patch is corrupt: the hunk at its line %d is not as long as its @@ line says", i+1)
			}
			f.hunks = append(f.hunks, h)
			i += len(h.lines) - 1
		case len(f.hunks) == 0:
			f.readHeader(line)
		}
	}
	return t, nil
}

// asGitWroteIt undoes what an editor or a shell does to a patch in saving it. Git never ends a header line with CR, so
// one that does shows that every line was given one.
func asGitWroteIt(patch string) (text string, lostCRs bool) {
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "+++ ") {
			if lostCRs = strings.HasSuffix(line, "\r\n"); lostCRs {
				patch = strings.ReplaceAll(patch, "\r\n", "\n")
			}
			break
		}
	}
	return strings.TrimSuffix(patch, "\n") + "\n", lostCRs
}

func (f *filePatch) readHeader(line string) {
	if ids := indexLine().FindStringSubmatch(line); ids != nil {
		f.before, f.after = ids[1], ids[2]
	} else if move := movedLine().FindStringSubmatch(line); move != nil && move[1] == "from" {
		f.from, f.moved = headerPath(move[2]), true
		f.unprefixed = strings.HasPrefix(f.gitNames, move[2]+" ")
	} else if move != nil {
		f.to = headerPath(move[2])
	}
}

// name takes the paths of the --- and +++ lines. Prefixes differ between the two sides, whatever they are.
func (f *filePatch) name(from, to string) {
	if f.moved {
		return
	}
	fromPrefix, fromRest, fromCut := strings.Cut(from, "/")
	toPrefix, toRest, toCut := strings.Cut(to, "/")
	if f.gitNames == "" {
		f.unprefixed = !fromCut && !toCut || fromPrefix == toPrefix || from == "" && toPrefix != "b" ||
			to == "" && fromPrefix != "a"
	}
	if f.from, f.to = fromRest, toRest; f.unprefixed {
		f.from, f.to = from, to
	}
	if f.gitNames == "" && f.from != "" && f.to != "" {
		// As in `diff -u file.orig file`, the two names are of one file. Git takes the old one if it starts the new one.
		if !strings.HasPrefix(f.to, f.from) {
			f.from = f.to
		}
		f.to = f.from
	}
}

func headerPath(field string) string {
	path, _, _ := strings.Cut(strings.TrimSuffix(field, "\n"), "\t")
	if unquoted, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return unquoted
	}
	if path == "/dev/null" {
		return ""
	}
	return path
}

// parseHunk reads the hunk that the lines start with.
func parseHunk(lines []string) (h hunk, complete bool) {
	numbers := hunkHeader().FindStringSubmatch(lines[0])
	h.start, _ = strconv.Atoi(numbers[1])
	h.oldCount, _ = strconv.Atoi(cmp.Or(numbers[2], "1"))
	h.newCount, _ = strconv.Atoi(cmp.Or(numbers[3], "1"))
	if h.oldCount > 0 {
		h.start = max(h.start-1, 0)
	}
	end, oldLeft, newLeft := 1, h.oldCount, h.newCount
	for ; end < len(lines) && (oldLeft > 0 || newLeft > 0 || lines[end][0] == '\\'); end++ {
		switch lines[end][0] {
		case ' ', '\n':
			oldLeft, newLeft = oldLeft-1, newLeft-1
		case '-':
			oldLeft--
		case '+':
			newLeft--
		case '\\':
		default:
			return h, false
		}
	}
	h.lines = lines[:end]
	// Git would silently drop changes past the stated length. "--" starts the next file, or a mail's signature.
	for end < len(lines) && (lines[end][0] == ' ' || lines[end][0] == '\n') {
		end++
	}
	overlong := end < len(lines) && (lines[end][0] == '+' || lines[end][0] == '-' && !strings.HasPrefix(lines[end], "--"))
	return h, oldLeft == 0 && newLeft == 0 && !overlong
}

// stripOption tells git apply how many leading directories are prefixes.
func (t *patchText) stripOption() (string, error) {
	option, seen := "-p1", pathSet{}
	for _, f := range t.files {
		if f.unprefixed != t.files[0].unprefixed {
			return "", fmt.Errorf("the patch has paths both with and without prefixes such as a/ and b/; %s", remakePatch)
		}
		if f.unprefixed {
			option = "-p0"
		}
		if f.to != "" && seen[f.to] {
			return "", fmt.Errorf("the patch changes %q twice; %s", f.to, remakePatch)
		}
		seen[f.to] = true
	}
	return option, nil
}
