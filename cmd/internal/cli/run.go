package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/signals"
)

const runUsage = "run [flags] -- CMD [ARG...]"

// longestSubcommand is above the length of any of git's own.
const longestSubcommand = 32

func newRunCommand(name string) *cobra.Command {
	var lock lockFlags
	var index handOver
	command := &cobra.Command{
		Use:   runUsage,
		Short: "Run a command while holding the commit lock",
		Long: `Wait for the commit lock, run a command, release, and exit with the command's code.

The command keeps your stdin and terminal, and gets the signals sent to this process.
If the lock is stolen, the command is stopped and the exit code is 98. A run inside a
run starts at once.`,
		Example: `  ` + name + ` run -- sh -c 'git add -- src/a.go && git commit -m "Fix a" -- src/a.go'
  ` + name + ` run --lease 20m --reason 'slow hooks' -- git commit -m Release -- VERSION`,
		DisableFlagsInUseLine: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("there is no command to run")
			}
			return nil
		},
		RunE: action(func(ctx context.Context, args []string) error { return run(ctx, &lock, &index, args) }),
	}
	// Whatever follows the command's name is the command's.
	command.Flags().SetInterspersed(false)
	lock.addTo(command)
	index.addTo(command)
	return command
}

func run(ctx context.Context, lock *lockFlags, index *handOver, args []string) error {
	ctx = signals.Catch(ctx)
	config, err := lock.config(ctx, describeCommand(args))
	if err != nil {
		return err
	}
	cmd := inheritingCommand(args[0], args[1:]...)
	if cmd.Err != nil {
		return commandFailure(ctx, cmd, cmd.Err)
	}
	return underLock(ctx, config, func(hold *commitlock.Hold) error {
		return index.around(ctx, config, hold, func() error { return runLikeShell(ctx, hold, cmd) })
	})
}

// describeCommand is the default reason. It leaves the arguments out, since they may be secret and the reason is logged.
func describeCommand(args []string) string {
	program := filepath.Base(args[0])
	if program == "git" && len(args) > 1 && len(args[1]) <= longestSubcommand && !strings.HasPrefix(args[1], "-") {
		return program + " " + args[1]
	}
	return program
}

func inheritingCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// Outside Windows a program is found in the current directory only if the user's PATH asks for that.
	if errors.Is(cmd.Err, exec.ErrDot) && runtime.GOOS != "windows" {
		cmd.Err = nil
	}
	return cmd
}

func runLikeShell(ctx context.Context, hold *commitlock.Hold, cmd *exec.Cmd) error {
	err := hold.Run(ctx, cmd)
	if errors.Is(err, syscall.ENOEXEC) {
		// A script without a #! line, which shells and flock(1) hand to sh.
		cmd = inheritingCommand("/bin/sh", append([]string{cmd.Path}, cmd.Args[1:]...)...)
		err = hold.Run(ctx, cmd)
	}
	if err == nil {
		return nil
	}
	return commandFailure(ctx, cmd, err)
}

// commandFailure turns the error from running a command into the exit code that a shell would report.
func commandFailure(ctx context.Context, cmd *exec.Cmd, err error) error {
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		status := exited.Sys().(syscall.WaitStatus)
		switch interrupt, _ := errors.AsType[*signals.Interrupt](context.Cause(ctx)); {
		case !status.Signaled():
			return &exitError{code: status.ExitStatus()}
		case interrupt != nil && interrupt.Signal == status.Signal():
			return interrupt
		}
		return &exitError{code: exitSignalled + int(status.Signal())}
	}
	if errors.Is(err, commitlock.ErrLost) || errors.Is(err, context.Cause(ctx)) {
		return err
	}
	code := exitNotExecutable
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) || cmd.Path == "" {
		code = exitNotFound
	}
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return &exitError{code: code, cause: fmt.Errorf("cannot run %q: %w", cmd.Args[0], err)}
}
