package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// skewLimit is above the rounding of any file system's mtimes.
const skewLimit = 5 * time.Second

const moveRemedy = "move the checkout to a local folder that is not synced, and share it through git"

// checkPlace examines the directory of the lock, and the git dir if that is another.
func (e *examination) checkPlace() {
	dir, _ := filepath.Abs(filepath.Dir(e.config.Path))
	// Missing directories are made when they are needed.
	for _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); _, err = os.Lstat(dir) {
		dir = filepath.Dir(dir)
	}
	e.checkDirectory(dir)
	if gitDir := e.config.GitDir; gitDir != "" && gitDir != dir {
		e.checkDirectory(gitDir)
	}
}

// checkStore finds the directories of commit and hand-over that another user has made and kept to itself.
func (e *examination) checkStore() {
	if e.config.GitDir == "" || slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Check == "unwritable" }) {
		return
	}
	for _, dir := range commit.Directories(e.config.GitDir) {
		if _, err := probe(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			e.add(Problem, "unwritable", dir, fmt.Sprintf("%s is not a writable directory (%v), so nothing can be committed",
				dir, withoutPath(err)), "have its owner give you write access to it and all that it holds, as with chown -R")
			return
		}
	}
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (e *examination) checkDirectory(dir string) {
	if skew, err := probe(dir); err != nil {
		err = withoutPath(err)
		e.add(Problem, "unwritable", dir, fmt.Sprintf("%s is not writable (%v), so nothing can be locked or committed", dir, err),
			"give it write access and free space; in a sandbox, allow writing to the git directory. A lock somewhere "+
				"else would exclude nobody")
	} else if skew.Abs() > skewLimit {
		e.add(Problem, "clock-skew", dir, fmt.Sprintf("a new file in %s is dated %s from this machine's time, so locks "+
			"go stale too early or too late", dir, skew.Round(time.Second)),
			"synchronise the clocks of this machine and of the host or server that has the files")
	}
	if kind := networkFileSystem(dir); kind != "" {
		e.add(Problem, "network-file-system", dir, fmt.Sprintf("%s is on a network file system (%s), where the lock may "+
			"not exclude other machines", dir, kind), moveRemedy)
	}
	if service := syncService(dir); service != "" {
		e.add(Problem, "synced-folder", dir, fmt.Sprintf("%s seems to be synced by %s, which can bring back a deleted "+
			"lock and damage the repository", dir, service), moveRemedy)
	}
}

// probe writes a file, and returns by how much its mtime is ahead of our clock.
func probe(dir string) (time.Duration, error) {
	file, err := os.CreateTemp(dir, "gcl-doctor-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	before := time.Now()
	_, err = file.WriteString("probe\n")
	if err = errors.Join(file.Close(), err); err != nil {
		return 0, err
	}
	info, err := os.Stat(file.Name())
	if err != nil {
		return 0, err
	}
	// Any moment of the write is the right time, however long the write took.
	return max(time.Until(info.ModTime()), 0) + min(info.ModTime().Sub(before), 0), nil
}

// syncService knows a synced folder by its name, or by the marker that its service keeps in it.
func syncService(dir string) string {
	services := []struct{ name, folder, marker string }{
		{"Dropbox", "Dropbox", ".dropbox.cache"},
		{"OneDrive", "OneDrive", ""},
		{"Google Drive", "Google Drive", ".tmp.drivedownload"},
		{"Google Drive", "My Drive", ""},
		{"iCloud", "Mobile Documents", ""},
		{"iCloud", "iCloudDrive", ""},
		{"a cloud storage provider", "CloudStorage", ""},
		{"Nextcloud", "Nextcloud", ".nextcloudsync.log"},
		{"Syncthing", "", ".stfolder"},
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// Business accounts add their name, as in "OneDrive - Contoso" and "Dropbox (Contoso)".
		name, _, _ := strings.Cut(filepath.Base(dir), " - ")
		name, _, _ = strings.Cut(name, " (")
		for _, service := range services {
			if name == service.folder || service.marker != "" && osfile.Exists(filepath.Join(dir, service.marker)) {
				return service.name
			}
		}
	}
	return ""
}
