package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/guard"
	"github.com/gcl-lock/gcl/ref/printable"
)

func newGuardClearCommand(name string) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "clear [--force]",
		Short: "Remove what dead holders have left behind",
		Long: `Remove what dead or expired holders have left behind. gcl itself never needs this, but
flock-guard's hooks can be stuck on it. Nothing is removed that is not provably a guard lock
of yours. The exit code is 1 if the guard is held, or if something had to be left.`,
		Example:               "  " + name + " guard clear",
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		ValidArgsFunction:     cobra.NoFileCompletions,
		RunE:                  action(func(ctx context.Context, _ []string) error { return clearGuard(ctx, force) }),
	}
	command.Flags().BoolVar(&force, "force", false, "stop a live holder and its command, and remove flock-guard's fresh locks")
	return command
}

func clearGuard(ctx context.Context, force bool) error {
	done, err := guard.Clear(ctx, ".", force)
	if done.Stopped != nil {
		fmt.Println("stopped", done.Stopped.Who())
	}
	for _, path := range done.Removed {
		fmt.Println("removed", printable.Line(path))
	}
	_, busy := errors.AsType[*guard.BusyError](err)
	switch {
	case busy && force:
		return &exitError{code: exitFailure, cause: err, advice: "It cannot be stopped from here. End it where it runs."}
	case busy:
		return &exitError{code: exitFailure, cause: err, advice: "It was left alone. Wait for it, or end it with --force."}
	case err != nil:
		return explainGuard(err)
	case len(done.Left) > 0:
		return &exitError{code: exitFailure, cause: errors.New("not removed: " + strings.Join(done.Left, "; "))}
	case done.Stopped == nil && len(done.Removed) == 0:
		fmt.Println("nothing to clear")
	}
	return nil
}
