package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/keeper"
)

// exitUnverifiable is what the spec's release functions return. run has the command's code to report instead.
const exitUnverifiable = 2

func newReleaseCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use:   "release TOKEN",
		Short: "End a hold that acquire began",
		Long: `End the hold whose token 'acquire' printed. No other hold is ever ended.

Exit codes:
   0  the hold was sound, and the lock is free
   1  the hold was sound, but the lock file could not be removed
   2  the lock file read empty, so the hold cannot be verified
  96  not a token, or that of a hold which acquire did not begin
  98  the hold had been stolen or had ended, or no hold has this token`,
		Example: `  token=$(` + name + ` acquire) || exit
  ` + name + ` release "$token"`,
		DisableFlagsInUseLine: true,
		ValidArgsFunction:     cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("release needs the token that acquire printed, and nothing else")
			}
			return nil
		},
		RunE: action(func(ctx context.Context, args []string) error {
			config, err := commitlock.ConfigFromEnv(ctx, warn)
			if err != nil {
				return err
			}
			return releaseFailure(keeper.Release(ctx, config, strings.TrimSpace(args[0])))
		}),
	}
}

func releaseFailure(err error) error {
	switch {
	case errors.Is(err, keeper.ErrNotAToken), errors.Is(err, keeper.ErrNotKept), errors.Is(err, keeper.ErrUnreachable):
		return &exitError{code: exitMisuse, cause: err}
	case errors.Is(err, keeper.ErrUnknownToken):
		return &exitError{code: exitLost, cause: err,
			advice: "Check the token, and that this is the checkout in which you acquired. 'git commit-lock status' shows the holder."}
	case errors.Is(err, commitlock.ErrUnverifiable):
		return &exitError{code: exitUnverifiable, cause: err, advice: "It was left in place, so check 'git log'."}
	case errors.Is(err, commitlock.ErrLeftover):
		return &exitError{code: exitFailure, cause: err,
			advice: "The work was done under the lock, but waiters are blocked until that file can be replaced."}
	}
	return err
}
