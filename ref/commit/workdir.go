package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// workDir is the directory in which one commit or repair is prepared.
//
// Its indexes are in a subdirectory, which a later holder takes away. Whatever is left of a robbed hold, even out of
// sight or stopped in mid-step, then has nothing to commit from and nothing to put in the shared index's place.
type workDir struct {
	gitDir, name string
}

// indexLockMark starts an index.lock of ours. The name of the work directory follows.
const indexLockMark = "gcl "

func newWorkDir(gitDir string) (workDir, error) {
	made := item{gitDir: gitDir, kind: kindWork, since: time.Now(), owner: strconv.FormatUint(rand.Uint64(), 36)}
	w := workDir{gitDir, filepath.Base(made.path())}
	if err := cmp.Or(openAnnex(gitDir), osfile.MakeShared(w.path(), w.index(""))); err != nil {
		if errors.Is(err, fs.ErrPermission) && osfile.Exists(storePath(gitDir)) {
			err = fmt.Errorf("%w; have the owner of %s give you write access to it and all that it holds, as with chown -R",
				err, storePath(gitDir))
		}
		return w, &UnusableError{err}
	}
	return w, nil
}

// namedWorkDir checks a name that was read from the disk.
func namedWorkDir(gitDir, name string) (w workDir, valid bool) {
	return workDir{gitDir, name}, strings.HasPrefix(name, kindWork+"_") && filepath.Base(name) == name
}

func (w workDir) path(parts ...string) string {
	return filepath.Join(append([]string{annexPath(w.gitDir), w.name}, parts...)...)
}

func (w workDir) index(name string) string { return w.path("index", name) }

func (w workDir) remove() { _ = os.RemoveAll(w.path()) }

// revoke ends another hold's use of the directory. Hooks stay, so that they stop a git that has outlived its hold:
// git would read the missing index as an empty one.
func (w workDir) revoke() {
	_ = os.Rename(w.index(""), w.path("revoked"))
	if osfile.Exists(w.path(hooksDir)) {
		_ = os.RemoveAll(w.path("revoked"))
	} else {
		w.remove()
	}
}

func (w workDir) revoked() bool { return !osfile.Exists(w.index("")) }

func indexLockPath(gitDir string) string { return indexPath(gitDir) + ".lock" }

// indexLockOwner returns the work directory that holds index.lock, if the lock is one of ours.
func indexLockOwner(gitDir string) (w workDir, ours bool) {
	content, _ := osfile.ReadLine(indexLockPath(gitDir))
	name, marked := strings.CutPrefix(content, indexLockMark)
	w, valid := namedWorkDir(gitDir, name)
	return w, marked && valid
}

// lockIndex takes git's own lock on the shared index.
func (w workDir) lockIndex(ctx context.Context, wait patience) error {
	return wait.until(ctx, w.gitDir, func() (bool, error) {
		err := osfile.Persist(func() error { return osfile.Create(indexLockPath(w.gitDir), indexLockMark+w.name+"\n") })
		if errors.Is(err, fs.ErrExist) {
			return false, nil
		}
		return err == nil, err
	})
}

// unlockIndex removes index.lock if this directory holds it, and tells whether it did.
func (w workDir) unlockIndex() (held bool) {
	owner, ours := indexLockOwner(w.gitDir)
	if held = ours && owner == w; held {
		_ = osfile.Persist(func() error { return osfile.Remove(indexLockPath(w.gitDir)) })
	}
	return held
}

// publish makes one of the directory's indexes the shared one. The caller holds index.lock.
func (w workDir) publish(index string) error {
	if owner, ours := indexLockOwner(w.gitDir); !ours || owner != w {
		return errors.New("another program removed index.lock while it was held")
	}
	if !osfile.Exists(index) && !w.revoked() {
		// There was no index, and there is nothing to put in one.
		return nil
	}
	return osfile.Rename(index, indexPath(w.gitDir))
}

// rewriteIndex replaces the shared index with a copy that edit has changed.
func (r *repo) rewriteIndex(ctx context.Context, wait patience, edit func(w workDir, index string) error) error {
	w, err := newWorkDir(r.gitDir)
	if err != nil {
		return err
	}
	defer w.remove()
	if err := w.lockIndex(ctx, wait); err != nil {
		return err
	}
	defer w.unlockIndex()
	next := w.index(nextIndex)
	if err := linkIndex(r.sharedIndex(), next); err != nil {
		return err
	}
	if err := edit(w, next); err != nil {
		return err
	}
	return w.publish(next)
}
