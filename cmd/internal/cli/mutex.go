package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/cmd/internal/wrapped"
)

// mutexProgram has the database client, which would slow down the start of every other command.
const mutexProgram = "gcl-mutex"

// runMutex does not return if the command is mutex, or the program is linked under that name.
func runMutex() {
	if strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe") == "mutex" {
		becomeMutex(os.Args[1:])
	}
	if len(os.Args) > 1 && os.Args[1] == "mutex" {
		becomeMutex(os.Args[2:])
	}
}

func becomeMutex(args []string) {
	path, err := findMutexProgram()
	if err != nil {
		(&exitError{code: wrapped.NotFound, cause: err}).exit()
	}
	err = become(path, args)
	(&exitError{code: wrapped.NotExecutable, cause: fmt.Errorf("cannot run %s: %w", path, err)}).exit()
}

// findMutexProgram prefers the one that was installed with this program.
func findMutexProgram() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), mutexProgram)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(mutexProgram); err == nil {
		return path, nil
	}
	return "", errors.New(mutexProgram + " is neither beside this program nor on PATH; install it with the rest of gcl")
}

// newMutexCommand is for help and completion.
func newMutexCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use:                "mutex COMMAND [ID]",
		Short:              "Take turns across machines, with locks in PostgreSQL",
		Long:               "Run " + mutexProgram + ". '" + name + " mutex help' lists its commands.",
		Example:            "  " + name + " mutex lock env/staging -- ./deploy.sh",
		DisableFlagParsing: true,
		Run:                func(_ *cobra.Command, args []string) { becomeMutex(args) },
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return strings.Fields("lock try-lock unlock renew status list prune profile server agent capabilities help version"), cobra.ShellCompDirectiveNoFileComp
		},
	}
}
