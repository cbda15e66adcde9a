package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// A stage is the directories, environment and processes of one row. A method that ends the row does not return: it
// ends its goroutine, and all the row's processes are killed.
type stage struct {
	run *run
	// impl is nil for a floor.
	impl *adapter.Impl
	// root holds all that the row creates, and dir is where its processes start.
	root, dir string
	// gitDir is set once dir is in a linked worktree.
	gitDir string
	env    []string
	// note is shown beside the row's figure.
	note string
	// schema is the connection string of a row that has a database.
	schema *url.URL

	ctx    context.Context
	cancel context.CancelCauseFunc
	// background counts the goroutines that wait for processes.
	background sync.WaitGroup
	// stderr is a pipe to complaints, shared by all the processes so that none pays for its own.
	stderr     *os.File
	complaints transcript
	cleanups   []func()
}

// An ending stops a row through no fault of its implementation.
type ending struct {
	status report.Status
	reason string
}

func (e ending) Error() string { return e.reason }

// outsidePrefixes start the names of variables that would tie a process to the caller's agent, settings or database.
var outsidePrefixes = slices.Concat(sandbox.AgentPrefixes, []string{"DATABASE_URL", "GIT_CONFIG_GLOBAL", "MUTEX_", "PG"})

func newStage(ctx context.Context, r *run, impl *adapter.Impl) *stage {
	s := &stage{run: r, impl: impl}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// open makes a home, a temporary directory and a working directory.
func (s *stage) open() {
	var err error
	s.root, err = os.MkdirTemp(s.run.scratch, "")
	s.check(err)
	home, temp := filepath.Join(s.root, "home"), filepath.Join(s.root, "tmp")
	s.check(os.Mkdir(temp, 0o777))
	s.write(filepath.Join(home, ".gitconfig"), "[user]\nname = agent\nemail = agent@example.invalid\n[gc]\nauto = 0\n")
	s.enterNewDirectory()
	impl := cmp.Or(s.impl, &adapter.Impl{})
	inherited := sandbox.WithoutPrefixed(impl.Environ(), outsidePrefixes...)
	s.env = slices.Concat(inherited, []string{
		"HOME=" + home, "USERPROFILE=" + home, "LocalAppData=" + home, "TMPDIR=" + temp, "TEMP=" + temp, "TMP=" + temp,
	}, impl.Env)
	var reader *os.File
	reader, s.stderr = s.pipe()
	go io.Copy(&s.complaints, reader) //nolint:errcheck // It ends when the stage closes the pipe.
}

func (s *stage) close() {
	s.cancel(nil)
	s.background.Wait()
	for _, cleanup := range s.cleanups {
		cleanup()
	}
	_ = sandbox.Remove(s.root) // What is left goes with the run's directory.
}

// do runs some work, and returns what ended the row if anything did.
func (s *stage) do(work func()) error {
	s.complaints.reset()
	hung := time.AfterFunc(s.run.Timeout, func() { s.cancel(s.explain("hung: no result after %v", s.run.Timeout)) })
	defer hung.Stop()
	var working sync.WaitGroup
	working.Go(work)
	working.Wait()
	return context.Cause(s.ctx)
}

func (s *stage) stop(cause error) {
	s.cancel(cause)
	runtime.Goexit()
}

func (s *stage) explain(format string, args ...any) error {
	problem := fmt.Sprintf(format, args...)
	if said := strings.TrimSpace(s.complaints.String()); said != "" {
		return fmt.Errorf("%s; standard error ends: %s", problem, said[max(0, len(said)-300):])
	}
	return errors.New(problem)
}

func (s *stage) expect(holds bool, format string, args ...any) {
	if !holds {
		s.stop(s.explain(format, args...))
	}
}

func (s *stage) check(err error) { s.expect(err == nil, "%v", err) }

// require leaves the row out if the implementation or the machine lacks something.
func (s *stage) require(has bool, what string) {
	if !has {
		s.stop(ending{report.NotRun, "needs " + what})
	}
}

func (s *stage) requireProgram(name string) string {
	program, err := exec.LookPath(name)
	s.require(err == nil, name+" on PATH")
	return program
}

// cutShort ends the row with the samples that it has.
func (s *stage) cutShort(format string, args ...any) {
	s.cancel(ending{report.CutShort, fmt.Sprintf(format, args...)})
}

// await polls every millisecond, which bounds the precision of whatever is timed with it.
func (s *stage) await(holds func() bool) {
	for !holds() {
		s.sleep(time.Millisecond)
	}
}

func (s *stage) sleep(d time.Duration) { receive(s, time.After(d)) }

func receive[T any](s *stage, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-s.ctx.Done():
		runtime.Goexit()
	}
	return value
}

func (s *stage) set(entries ...string) { s.env = append(s.env, entries...) }

func (s *stage) enterNewDirectory() {
	var err error
	s.dir, err = os.MkdirTemp(s.root, "work")
	s.check(err)
}

// path takes a relative name to be in the working directory.
func (s *stage) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

func (s *stage) read(name string) string { return sandbox.Read(s.path(name)) }

func (s *stage) write(name, content string) {
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.check(os.WriteFile(s.path(name), []byte(content), 0o666))
}

// pipe is closed with the stage, if not before.
func (s *stage) pipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	s.check(err)
	s.cleanups = append(s.cleanups, func() {
		writer.Close()
		go reader.Close() // On Windows this waits for a read in progress.
	})
	return reader, writer
}
