package commit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// storePath is the directory for everything that this package keeps. The spec's section on clean hand-over gives its format.
func storePath(gitDir string) string { return filepath.Join(gitDir, "gcl-index") }

// annexPath is the part of the store for work and saved items. They can pile up, and every hold lists the store itself.
func annexPath(gitDir string) string { return filepath.Join(storePath(gitDir), "annex") }

// Directories returns those in which commits and hand-overs keep their files, the outer one first.
func Directories(gitDir string) []string { return []string{storePath(gitDir), annexPath(gitDir)} }

// The kinds of item in the store.
const (
	// kindRun is the index as it was when a hold began.
	kindRun = "run"
	// kindCommit lists the paths of a commit that is being made.
	kindCommit = "commit"
	// kindWork is the directory in which one commit or repair is prepared.
	kindWork = "work"
	// kindSaved is kept for people: the entries that a repair unstaged, or an orphaned lock file.
	kindSaved = "saved"
)

// How long the items that nobody clears are kept. Git itself prunes what only saved entries refer to after two weeks.
const (
	workLifetime  = 24 * time.Hour
	savedLifetime = 14 * 24 * time.Hour
)

// What an item's head can be besides a commit.
const (
	headUnborn  = ""
	headUnknown = "unknown"
	// headNoSnapshot marks the item that stands in for the snapshot of a holder that took none.
	headNoSnapshot = "none"
)

// item is a file in the store. Its name says all there is to say, so that one system call records it.
type item struct {
	gitDir string
	kind   string
	since  time.Time
	head   string
	// owner is a hold's token, a commit's work directory, or what a saved file was.
	owner string
}

func (i item) path() string {
	name := strings.Join([]string{i.kind, strconv.FormatInt(i.since.UnixMilli(), 10), i.head, i.owner}, "_")
	if i.kind == kindWork || i.kind == kindSaved {
		return filepath.Join(annexPath(i.gitDir), name)
	}
	return filepath.Join(storePath(i.gitDir), name)
}

// listItems returns the items that it understands in the store or its annex, by kind and then by age.
func listItems(gitDir, dir string) ([]item, error) {
	files, err := os.ReadDir(dir)
	var items []item
	for _, file := range files {
		fields := strings.SplitN(file.Name(), "_", 4)
		if len(fields) != 4 || !file.Type().IsRegular() && !file.IsDir() {
			continue
		}
		millis, err := strconv.ParseInt(fields[1], 10, 64)
		if err == nil && (isObjectID(fields[2]) || slices.Contains([]string{headUnborn, headUnknown, headNoSnapshot}, fields[2])) {
			items = append(items, item{gitDir, fields[0], time.UnixMilli(millis), fields[2], fields[3]})
		}
	}
	return items, err
}

// openAnnex makes the annex if need be, and removes the items that have had their time.
func openAnnex(gitDir string) error {
	items, err := listItems(gitDir, annexPath(gitDir))
	if err != nil {
		return osfile.MakeShared(storePath(gitDir), annexPath(gitDir))
	}
	for _, old := range items {
		if age := time.Since(old.since); old.kind == kindWork && age > workLifetime || old.kind == kindSaved && age > savedLifetime {
			_ = os.RemoveAll(old.path())
		}
	}
	return nil
}

// linkIndex makes the file to a snapshot of the index from. Git replaces an index by rename and never writes into it,
// so a hard link will do. Where from is missing, which to git is an empty index, so is to.
func linkIndex(from, to string) error {
	err := os.Link(from, to)
	if errors.Is(err, fs.ErrExist) {
		if err = os.Remove(to); err == nil {
			err = os.Link(from, to)
		}
	}
	if err == nil {
		return nil
	}
	return copyIndex(from, to)
}

// copyIndex stands in for a hard link on a file system that has none.
func copyIndex(from, to string) error {
	_ = os.Remove(to)
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	content, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	return writeDated(to, content, info.ModTime())
}

// writeDated replaces an index and keeps its mtime, by which git knows the entries whose stat data it cannot trust.
func writeDated(path string, content []byte, modTime time.Time) error {
	_ = osfile.Remove(path)
	if err := os.WriteFile(path, content, 0o666); err != nil {
		return err
	}
	return os.Chtimes(path, modTime, modTime)
}
