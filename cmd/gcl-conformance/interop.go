package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/conformance/interop"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/suite"
)

func init() { subcommands = append(subcommands, newInteropCommand) }

type interopOptions struct {
	*severalFlags
	interop.Options
}

func newInteropCommand() *cobra.Command {
	var options interopOptions
	cmd := &cobra.Command{
		Use:   "interop IMPL IMPL...",
		Short: "Test implementations against each other: every pair, then all at once",
		Long: `Test implementations against each other: every pair, then all at once.

For the commit lock, the cases are alone/A, blocks/A/B, steals/A/B, respects-claim/A/B, clears-claim/A/B and hammer.
In the hammer, all take turns on one lock and make real commits, while holders are killed or hang.
The other profiles have hammers of a fixed size, and keep no directory.`,
		Example: `  gcl-conformance interop --html interop.html ./gcl ./git-commit-lock.sh
  gcl-conformance interop --case hammer --rounds 100 --workers 4 ./gcl ./git-commit-lock.sh`,
		Args: cobra.MinimumNArgs(2),
		RunE: options.run,
	}
	options.severalFlags = addSeveralFlags(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&options.Seed, "seed", 0, "seed of the hammer (default random)")
	flags.IntVar(&options.Rounds, "rounds", 10, "rounds of the hammer, each with one holder that is killed or hangs")
	flags.IntVar(&options.Workers, "workers", 2, "workers for each implementation")
	flags.IntVar(&options.Holds, "holds", 2, "turns for each worker in each round")
	flags.IntVar(&options.Jobs, "jobs", 4*runtime.GOMAXPROCS(0), "pair cases to run at once")
	flags.DurationVar(&options.Timeout, "timeout", time.Minute, "fail a case in which nothing happens for so long")
	flags.StringVar(&options.WorkDir, "work-dir", os.TempDir(), "the `directory` for each case's repository, which is kept if the case fails")
	return cmd
}

// A player plays the selected cases, and passes on each result.
type player func(record func(report.Case)) error

func (o *interopOptions) run(cmd *cobra.Command, implPaths []string) error {
	if err := o.Prepare(len(implPaths)); err != nil {
		return err
	}
	o.Seed = cmp.Or(o.Seed, 1+rand.Uint64N(math.MaxUint32))
	l, err := o.lineUp(cmd.Context(), implPaths, o.Timeout)
	if err != nil {
		return err
	}
	choose := o.profileCases
	if o.profile == interop.Profile {
		choose = o.commitLockCases
	}
	total, play, err := choose(cmd, l)
	if err != nil {
		return err
	}
	stop, err := l.suite.Start(cmd.Context())
	if err != nil {
		return err
	}
	defer stop()
	heading := l.heading(cmd)
	heading.Seed = o.Seed
	return o.judge(cmd, heading, total, o.verbose, l.known, func(record func(report.Case)) []error {
		interrupt := play(func(c report.Case) {
			c.Rerun = o.rerunCommand(c, implPaths)
			record(c)
		})
		return append(l.problems, l.known.Check(l.suite.Names()), interrupt)
	})
}

func (o *interopOptions) commitLockCases(cmd *cobra.Command, l lineUp) (int, player, error) {
	cases, err := selectCases(l.suite, interop.Cases(l.impls), o.patterns, func(c interop.Case) suite.Case {
		return suite.Case{Name: c.Name, Requirements: c.Requirements}
	})
	return len(cases), func(record func(report.Case)) error { return interop.Run(cmd.Context(), cases, o.Options, record) }, err
}

func (o *interopOptions) profileCases(cmd *cobra.Command, l lineUp) (int, player, error) {
	for _, flag := range []string{"rounds", "workers", "holds", "work-dir"} {
		if cmd.Flags().Changed(flag) {
			return 0, nil, fmt.Errorf("--%s is for the profile %s only", flag, interop.Profile)
		}
	}
	l.suite.UseInterop(l.impls, o.Seed)
	cases, err := l.suite.Select(o.patterns)
	limits := suite.Limits{Jobs: o.Jobs, Patience: o.Timeout}
	return len(cases), func(record func(report.Case)) error {
		return l.suite.Run(cmd.Context(), l.impls[0], cases, limits, record)
	}, err
}

// rerunCommand names every implementation, since a case's name can depend on them all.
func (o *interopOptions) rerunCommand(c report.Case, implPaths []string) string {
	words := []string{os.Args[0], "interop", "--case", c.Name}
	switch {
	case o.profile != interop.Profile:
		words = append(words, "--profile", o.profile, fmt.Sprint("--seed=", o.Seed))
	case c.Name == interop.Hammer:
		words = append(words, fmt.Sprint("--seed=", o.Seed), fmt.Sprint("--rounds=", o.Rounds),
			fmt.Sprint("--workers=", o.Workers), fmt.Sprint("--holds=", o.Holds))
	}
	return commandLine(slices.Concat(words, []string{"--"}, implPaths))
}
