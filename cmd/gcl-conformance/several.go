package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/suite"
)

// This file has what the subcommands that take several implementations share.

// resolveAll returns the implementations, and a problem for each that did not say what it claims.
func resolveAll(ctx context.Context, paths []string, timeout time.Duration) (impls []*adapter.Impl, problems []error, err error) {
	for _, path := range paths {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		impl, err := adapter.Resolve(ctx, path)
		cancel()
		if err != nil && !errors.Is(err, adapter.ErrUnresponsive) {
			return nil, nil, err
		}
		impls, problems = append(impls, impl), append(problems, err)
	}
	return impls, problems, nil
}

// selectCases puts a subcommand's own cases in place of the suite's, and returns those that the patterns select.
func selectCases[Case any](s *suite.Suite, cases []Case, patterns []string, describe func(Case) suite.Case) ([]Case, error) {
	s.Cases = nil
	for _, c := range cases {
		s.Cases = append(s.Cases, describe(c))
	}
	selected, err := s.Select(patterns)
	return slices.DeleteFunc(cases, func(c Case) bool {
		name := describe(c).Name
		return !slices.ContainsFunc(selected, func(wanted suite.Case) bool { return wanted.Name == name })
	}), err
}

// describeAll returns the heading of the report.
func describeAll(cmd *cobra.Command, s *suite.Suite, impls []*adapter.Impl) report.Run {
	heading := s.Describe(impls[0], false)
	heading.Command = cmd.Name()
	for _, impl := range impls[1:] {
		heading.Implementations = append(heading.Implementations, s.Describe(impl, false).Implementations...)
	}
	return heading
}
