package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// Limits bound a run.
type Limits struct {
	// Jobs is how many cases run at once.
	Jobs int
	// Patience bounds each wait within a case.
	Patience time.Duration
	// Timeout bounds the whole run.
	Timeout time.Duration
}

// OrDefaults fills the limits that are zero. Cases mostly wait, so many can share a core, unless processes are slow to
// start.
func (l Limits) OrDefaults(impl *adapter.Impl) Limits {
	jobsPerCore, patience, timeout := 10, 15*time.Second, 110*time.Second
	if impl.Shell == adapter.PowerShell || runtime.GOOS == "windows" {
		jobsPerCore, patience, timeout = 3, 45*time.Second, 20*time.Minute
	}
	return Limits{
		Jobs: cmp.Or(l.Jobs, jobsPerCore*runtime.GOMAXPROCS(0)), Patience: cmp.Or(l.Patience, patience), Timeout: cmp.Or(l.Timeout, timeout),
	}
}

// Describe returns the heading of a run's report.
func (s *Suite) Describe(impl *adapter.Impl, strict bool) report.Run {
	run := report.Run{
		Command: "run", Profile: s.Profile.Name, Strict: strict,
		Implementations: []report.Implementation{{Name: impl.Name, Path: impl.Path, Capabilities: impl.Capabilities}},
	}
	for _, r := range s.Requirements {
		run.Requirements = append(run.Requirements, r.Requirement)
	}
	return run
}

// Run plays cases against an implementation and passes each result to record, which must be safe for concurrent use.
// When ctx ends, it ends the cases under way and returns an error that says how many have no result.
func (s *Suite) Run(ctx context.Context, impl *adapter.Impl, cases []Case, limits Limits, record func(report.Case)) error {
	queue := make(chan Case, len(cases))
	for _, slow := range []bool{true, false} {
		for _, c := range slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return c.Slow != slow }) {
			if reason := s.unclaimed(c, impl); reason != "" {
				record(report.Case{Name: c.Name, Requirements: c.Requirements, Outcome: report.NotClaimed, Reason: reason})
			} else {
				queue <- c
			}
		}
	}
	close(queue)
	var (
		workers    sync.WaitGroup
		unfinished = make(chan Case, len(cases))
	)
	for range min(limits.Jobs, len(queue)) {
		workers.Go(func() {
			for c := range queue {
				if result, finished := s.play(ctx, impl, c, limits.Patience); finished {
					record(result)
				} else {
					unfinished <- c
				}
			}
		})
	}
	workers.Wait()
	if len(unfinished) > 0 {
		return fmt.Errorf("%w: %d of %d cases have no result", context.Cause(ctx), len(unfinished), len(cases))
	}
	return nil
}

func (s *Suite) play(ctx context.Context, impl *adapter.Impl, c Case, patience time.Duration) (result report.Case, finished bool) {
	if ctx.Err() != nil {
		return result, false
	}
	started := time.Now()
	verdict, err := playInNewRoot(ctx, job{
		Profile: s.Profile.Name, Case: c.Name, Impl: impl, Cast: s.cast, Patience: patience, env: s.shared,
	})
	if errors.Is(err, process.ErrHung) {
		return result, false
	}
	if err != nil {
		c.Requirements = nil // So it counts as a MUST, whatever the case is about.
		verdict = sandbox.Verdict{Outcome: report.Failed, Failure: &report.Failure{Expected: "the case can be played", Actual: err.Error()}}
	}
	return report.Case{
		Name: c.Name, Requirements: c.Requirements, Outcome: verdict.Outcome, Reason: verdict.Reason,
		Failure: verdict.Failure, Duration: time.Since(started),
	}, true
}

func playInNewRoot(ctx context.Context, j job) (sandbox.Verdict, error) {
	// The name is short because a socket's whole path has to fit in 104 bytes.
	root, err := os.MkdirTemp("", "gclc-")
	if err != nil {
		return sandbox.Verdict{}, err
	}
	defer sandbox.Remove(root) //nolint:errcheck // no fault of the implementation, and no reason to lose the verdict
	// Git prints absolute paths with their links resolved.
	if j.Root, err = filepath.Abs(root); err == nil {
		j.Root, err = filepath.EvalSymlinks(j.Root)
	}
	if err != nil {
		return sandbox.Verdict{}, err
	}
	return j.dispatch(ctx)
}
