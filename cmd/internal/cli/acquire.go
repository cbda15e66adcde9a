package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/keeper"
	"github.com/gcl-lock/gcl/ref/signals"
)

// keeperFlag makes acquire the keeper of the owner that it describes.
const keeperFlag = "keeper-of"

func newAcquireCommand(name string) *cobra.Command {
	var lock lockFlags
	var index handOver
	var pid int
	var kept *keeper.Owner
	command := &cobra.Command{
		Use:   "acquire [--pid N] [flags]",
		Short: "Take the lock for several commands, and print its token",
		Long: `Wait for the commit lock, print a token and return, leaving the lock held.

The hold lasts until 'release TOKEN' or until its owner ends, and can be stolen once its
lease has run out. The owner is the process that gets the token: your shell, or an agent
that runs each command in a new shell. To use 'run' or 'commit' during the hold, give
them the token in AGENT_LOCK_HELD. Whatever was staged during the hold and is not
committed at its end is unstaged, unless you pass --keep-index.`,
		Example: `  token=$(` + name + ` acquire --reason 'version bump') || exit
  git add -- VERSION && git commit -m Bump -- VERSION
  AGENT_LOCK_HELD=$token ` + name + ` commit -m Notes -- NEWS
  ` + name + ` release "$token"`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		ValidArgsFunction:     cobra.NoFileCompletions,
		RunE: action(func(ctx context.Context, _ []string) error {
			if ctx = signals.Catch(ctx); kept != nil {
				return keepHold(ctx, *kept, &lock, &index)
			}
			return startKeeper(ctx, pid)
		}),
	}
	flags := command.Flags()
	flags.Func("pid", "end the hold when the process with this `id` ends", func(text string) error {
		number, err := strconv.ParseUint(text, 10, 31)
		if pid = int(number); err != nil || pid == 0 {
			return errors.New("expected a process id")
		}
		return nil
	})
	flags.Func(keeperFlag, "", func(text string) error { return json.Unmarshal([]byte(text), &kept) })
	flags.Lookup(keeperFlag).Hidden = true
	lock.addTo(command)
	index.addTo(command)
	flags.Lookup("keep-index").Usage = "leave what was staged in the index, however the hold ends"
	return command
}

// startKeeper runs this command line again, detached. The keeper explains its own failures.
func startKeeper(ctx context.Context, pid int) error {
	owner, err := keeper.FindOwner(pid)
	if err != nil {
		return &exitError{code: exitMisuse, cause: err}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	described, _ := json.Marshal(owner)
	args := slices.Insert(slices.Clone(os.Args[1:]), slices.Index(os.Args, "acquire"), "--"+keeperFlag+"="+string(described))
	err = keeper.Start(ctx, exec.Command(self, args...), func(token string) error {
		_, err := fmt.Println(token)
		return err
	})
	if exited, ok := errors.AsType[*exec.ExitError](err); ok && exited.Exited() {
		return &exitError{code: exited.ExitCode()}
	}
	return err
}

// errUncommitted stands for every end of a kept hold, since nothing tells it whether the commands in it succeeded.
var errUncommitted = errors.New("what is still staged was not committed")

func keepHold(ctx context.Context, owner keeper.Owner, lock *lockFlags, index *handOver) error {
	kept, waiting := keeper.Connect(ctx, owner)
	config, err := lock.config(waiting, "acquire, for "+owner.String())
	if err != nil {
		return err
	}
	config.Warn = kept.Relay(warn)
	hold, err := commitlock.Acquire(waiting, config)
	if eraseWaitLine(); err == nil {
		err = index.around(waiting, config, hold, func() error {
			return cmp.Or(kept.Keep(ctx, config, hold), errUncommitted)
		})
		if errors.Is(err, errUncommitted) {
			err = nil
		}
		kept.Finish(err, hold.Release(ctx))
	}
	if errors.Is(err, keeper.ErrOwnerEnded) {
		return &exitError{code: exitMisuse, cause: err}
	} else if errors.Is(err, keeper.ErrAbandoned) {
		return &exitError{code: exitFailure}
	}
	return err
}

// mentionOwnHold wraps a Config.OnWait, so that a caller who waits for its own owner's hold learns how to enter it.
func mentionOwnHold(lockPath string, show func(commitlock.Status) bool) func(commitlock.Status) bool {
	var considered string
	return func(status commitlock.Status) bool {
		if status.Holder != nil && status.Holder.Token != considered {
			considered = status.Holder.Token
			if owner, found := keeper.OwnerAbove(lockPath, considered); found {
				say("the lock was acquired for %s, which this command runs under. If that hold is yours, release it "+
					"first, or enter it by setting AGENT_LOCK_HELD to the token that acquire printed.", owner)
			}
		}
		return show(status)
	}
}
