// Package sandbox is the stage on which one case is played: its directories, its environment, the processes of the
// implementation, and its verdict. Scripts and ginkgo specs both act through it.
package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/report"
)

// Verdict is how a case ended.
type Verdict struct {
	Outcome report.Outcome
	Reason  string
	Failure *report.Failure
}

// Box is the stage of one case. A method that fails the case does not return: it panics, and Play recovers.
type Box struct {
	Impl *adapter.Impl
	// Root holds all that the case creates. Work is where it starts, and Marks is for the files by which commands tell
	// the case where they are.
	Root, Work, Marks string
	// Dir is the directory in which processes start.
	Dir string
	// Patience bounds each wait. No passing case comes near it.
	Patience time.Duration
	// Evidence returns the state of the protocol's files, for the report of a failure.
	Evidence func() string
	// Wrap, if set, takes the place of Impl.Run, for a protocol that has no `run`.
	Wrap func(argv []string, options ...string) []string
	// Secrets holds pairs of a text that no report may show and what is shown in its place.
	Secrets []string

	env        []string
	restricted bool
	gate       *intercept.Gate
	remembered map[string]snapshot

	mu          sync.Mutex
	gatePending bool
	actors      []*Actor
	steps       []string

	concluded sync.Once
	verdicts  chan Verdict
}

// stop is the panic that ends a case once its verdict is in.
type stop struct{}

// Play runs a case in root, an empty directory, and ends all its processes.
func Play(impl *adapter.Impl, root string, patience time.Duration, play func(*Box)) Verdict {
	b := &Box{
		Impl: impl, Root: root, Work: filepath.Join(root, "work"), Marks: filepath.Join(root, "marks"),
		Patience: patience, Evidence: func() string { return "" }, remembered: map[string]snapshot{},
		verdicts: make(chan Verdict, 1),
	}
	go func() {
		defer func() {
			if r := recover(); r != nil && r != (stop{}) {
				panic(r)
			}
		}()
		temp := filepath.Join(root, "tmp")
		for _, dir := range []string{b.Work, b.Marks, temp} {
			b.Check(os.Mkdir(dir, 0o777))
		}
		b.Dir, b.env = b.Work, impl.Environ("TMPDIR="+temp, "TMP="+temp, "TEMP="+temp)
		play(b)
		b.conclude(Verdict{Outcome: report.Passed})
	}()
	// A failed case is not waited for: testscript's clean-up blocks for as long as a background job's child lives.
	verdict := <-b.verdicts
	for _, a := range b.started() {
		a.Close()
	}
	return verdict
}

// conclude keeps the first verdict, since what goes wrong after it is only a consequence.
func (b *Box) conclude(verdict Verdict) {
	b.concluded.Do(func() { b.verdicts <- verdict })
	panic(stop{})
}

// Fail ends the case as failed.
func (b *Box) Fail(expected, actual string) {
	short := strings.NewReplacer(append([]string{b.Work, "$WORK", b.Marks, "$MARKS", b.Root, "$ROOT"}, b.Secrets...)...).Replace
	b.conclude(Verdict{Outcome: report.Failed, Failure: &report.Failure{
		Expected: short(expected), Actual: short(actual), LockDir: short(b.Evidence()), Output: short(b.transcript()),
	}})
}

// Skip ends the case as not runnable here.
func (b *Box) Skip(reason string) { b.conclude(Verdict{Outcome: report.NotRunnable, Reason: reason}) }

// Check fails the case on an error. The cause is usually a file that the implementation should have left in place.
func (b *Box) Check(err error) {
	if err != nil {
		b.Fail("this step can be carried out", err.Error())
	}
}

// Step adds a line to the transcript that a failure shows.
func (b *Box) Step(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.steps = append(b.steps, fmt.Sprintf(format, args...))
}

func (b *Box) transcript() string {
	b.mu.Lock()
	lines := slices.Clone(b.steps)
	b.mu.Unlock()
	const shown = 8
	actors := b.started()
	for _, a := range actors[max(0, len(actors)-shown):] {
		lines = append(lines, a.describe())
	}
	if b.gate != nil {
		calls := intercept.Fold(b.gate.Calls())
		lines = append(lines, "last calls: "+strings.Join(calls[max(0, len(calls)-2*shown):], ", "))
	}
	return strings.Join(lines, "\n")
}

// Set sets NAME=value entries in the environment of processes started from now on.
func (b *Box) Set(entries ...string) { b.env = append(b.env, entries...) }

// Use makes another implementation the one that is started from now on.
func (b *Box) Use(impl *adapter.Impl) {
	b.env = slices.DeleteFunc(b.env, func(entry string) bool { return slices.Contains(b.Impl.Env, entry) })
	b.Impl = impl
	b.Set(impl.Env...)
}

// Unset removes a variable from that environment.
func (b *Box) Unset(name string) { b.UnsetPrefixed(name + "=") }

// UnsetPrefixed removes every entry that starts with one of the prefixes.
func (b *Box) UnsetPrefixed(prefixes ...string) { b.env = WithoutPrefixed(b.env, prefixes...) }

// WithoutPrefixed deletes from an environment every entry that starts with one of the prefixes.
func WithoutPrefixed(env []string, prefixes ...string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// AgentPrefixes start the names of variables that would tie a process to the caller's agent, or to its settings.
var AgentPrefixes = []string{
	"CLAUDE", "CMUX_", "CODEX_", "CURSOR_", "DIBS_", "GCL_GUARD_", "GEMINI_", "LAICLUSE_", "OPENCODE", "PLUGIN_ROOT", "XDG_",
}

// Environ returns that environment.
func (b *Box) Environ() []string { return slices.Clone(b.env) }

// Within polls until cond holds, and reports whether it did so in time.
func Within(limit time.Duration, cond func() bool) bool {
	end := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 16*time.Millisecond) {
		// The clock is read first, so that the last look is never from before the deadline.
		late := time.Now().After(end)
		if cond() {
			return true
		}
		if late {
			return false
		}
		time.Sleep(pause)
	}
}

// Await waits until cond holds, and fails the case if it never does.
func (b *Box) Await(expected string, cond func() bool) {
	if !Within(b.Patience, cond) {
		b.Fail(expected, fmt.Sprintf("it did not happen within %v", b.Patience))
	}
}

// Gate returns the case's gate for the given files. The first call puts the next process that starts behind it.
func (b *Box) Gate(paths ...string) *intercept.Gate {
	if b.gate == nil {
		b.gate, b.gatePending = intercept.New(paths...), true
	}
	return b.gate
}

// Remove deletes a case's root, whatever permissions the case left in it.
func Remove(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this could not mend.
		}
		return nil
	})
	return os.RemoveAll(root)
}
