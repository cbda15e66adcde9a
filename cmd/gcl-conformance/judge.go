package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/conformance/knownfailing"
	"github.com/gcl-lock/gcl/conformance/report"
)

// judge records the cases of play in every report that was asked for, and gives the verdict. Each error from play that
// is not nil is a fault of the run as a whole.
func (f *sharedFlags) judge(cmd *cobra.Command, heading report.Run, total int, verbose bool, known knownfailing.List,
	play func(record func(report.Case)) []error,
) error {
	recorder, err := report.Start(heading, total, report.Outputs{
		Console: cmd.OutOrStdout(), Verbose: verbose, JUnit: f.junit, JSON: f.json, HTML: f.html, Markdown: f.markdown,
	})
	if err != nil {
		return err
	}
	for _, problem := range play(func(c report.Case) {
		if entry, listed := known.Match(c.Name); listed {
			c.Expect(entry.Reason)
		}
		recorder.Add(c)
	}) {
		if problem != nil {
			recorder.Error(problem.Error())
		}
	}
	if _, err = recorder.Finish(); errors.Is(err, report.ErrFailed) {
		return errFailed
	}
	return err
}
