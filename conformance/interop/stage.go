package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/conformance/history"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const (
	lockName = "commit.lock"
	// searchLimit bounds the model checker, for each round.
	searchLimit = time.Minute
	// shownOutputs bounds the wrappers whose output a failure shows.
	shownOutputs = 8
)

// stage is the repository of one case, with its actors and their clock.
type stage struct {
	options                             Options
	dir, repo, gitDir, lock, claim, log string
	// temp takes the temporary files that killed processes leave.
	temp string
	// ctx ends when the stage stalls: no command has started and no wrapper has exited for options.Timeout.
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	opened   time.Time
	// settled is the history that has been checked, and actors are those that have started since.
	settled history.History

	mu     sync.Mutex
	actors []*actor
	latest time.Duration
}

func newStage(ctx context.Context, options Options) (*stage, error) {
	dir, err := os.MkdirTemp(options.WorkDir, "gcl-interop-")
	if err != nil {
		return nil, err
	}
	s := &stage{options: options, dir: dir, repo: filepath.Join(dir, "repo"), opened: time.Now()}
	s.gitDir = filepath.Join(s.repo, ".git")
	s.lock, s.log = filepath.Join(s.gitDir, lockName), filepath.Join(s.gitDir, "git-commit-lock.log")
	s.claim = s.lock + ".next"
	if err = sandbox.InitRepository(s.repo); err == nil {
		s.temp, err = os.MkdirTemp("", "gclc-")
	}
	if err != nil {
		return nil, errors.Join(err, sandbox.Remove(dir))
	}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.watchdog = time.AfterFunc(options.Timeout, func() { s.cancel(fmt.Errorf("nothing had happened for %v", options.Timeout)) })
	return s, nil
}

// now never gives the same time twice, so that the history keeps its order where the clock is coarse.
func (s *stage) now() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = max(s.latest+1, time.Since(s.opened))
	return s.latest
}

func (s *stage) progressed() { s.watchdog.Reset(s.options.Timeout) }

func (s *stage) enrol(a *actor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.actors = append(s.actors, a)
}

// current is the history that has not been settled. It is for use while no actor is being driven.
func (s *stage) current() history.History {
	var holds history.History
	for _, a := range s.actors {
		holds = append(holds, a.Hold)
	}
	return holds
}

// settle checks what has happened since the lock was last free. Everyone has finished, so it must be free again.
func (s *stage) settle() error {
	holds := s.current()
	if violation := holds.Check(searchLimit); violation != nil {
		return violation
	}
	if sandbox.Exists(s.lock) {
		return violation("REL-1", "the lock is gone once everyone has finished", "it is %s", sandbox.Describe(s.lock))
	}
	s.settled, s.actors = append(s.settled, holds...), nil
	return nil
}

// close ends every process.
func (s *stage) close() {
	s.watchdog.Stop()
	s.cancel(nil)
	for _, a := range s.actors {
		a.close()
	}
	_ = sandbox.Remove(s.temp) // no fault of an implementation, and no reason to lose the verdict
}

func (s *stage) lockDirectory() string {
	names := []string{lockName, lockName + ".next"}
	entries, _ := os.ReadDir(s.gitDir) // The two names are then shown as absent.
	for _, entry := range entries {
		if name := entry.Name(); strings.Contains(name, ".lock") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for i, name := range names {
		names[i] += ": " + sandbox.Describe(filepath.Join(s.gitDir, name))
	}
	return strings.Join(names, "\n")
}

// transcript is what the unsettled wrappers printed, and the end of the log.
func (s *stage) transcript() string {
	var lines []string
	for _, a := range s.actors {
		if output := strings.TrimSpace(a.wrapper.Stdout() + a.wrapper.Stderr()); output != "" && len(lines) < shownOutputs {
			lines = append(lines, fmt.Sprintf("%s printed: %.400s", a.Name, output))
		}
	}
	if log := strings.Split(strings.TrimSpace(sandbox.Read(s.log)), "\n"); log[0] != "" {
		lines = append(append(lines, "the log ends:"), log[max(0, len(log)-12):]...)
	}
	return strings.Join(lines, "\n")
}

func (s *stage) saveHistory() error {
	text, err := json.MarshalIndent(append(s.settled, s.current()...), "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, "history.json"), text, 0o666)
}
