package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/guard"
	"github.com/gcl-lock/gcl/ref/signals"
)

func newGuardCommand(name string) *cobra.Command {
	command := &cobra.Command{
		Use:   "guard COMMAND",
		Short: "Keep package installs in a repository's worktrees apart",
		Long: `Keep package installs apart. All worktrees of a repository share one guard, which also
excludes, and is excluded by, the hooks of flock-guard.`,
		Example:               "  " + name + " guard run -- npm install\n  " + name + " guard status",
		DisableFlagsInUseLine: true,
		Args:                  noSuchCommand,
		RunE:                  func(*cobra.Command, []string) error { return errors.New("no command was given") },
	}
	command.AddCommand(newGuardRunCommand(name), newGuardStatusCommand(name), newGuardClearCommand(name), &cobra.Command{
		Use:     "capabilities",
		Short:   "List the parts of the guard's protocol that this program implements",
		Example: "  " + name + " guard capabilities | grep -x run",
		Args:    cobra.NoArgs,
		RunE: action(func(context.Context, []string) error {
			_, err := fmt.Println("run\nstatus\nclear\nhook")
			return err
		}),
	}, &cobra.Command{
		Use:    "keep",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			signals.SurviveBrokenPipes()
			return guard.Keep(signals.Catch(ctx), os.Stdin, os.Stdout)
		}),
	}, &cobra.Command{
		Use:    "reap",
		Hidden: true,
		RunE:   action(func(_ context.Context, args []string) error { return guard.Reap(args) }),
	})
	return command
}

// explainGuard gives the guard's errors the exit codes that the commit lock's have.
func explainGuard(err error) error {
	if busy, ok := errors.AsType[*guard.BusyError](err); ok {
		return &exitError{code: exitTimeout, cause: fmt.Errorf("timed out after %s: %w", roughly(busy.Waited), err),
			advice: "Nothing was run. Try again, or wait longer with --wait 30m. Do not install without the guard."}
	} else if errors.Is(err, guard.ErrLost) {
		return &exitError{code: exitLost, cause: err, advice: "The command ran to its end, but another install may have " +
			"run at the same time. Check the lockfile with 'git diff', then run the install again under the guard."}
	} else if errors.Is(err, guard.ErrUnusable) {
		return &exitError{code: exitMisuse, cause: err, advice: "Nothing was run."}
	}
	return err
}
