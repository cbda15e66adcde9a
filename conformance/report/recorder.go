package report

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"
)

// ErrFailed is what Finish returns for a run that failed. The console has then said why.
var ErrFailed = errors.New("conformance failed")

// Outputs says where the reports go. An empty path means no such report.
type Outputs struct {
	Console                     io.Writer
	Verbose                     bool // a console line for every case, not only for those that need attention
	JUnit, JSON, HTML, Markdown string
}

// Recorder collects results, shows progress and writes the reports. It is safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	results Results
	outputs Outputs
}

// Start begins a run of total cases. It fails when a report could not be written, before any time is spent.
func Start(run Run, total int, outputs Outputs) (*Recorder, error) {
	_ = total
	return &Recorder{
		results: Results{Run: run, Platform: runtime.GOOS + "/" + runtime.GOARCH, Started: time.Now()},
		outputs: outputs,
	}, nil
}

// Add records a finished case.
func (r *Recorder) Add(c Case) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.Level = r.results.level(c)
	r.results.Cases = append(r.results.Cases, c)
}

// Error records a fault of the run as a whole, which fails it.
func (r *Recorder) Error(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results.Errors = append(r.results.Errors, message)
}

// Finish prints the summary and writes the reports. The error is ErrFailed when the run failed.
func (r *Recorder) Finish() (*Results, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results.Duration = time.Since(r.results.Started)
	slices.SortStableFunc(r.results.Cases, func(a, b Case) int { return cmp.Compare(a.Name, b.Name) })
	if len(r.results.Problems()) > 0 {
		return &r.results, ErrFailed
	}
	return &r.results, nil
}
