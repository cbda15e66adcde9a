package dibs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

// maxExcludes is the size of the largest excludes file that is read.
const maxExcludes = 1 << 20

// Excludes are the directories that are never locked.
type Excludes struct {
	File string
	// Defaults and Configured are as written.
	Defaults, Configured []string
	// Effective is both, resolved and without repeats.
	Effective []string
	// Ignored are the configured entries that are not absolute, and so would mean something else to each caller.
	Ignored []string
}

func defaultExcludes() []string {
	return []string{"/dev", "/tmp", "~/.claude", "~/.codex", "~/.config/opencode"}
}

// ExcludesFile is where the configured excludes are kept.
func (s *Store) ExcludesFile() string { return filepath.Join(s.home, "dibs", "excludes") }

// Excludes returns what is excluded.
func (s *Store) Excludes() (*Excludes, error) {
	if s.excludes != nil {
		return s.excludes, nil
	}
	text, err := s.readExcludes()
	if err != nil {
		return nil, err
	}
	found := &Excludes{File: s.ExcludesFile(), Defaults: defaultExcludes(), Configured: parseExcludes(text)}
	seen := map[string]bool{}
	for i, entry := range slices.Concat(found.Defaults, found.Configured) {
		if dir := s.meaning(entry); dir == "" && i >= len(found.Defaults) {
			found.Ignored = append(found.Ignored, entry)
		} else if dir != "" && !seen[dir] {
			seen[dir] = true
			found.Effective = append(found.Effective, dir)
		}
	}
	s.excludes = found
	return found, nil
}

// Cover tells whether a resolved path is excluded.
func (e *Excludes) Cover(path string) bool {
	return slices.ContainsFunc(e.Effective, func(dir string) bool { return isWithin(path, dir) })
}

// isExcluded need not test the root, which is the path or lies above it.
func (s *Store) isExcluded(place Place) (bool, error) {
	excludes, err := s.Excludes()
	return err == nil && excludes.Cover(place.Path), err
}

// readExcludes follows a link, as to a directory of dotfiles.
func (s *Store) readExcludes() (string, error) {
	if info, err := os.Stat(s.ExcludesFile()); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", s.ExcludesFile())
	}
	file, err := os.Open(s.ExcludesFile())
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxExcludes+1))
	switch {
	case len(data) > maxExcludes:
		err = fmt.Errorf("%s is larger than %d bytes", file.Name(), maxExcludes)
	case slices.Contains(data, 0):
		err = fmt.Errorf("%s has a NUL byte; save it as UTF-8", file.Name())
	}
	return string(data), err
}

func parseExcludes(text string) []string {
	entries := []string{}
	for line := range userfile.Lines(text) {
		if entry := entryOf(line); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func entryOf(line string) string {
	entry, _, _ := strings.Cut(line, "#")
	return strings.TrimFunc(entry, isSpace)
}

// meaning returns the directory that an entry stands for, or "" if it is relative.
func (s *Store) meaning(entry string) string {
	if isInHome(entry) && s.userHome != "" {
		entry = s.userHome + entry[1:]
	}
	if !isRooted(entry) {
		return ""
	}
	dir, err := realPath(entry)
	if err != nil {
		return entry
	}
	return dir
}

func isInHome(entry string) bool {
	return entry == "~" || len(entry) > 1 && entry[0] == '~' && os.IsPathSeparator(entry[1])
}

// Change is the result of Exclude or Include.
type Change struct {
	State State
	// Entry is the argument, trimmed. Exclude makes a relative one absolute.
	Entry string
}

// Exclude adds a directory, which need not exist, to the excludes file.
func (s *Store) Exclude(ctx context.Context, dir string) (Change, error) {
	entry, err := absoluteEntry(dir)
	if err != nil {
		return Change{}, err
	}
	if strings.ContainsAny(entry, "#\r\n") || entryOf(entry) != entry {
		return Change{}, fmt.Errorf("cannot exclude %q: an entry cannot hold '#' or a line break, or end in a space", entry)
	}
	change, meaning := Change{State: AlreadyDefault, Entry: entry}, s.meaning(entry)
	if s.anyMeans(defaultExcludes(), meaning) {
		return change, nil
	}
	err = s.editExcludes(ctx, func(text string) string {
		if change.State = AlreadyExcluded; s.anyMeans(parseExcludes(text), meaning) {
			return text
		}
		if change.State = Excluded; text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		return text + entry + "\n"
	})
	return change, err
}

// Include drops from the excludes file every line that means the directory, or that is the argument itself.
func (s *Store) Include(ctx context.Context, dir string) (Change, error) {
	entry, err := absoluteEntry(dir)
	if err != nil {
		return Change{}, err
	}
	change, meaning := Change{State: NotExcluded, Entry: strings.TrimFunc(dir, isSpace)}, s.meaning(entry)
	if s.anyMeans(defaultExcludes(), meaning) {
		change.State = IsDefault
	}
	err = s.editExcludes(ctx, func(text string) string {
		var kept strings.Builder
		for line := range userfile.Lines(text) {
			if found := entryOf(line); found == change.Entry || meaning != "" && s.meaning(found) == meaning {
				change.State = Included
			} else {
				kept.WriteString(line)
			}
		}
		return kept.String()
	})
	return change, err
}

func absoluteEntry(dir string) (string, error) {
	switch entry := strings.TrimFunc(dir, isSpace); {
	case entry == "":
		return "", errors.New("a directory path is required")
	case isRooted(entry) || isInHome(entry):
		return entry, nil
	default:
		return realPath(entry)
	}
}

func (s *Store) anyMeans(entries []string, dir string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return s.meaning(entry) == dir })
}

// editExcludes keeps the file's mode, and a link to it.
func (s *Store) editExcludes(ctx context.Context, edit func(text string) string) error {
	s.excludes = nil
	if err := os.MkdirAll(s.Dir(), 0o777); err != nil {
		return err
	}
	return s.guarded(ctx, func() error {
		before, err := s.readExcludes()
		if err != nil {
			return err
		}
		after := edit(before)
		if after == before {
			return nil
		}
		if len(after) > maxExcludes {
			return fmt.Errorf("%s would be larger than %d bytes", s.ExcludesFile(), maxExcludes)
		}
		path, err := resolve(s.ExcludesFile())
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err == nil {
			return osfile.Revise(path, []byte(after), info.Mode())
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		return osfile.Replace(path, []byte(after), 0o666)
	})
}
