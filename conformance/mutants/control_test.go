package mutants

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/suite"
)

// A control is an implementation without a mutant's edits.
type control struct {
	suite *suite.Suite
	impl  *adapter.Impl
	// passed holds the names of the cases that it has passed.
	passed sync.Map
}

func (c *control) passes(ctx context.Context, name string) bool {
	if _, known := c.passed.Load(name); !known {
		cases, _ := c.suite.Select([]string{name})
		_ = c.suite.Run(ctx, c.impl, cases, suite.Limits{}.OrDefaults(c.impl), func(result report.Case) {
			if result.Outcome == report.Passed {
				c.passed.Store(name, nil)
			}
		})
	}
	_, passed := c.passed.Load(name)
	return passed
}

// tellApart returns the first case that the mutant fails and the control passes, or nil.
func (c *control) tellApart(ctx context.Context, mutant *adapter.Impl, cases []suite.Case, limits suite.Limits) *report.Case {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var caught atomic.Pointer[report.Case]
	// The only error is that we have cut the run short.
	_ = c.suite.Run(ctx, mutant, cases, limits, func(result report.Case) {
		if result.Outcome == report.Failed && c.passes(ctx, result.Name) && caught.CompareAndSwap(nil, &result) {
			cancel()
		}
	})
	return caught.Load()
}
