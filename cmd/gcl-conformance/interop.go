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
	"github.com/gcl-lock/gcl/conformance/knownfailing"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/suite"
)

func init() { subcommands = append(subcommands, newInteropCommand) }

type interopOptions struct {
	*sharedFlags
	interop.Options
	patterns []string
	verbose  bool
}

func newInteropCommand() *cobra.Command {
	var options interopOptions
	cmd := &cobra.Command{
		Use:   "interop IMPL IMPL...",
		Short: "Test implementations against each other: every pair, then all at once",
		Long: `Test implementations against each other: every pair, then all at once.

The cases are alone/A, blocks/A/B, steals/A/B, respects-claim/A/B, clears-claim/A/B and hammer.
In the hammer, all take turns on one lock and make real commits, while holders are killed or hang.`,
		Example: `  gcl-conformance interop --html interop.html ./gcl ./git-commit-lock.sh
  gcl-conformance interop --case hammer --rounds 100 --workers 4 ./gcl ./git-commit-lock.sh`,
		Args: cobra.MinimumNArgs(2),
		RunE: options.run,
	}
	options.sharedFlags = addSharedFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&options.patterns, "case", nil, "run only the cases with this name, topic or requirement id, a `glob`; may be repeated")
	flags.BoolVarP(&options.verbose, "verbose", "v", false, "print a line for every case")
	flags.Uint64Var(&options.Seed, "seed", 0, "seed of the hammer (default random)")
	flags.IntVar(&options.Rounds, "rounds", 10, "rounds of the hammer, each with one holder that is killed or hangs")
	flags.IntVar(&options.Workers, "workers", 2, "workers for each implementation")
	flags.IntVar(&options.Holds, "holds", 2, "turns for each worker in each round")
	flags.IntVar(&options.Jobs, "jobs", 4*runtime.GOMAXPROCS(0), "pair cases to run at once")
	flags.DurationVar(&options.Timeout, "timeout", time.Minute, "fail a case in which nothing happens for so long")
	flags.StringVar(&options.WorkDir, "work-dir", os.TempDir(), "the `directory` for each case's repository, which is kept if the case fails")
	return cmd
}

func (o *interopOptions) run(cmd *cobra.Command, implPaths []string) error {
	s, err := suite.Load(o.profile)
	if err != nil {
		return err
	}
	if o.profile != interop.Profile {
		return fmt.Errorf("interop has cases for the profile %s only", interop.Profile)
	}
	if err := o.Prepare(len(implPaths)); err != nil {
		return err
	}
	o.Seed = cmp.Or(o.Seed, 1+rand.Uint64N(math.MaxUint32))
	known, err := knownfailing.Load(o.knownFailing...)
	if err != nil {
		return err
	}
	impls, problems, err := resolveAll(cmd.Context(), implPaths, o.Timeout)
	if err != nil {
		return err
	}
	cases, err := selectCases(s, interop.Cases(impls), o.patterns, func(c interop.Case) suite.Case {
		return suite.Case{Name: c.Name, Requirements: c.Requirements}
	})
	if err != nil {
		return err
	}
	heading := describeAll(cmd, s, impls)
	heading.Seed = o.Seed
	return o.judge(cmd, heading, len(cases), o.verbose, known, func(record func(report.Case)) []error {
		interrupt := interop.Run(cmd.Context(), cases, o.Options, func(c report.Case) {
			c.Rerun = o.rerunCommand(c, implPaths)
			record(c)
		})
		return append(problems, known.Check(s.Names()), interrupt)
	})
}

// rerunCommand names every implementation, since a case's name can depend on them all.
func (o *interopOptions) rerunCommand(c report.Case, implPaths []string) string {
	words := []string{os.Args[0], "interop", "--case", c.Name}
	if c.Name == interop.Hammer {
		words = append(words, fmt.Sprint("--seed=", o.Seed), fmt.Sprint("--rounds=", o.Rounds),
			fmt.Sprint("--workers=", o.Workers), fmt.Sprint("--holds=", o.Holds))
	}
	return commandLine(slices.Concat(words, []string{"--"}, implPaths))
}
