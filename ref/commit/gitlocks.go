package commit

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/internal/proc"
	"github.com/gcl-lock/gcl/ref/internal/sleep"
)

// settleTime is how long a lock file must stay untouched to be an orphan. It covers the programs that are not git.
const settleTime = 100 * time.Millisecond

// GitLocks returns the lock files that a killed git leaves in the way of every later commit, whether or not they exist.
func GitLocks(ctx context.Context, gitDir string) []string {
	r := repo{program: "git", gitDir: gitDir, commonDir: gitdir.CommonDir(gitDir), top: gitDir}
	return r.gitLocks(ctx)
}

func (r *repo) gitLocks(ctx context.Context) []string {
	paths := []string{
		indexLockPath(r.gitDir), filepath.Join(r.gitDir, "HEAD.lock"), filepath.Join(r.gitDir, "AUTO_MERGE.lock"),
		filepath.Join(r.commonDir, "reftable", "tables.list.lock"),
	}
	if r.gitDir != r.commonDir {
		paths = append(paths, filepath.Join(r.gitDir, "reftable", "tables.list.lock"))
	}
	if h, err := r.head(ctx); err == nil && h.branch != "" {
		paths = append(paths, filepath.Join(r.commonDir, h.branch+".lock"))
	}
	return paths
}

// orphans returns git's lock files that appeared during holds that have ended, and that no live git can own.
//
// Neither age nor a closed file proves that: `git commit -- PATH` keeps index.lock, closed, while its hooks run. But
// the owner was running when we first saw the file. So it is an orphan if it outlasts every git that was running then.
func (r *repo) orphans(ctx context.Context, holds spans, limit time.Duration) []string {
	seen := map[string]fs.FileInfo{}
	var oldest time.Time
	for _, path := range r.gitLocks(ctx) {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && holds.contain(info.ModTime()) {
			if seen[path] = info; oldest.IsZero() || info.ModTime().Before(oldest) {
				oldest = info.ModTime()
			}
		}
	}
	if len(seen) == 0 {
		return nil
	}
	start := time.Now()
	gits, complete := proc.Gits(proc.Checkout{GitDir: r.gitDir, Top: r.top}, oldest)
	if slices.ContainsFunc(slices.Collect(maps.Keys(seen)), func(path string) bool { return filepath.Dir(path) != r.gitDir }) {
		// A git in any worktree can lock a branch.
		for _, checkout := range r.worktrees() {
			more, _ := proc.Gits(checkout, oldest)
			gits = append(gits, more...)
		}
	}
	for complete && time.Since(start) < limit && sleep.For(ctx, longestPoll) == nil {
		gits = slices.DeleteFunc(gits, func(git proc.Process) bool { return !git.Lives() })
		var remaining []string
		for path, first := range seen {
			if now, err := os.Lstat(path); err == nil && os.SameFile(first, now) && first.ModTime().Equal(now.ModTime()) {
				remaining = append(remaining, path)
			}
		}
		if len(remaining) == 0 || len(gits) == 0 && time.Since(start) >= settleTime {
			slices.Sort(remaining)
			return slices.DeleteFunc(remaining, proc.IsOpen)
		}
	}
	return nil
}

// worktrees returns the repository's main checkout and its linked ones.
func (r *repo) worktrees() []proc.Checkout {
	all := []proc.Checkout{{GitDir: r.commonDir, Top: filepath.Dir(r.commonDir)}}
	for gitDir, top := range gitdir.Linked(r.commonDir) {
		all = append(all, proc.Checkout{GitDir: gitDir, Top: top})
	}
	return all
}

// clearOrphans sets the orphans of ended holds aside.
func (r *repo) clearOrphans(ctx context.Context, holds spans, limit time.Duration) {
	for _, path := range r.orphans(ctx, holds, limit) {
		aside := item{gitDir: r.gitDir, kind: kindSaved, since: time.Now(), owner: filepath.Base(path)}.path()
		if err := cmp.Or(openAnnex(r.gitDir), os.Rename(path, aside)); err != nil {
			r.warn(fmt.Sprintf("a git that was killed left %s behind, which cannot be moved: %v", path, err))
			continue
		}
		r.warn(fmt.Sprintf("a git that was killed left %s behind; it is now %s", path, aside))
		if path == indexLockPath(r.gitDir) {
			r.clearPartialIndexes(holds)
		}
	}
}

// clearPartialIndexes removes the temporary index of `git commit -- PATH`, which lives only while git has index.lock.
func (r *repo) clearPartialIndexes(holds spans) {
	names, _ := fs.Glob(os.DirFS(r.gitDir), "next-index-*.lock")
	for _, name := range names {
		path := filepath.Join(r.gitDir, name)
		if info, err := os.Lstat(path); err == nil && holds.contain(info.ModTime()) && time.Since(info.ModTime()) >= settleTime {
			_ = os.Remove(path)
		}
	}
}
