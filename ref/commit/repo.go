package commit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/gitdir"
)

// repo is a checkout, and the way to run git's plumbing in it. All its paths are absolute.
type repo struct {
	program   string
	gitDir    string
	commonDir string
	top       string
	objects   string
	hooks     string
	// prefix leads from top to the caller's directory.
	prefix     string
	hashFormat string
	warn       func(string)
}

// daemonGrace is how long a daemon that a filter has started may keep git's stderr open before we stop listening.
const daemonGrace = 200 * time.Millisecond

// openRepo asks git about the checkout that holds the current directory.
func openRepo(ctx context.Context, warn func(string)) (*repo, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	answer, _, err := output(exec.CommandContext(ctx, program, "rev-parse", "--path-format=absolute", "--git-dir",
		"--git-common-dir", "--show-toplevel", "--git-path", "objects", "--git-path", "hooks", "--show-object-format",
		"--show-prefix"))
	if err != nil {
		return nil, err
	}
	r := &repo{program: program, warn: warn}
	fields := []*string{&r.gitDir, &r.commonDir, &r.top, &r.objects, &r.hooks, &r.hashFormat, &r.prefix}
	lines := strings.SplitN(strings.TrimSuffix(answer, "\n"), "\n", len(fields))
	if len(lines) != len(fields) || !filepath.IsAbs(lines[0]) || !strings.HasPrefix(lines[5], "sha") {
		return nil, errors.New("cannot locate the repository: it takes git 2.34 or later, and a path without line breaks")
	}
	for i, field := range fields {
		*field = lines[i]
	}
	return r, nil
}

// ordinaryRepo is openRepo without a git process, or nil unless everything is where git puts it by default.
func ordinaryRepo(configured settings, warn func(string)) *repo {
	found, certain := gitdir.Discover()
	program, err := exec.LookPath("git")
	prefix := strings.TrimPrefix(found.Start+"/", strings.TrimSuffix(found.Top, "/")+"/")
	// Git respells a prefix on Windows, and on macOS one that is not ASCII.
	if !certain || err != nil || configured.relocated || os.Getenv("GIT_WORK_TREE") != "" ||
		runtime.GOOS == "windows" || strings.ContainsFunc(found.Start, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil
	}
	r := &repo{program: program, gitDir: found.GitDir, top: found.Top, prefix: prefix, hashFormat: "sha1", warn: warn}
	r.commonDir = gitdir.CommonDir(r.gitDir)
	r.objects, r.hooks = filepath.Join(r.commonDir, "objects"), filepath.Join(r.commonDir, "hooks")
	// Git gives these with their symlinks resolved.
	for _, path := range []string{r.objects, r.hooks} {
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			return nil
		}
	}
	return r
}

func (r *repo) sharedIndex() string { return indexPath(r.gitDir) }

func indexPath(gitDir string) string { return filepath.Join(gitDir, "index") }

// plumbing prepares a git command that works on the given index, from the top of the checkout. It runs no hook, takes
// no optional lock, and reads paths literally.
func (r *repo) plumbing(ctx context.Context, index string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, slices.Concat([]string{"-c", "core.hooksPath=" + os.DevNull}, args)...)
	cmd.Dir = r.top
	cmd.Env = append(os.Environ(), "GIT_DIR="+r.gitDir, "GIT_WORK_TREE="+r.top, "GIT_INDEX_FILE="+index,
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_GLOB_PATHSPECS=0", "GIT_ICASE_PATHSPECS=0")
	return cmd
}

// git runs plumbing and returns what it prints.
func (r *repo) git(ctx context.Context, index string, args ...string) (string, error) {
	stdout, _, err := output(r.plumbing(ctx, index, args...))
	return stdout, err
}

// feed runs plumbing with the given input.
func (r *repo) feed(ctx context.Context, index, input string, args ...string) (string, error) {
	cmd := r.plumbing(ctx, index, args...)
	cmd.Stdin = strings.NewReader(input)
	stdout, _, err := output(cmd)
	return stdout, err
}

// query runs plumbing that needs no index and prints one value.
func (r *repo) query(ctx context.Context, args ...string) (string, error) {
	stdout, err := r.git(ctx, r.sharedIndex(), args...)
	return strings.TrimSuffix(stdout, "\n"), err
}

// plumbingError is a failed git command in git's own words.
type plumbingError struct {
	code    int
	message string
}

func (e *plumbingError) Error() string { return e.message }

// exitedWithOne tells git's "no" from its fatal errors.
func exitedWithOne(err error) bool {
	failure, ok := errors.AsType[*plumbingError](err)
	return ok && failure.code == 1
}

func output(cmd *exec.Cmd) (stdout, stderr string, err error) {
	var printed strings.Builder
	var complaints bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &complaints, daemonGrace
	// Read here rather than by cmd, so that WaitDelay can never cut the answer short.
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", "", err
	}
	_, readErr := io.Copy(&printed, pipe)
	err = cmd.Wait()
	stderr = strings.TrimSpace(complaints.String())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		message := strings.TrimPrefix(strings.TrimPrefix(stderr, "fatal: "), "error: ")
		if message == "" {
			message = fmt.Sprintf("git: %v", exit)
		}
		return printed.String(), stderr, &plumbingError{code: exit.ExitCode(), message: message}
	}
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		err = readErr
	}
	return printed.String(), stderr, err
}

// splitNUL splits the output of a git command that was given -z.
func splitNUL(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

// joinNUL is the reverse of splitNUL.
func joinNUL(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, "\x00") + "\x00"
}
