package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/signals"
)

// commitStepName is the hidden command through which git's hooks call back during a commit.
const commitStepName = "commit-step"

func newCommitCommand(name string) *cobra.Command {
	var lock lockFlags
	var options commitFlags
	command := &cobra.Command{
		Use:   "commit -m MSG [flags] (-- PATH... | --patch FILE)",
		Short: "Commit exactly the named paths, or a patch",
		Long: `Wait for the commit lock, commit exactly the named paths or the hunks of a patch,
and print the commit's id.

Paths are files or directories, not patterns, and are taken as they are at the time of
the call. Whatever else is staged or edited stays as it is. The commit is made by your
own git, with its hooks, filters and signing. Any exit code but 0 means that no commit
was made.`,
		Example: `  ` + name + ` commit -m 'Fix the parser' -- src/parser.go docs
  ` + name + ` commit -m 'Rename a flag' --patch mine.patch
  ` + name + ` commit -m 'Fix the lexer' --amend=3f2a9c1`,
		DisableFlagsInUseLine: true,
		Args:                  func(_ *cobra.Command, paths []string) error { return options.check(paths) },
		RunE: action(func(ctx context.Context, paths []string) error {
			// Signals are not caught yet, so that they can end a read from the terminal.
			request, err := options.request(paths)
			if err != nil {
				return err
			}
			useOneProcessor()
			ctx = signals.Catch(ctx)
			config, err := lock.config(ctx, "commit")
			if err != nil {
				return err
			}
			pending, err := commit.Prepare(ctx, config, request)
			if err != nil {
				return commitFailure(err)
			}
			defer pending.Close()
			result, err := commitUnderLock(ctx, config, pending)
			if err != nil {
				return commitFailure(err)
			}
			options.print(result)
			pending.Maintain()
			return nil
		}),
	}
	options.addTo(command)
	lock.addTo(command)
	return command
}

// commitUnderLock reports a commit that landed as a success even if the hold was then lost. It was checked as it landed,
// and a caller who heard of a failure would make it again.
func commitUnderLock(ctx context.Context, config commitlock.Config, pending *commit.Pending) (result commit.Result, err error) {
	err = underLock(ctx, config, func(hold *commitlock.Hold) (err error) {
		result, err = pending.Commit(ctx, hold)
		return err
	})
	if result.Commit == "" {
		return result, err
	}
	if errors.Is(err, commitlock.ErrLost) {
		warn(err.Error() + ", but the commit was made")
	}
	return result, nil
}

func commitFailure(err error) error {
	if errors.Is(err, commitlock.ErrLost) {
		return &exitError{code: exitLost, cause: err,
			advice: "Nothing was committed. Try again; if the hooks need more time, pass --lease 30m."}
	}
	explained := explain(explainIndex(err))
	if explained.code == exitFailure && !errors.Is(err, commit.ErrNothingToCommit) {
		explained.advice = "Nothing was committed."
	}
	return explained
}

// print cannot fail the command, since the commit has been made.
func (f *commitFlags) print(result commit.Result) {
	signals.SurviveBrokenPipes()
	var err error
	if f.json {
		err = printJSON(result)
	} else if !f.quiet {
		_, err = fmt.Println(result.Commit)
	}
	if err != nil {
		warn(fmt.Sprintf("commit %s was made, but could not be printed: %v", result.Commit, err))
	}
}

func newCommitStepCommand() *cobra.Command {
	return &cobra.Command{
		Use:                commitStepName,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: action(func(ctx context.Context, args []string) error {
			err := commit.Step(ctx, args, warn)
			if exited, ok := errors.AsType[*exec.ExitError](err); ok {
				return &exitError{code: max(exited.ExitCode(), exitFailure)}
			} else if errors.Is(err, commit.ErrReported) {
				return &exitError{code: exitFailure}
			}
			return err
		}),
	}
}
