package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/commitlock"
)

// handOver is what a hold does about the index before and after its work.
type handOver struct{ keepIndex bool }

func (h *handOver) addTo(command *cobra.Command) {
	command.Flags().BoolVar(&h.keepIndex, "keep-index", false,
		"leave what was staged in the index, even if the command fails or is killed")
}

// around takes any error from work to mean that the hold failed.
func (h *handOver) around(ctx context.Context, config commitlock.Config, hold *commitlock.Hold, work func() error) error {
	begun, err := commit.Begin(ctx, config, hold, h.keepIndex)
	if err != nil {
		return explainIndex(err)
	}
	err = work()
	begun.End(ctx, err == nil)
	return err
}

// explainIndex gives the errors of package commit that stand for one of the lock's their exit code.
func explainIndex(err error) error {
	if _, busy := errors.AsType[*commit.BusyError](err); busy {
		return &exitError{code: exitTimeout, cause: err}
	}
	if _, unusable := errors.AsType[*commit.UnusableError](err); unusable {
		return &exitError{code: exitMisuse, cause: err}
	}
	return err
}
