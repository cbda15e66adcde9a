// Package gitdir finds the directory that `git rev-parse --absolute-git-dir` prints. Starting git costs as much as a
// whole uncontended run, so the ordinary layouts are recognised here and git is asked about all others.
package gitdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// Each of these changes where git looks for a repository, or what it accepts as one.
var discoveryVariables = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_CEILING_DIRECTORIES", "GIT_TEST_ASSUME_DIFFERENT_OWNER",
}

// Location is where a repository is. Its paths have no symlinks.
type Location struct {
	GitDir string
	// Top has the .git entry, and Start is where the search began.
	Top, Start string
}

// CommonDir returns the git dir that all worktrees of a repository share.
func CommonDir(gitDir string) string {
	if dir := os.Getenv("GIT_COMMON_DIR"); dir != "" {
		return dir
	}
	dir, _ := osfile.ReadLine(filepath.Join(gitDir, "commondir"))
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(gitDir, dir)
}

// Linked returns the top of each linked worktree by its git dir, as `git worktree list` reads them. A top may have
// symlinks, and is empty if git has no note of it. Outside a repository, commonDir is empty and there are none.
func Linked(commonDir string) map[string]string {
	if commonDir == "" {
		return nil
	}
	tops := map[string]string{}
	entries, _ := os.ReadDir(filepath.Join(commonDir, "worktrees"))
	for _, entry := range entries {
		gitDir := filepath.Join(commonDir, "worktrees", entry.Name())
		switch dotGit, _ := osfile.ReadLine(filepath.Join(gitDir, "gitdir")); {
		case dotGit == "":
			tops[gitDir] = ""
		case filepath.IsAbs(dotGit):
			tops[gitDir] = filepath.Dir(dotGit)
		default:
			tops[gitDir] = filepath.Dir(filepath.Join(gitDir, dotGit))
		}
	}
	return tops
}

// Find returns the git dir of the current directory. If there is none, the error is git's own explanation.
func Find(ctx context.Context) (string, error) {
	if found, certain := Discover(); certain {
		return found.GitDir, nil
	}
	return ask(ctx, "", "--absolute-git-dir")
}

// WorkTree asks git for the top of the current directory's working tree, which core.worktree may have moved.
func WorkTree(ctx context.Context) (string, error) { return ask(ctx, "", "--show-toplevel") }

// ErrNoCheckout means that a directory is in no working tree.
var ErrNoCheckout = errors.New("not in a git checkout")

// From returns the checkout around a directory. Where git would refuse it, the error is git's own explanation.
func From(ctx context.Context, dir string) (Location, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = osfile.RealPath(dir)
	}
	if err != nil {
		return Location{}, err
	}
	found, certain := discoverFrom(dir)
	switch {
	case certain && !isSet("GIT_WORK_TREE"):
		return found, nil
	case !isSet("GIT_DIR") && !hasDotGitAbove(dir):
		return Location{}, ErrNoCheckout
	}
	found = Location{Start: dir}
	if found.Top, err = ask(ctx, dir, "--show-toplevel"); err == nil {
		found.GitDir, err = ask(ctx, dir, "--absolute-git-dir")
	}
	return found, err
}

func hasDotGitAbove(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	return dir != filepath.Dir(dir) && hasDotGitAbove(filepath.Dir(dir))
}

// ask takes one question at a time, because a path can contain a line break.
func ask(ctx context.Context, dir, question string) (path string, err error) {
	git := exec.CommandContext(ctx, "git", "rev-parse", question)
	git.Dir = dir
	output, err := git.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		return "", errors.New(strings.TrimPrefix(strings.TrimSpace(string(failure.Stderr)), "fatal: "))
	}
	if err != nil {
		return "", err
	}
	return filepath.Clean(strings.TrimSuffix(string(output), "\n")), nil
}

// Discover walks up from the current directory as git does, and gives up wherever git's configuration has a say: at a
// mount point, another user's files, a bare repository, or anything damaged.
func Discover() (found Location, certain bool) {
	dir, err := osfile.WorkingDir()
	if err != nil {
		return Location{}, false
	}
	return discoverFrom(dir)
}

func discoverFrom(dir string) (found Location, certain bool) {
	if slices.ContainsFunc(discoveryVariables, isSet) {
		return Location{}, false
	}
	found.Start = dir
	start, err := os.Stat(dir)
	if err != nil {
		return Location{}, false
	}
	for here := start; osfile.Device(here) == osfile.Device(start); {
		dotGit := filepath.Join(dir, ".git")
		if entry, err := os.Lstat(dotGit); !errors.Is(err, fs.ErrNotExist) {
			if err != nil || !osfile.IsOurs(dir, here) || !osfile.IsOurs(dotGit, entry) {
				break
			}
			if entry.IsDir() {
				found.GitDir, certain = dotGit, isGitDir(dotGit)
			} else {
				found.GitDir, certain = followGitFile(dotGit)
			}
			found.Top = dir
			return found, certain
		}
		if _, err := os.Lstat(filepath.Join(dir, "HEAD")); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
		if here, err = os.Stat(dir); err != nil {
			break
		}
	}
	return Location{}, false
}

func isSet(variable string) bool {
	_, set := os.LookupEnv(variable)
	return set
}

// followGitFile reads the .git file of a linked worktree or a submodule.
func followGitFile(path string) (gitDir string, certain bool) {
	line, _ := osfile.ReadLine(path)
	target, found := strings.CutPrefix(line, "gitdir: ")
	if !found {
		return "", false
	}
	gitDir, err := osfile.RealPath(relativeTo(filepath.Dir(path), target))
	if err != nil {
		return "", false
	}
	info, err := os.Stat(gitDir)
	return gitDir, err == nil && osfile.IsOurs(gitDir, info) && isGitDir(gitDir)
}

// isGitDir accepts nothing that git's is_git_directory rejects.
func isGitDir(dir string) bool {
	head, _ := osfile.ReadLine(filepath.Join(dir, "HEAD"))
	detached := len(head) >= 40 && strings.Trim(head, "0123456789abcdef") == ""
	if !detached && !strings.HasPrefix(head, "ref: refs/") {
		return false
	}
	common, err := osfile.ReadLine(filepath.Join(dir, "commondir"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	common = relativeTo(dir, common)
	return osfile.IsDir(common+"/objects") && osfile.IsDir(common+"/refs")
}

// relativeTo does not clean the result, because ".." after a symlink is not a textual matter.
func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path
}
