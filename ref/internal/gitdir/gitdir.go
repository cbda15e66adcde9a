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
	"syscall"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// Each of these changes where git looks for a repository, or what it accepts as one.
var discoveryVariables = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_CEILING_DIRECTORIES", "GIT_TEST_ASSUME_DIFFERENT_OWNER",
}

// pointerLimit is more than any path that a .git, commondir or HEAD file can hold.
const pointerLimit = 8192

// Find returns the git dir of the current directory. If there is none, the error is git's own explanation.
func Find(ctx context.Context) (string, error) {
	if found, certain := Discover(); certain {
		return found.GitDir, nil
	}
	output, err := exec.CommandContext(ctx, "git", "rev-parse", "--absolute-git-dir").Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		return "", errors.New(strings.TrimPrefix(strings.TrimSpace(string(failure.Stderr)), "fatal: "))
	}
	if err != nil {
		return "", err
	}
	return filepath.Clean(strings.TrimSuffix(string(output), "\n")), nil
}

// Location is where Discover found a repository. Its paths have no symlinks.
type Location struct {
	GitDir string
	// Top has the .git entry, and Start is the current directory.
	Top, Start string
}

// Discover walks up from the current directory as git does, and gives up wherever git's configuration has a say: at a
// mount point, another user's files, a bare repository, or anything damaged.
func Discover() (found Location, certain bool) {
	if slices.ContainsFunc(discoveryVariables, isSet) {
		return Location{}, false
	}
	// Unlike os.Getwd, this does not keep the symlinks in $PWD.
	dir, err := syscall.Getwd()
	if err != nil {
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
			if err != nil || !osfile.IsOurs(here) || !osfile.IsOurs(entry) {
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
	line, _ := readPointer(path)
	target, found := strings.CutPrefix(line, "gitdir: ")
	if !found {
		return "", false
	}
	gitDir, err := filepath.EvalSymlinks(relativeTo(filepath.Dir(path), target))
	if err != nil {
		return "", false
	}
	info, err := os.Stat(gitDir)
	return gitDir, err == nil && osfile.IsOurs(info) && isGitDir(gitDir)
}

// isGitDir accepts nothing that git's is_git_directory rejects.
func isGitDir(dir string) bool {
	head, _ := readPointer(filepath.Join(dir, "HEAD"))
	detached := len(head) >= 40 && strings.Trim(head, "0123456789abcdef") == ""
	if !detached && !strings.HasPrefix(head, "ref: refs/") {
		return false
	}
	common, err := readPointer(filepath.Join(dir, "commondir"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	common = relativeTo(dir, common)
	return isDirectory(common+"/objects") && isDirectory(common+"/refs")
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// relativeTo does not clean the result, because ".." after a symlink is not a textual matter.
func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path
}

func readPointer(path string) (string, error) {
	file, info, err := osfile.Open(path, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := osfile.ReadAt(file, 0, min(info.Size(), pointerLimit))
	return strings.TrimRight(string(content), "\r\n"), err
}
