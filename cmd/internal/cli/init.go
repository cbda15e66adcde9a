package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/instructions"
	"github.com/gcl-lock/gcl/ref/printable"
)

func newInitCommand(name string) *cobra.Command {
	var agent string
	var remove bool
	agents := strings.Join(instructions.Agents(), ", ")
	command := &cobra.Command{
		Use:   "init [--agent NAME] [--remove]",
		Short: "Tell coding agents how to commit here",
		Long: `Put a short block of instructions in the checkout's AGENTS.md, CLAUDE.md and GEMINI.md:
in those that exist, or else in a new AGENTS.md. The rest of each file is kept as it is.
Running it again brings the block up to date.`,
		Example: `  ` + name + ` init
  ` + name + ` init --agent claude
  ` + name + ` init --remove`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		ValidArgsFunction:     cobra.NoFileCompletions,
		RunE: action(func(ctx context.Context, _ []string) error {
			top, err := instructions.Home(ctx)
			if err != nil {
				return &exitError{code: exitMisuse, cause: err, advice: "Nothing was changed. Change to the checkout."}
			}
			edit := instructions.Install
			if remove {
				edit = instructions.Remove
			}
			changes, err := edit(top, agent)
			for _, change := range changes {
				fmt.Printf("%s: %s\n", printable.Line(change.Path), change.Action)
			}
			if err != nil {
				return err
			}
			if len(changes) == 0 {
				fmt.Println("There are no instructions to remove.")
			} else if _, err := exec.LookPath("git-commit-lock"); err != nil && !remove {
				warn("git-commit-lock is not on PATH, and agents need it there to run 'git commit-lock'")
			}
			return nil
		}),
	}
	command.Flags().Func("agent", "use only the file of the agent with this `name`: "+agents, func(text string) error {
		if agent = strings.ToLower(text); !slices.Contains(instructions.Agents(), agent) {
			return errors.New("expected one of " + agents)
		}
		return nil
	})
	command.Flags().BoolVar(&remove, "remove", false, "take the block out again")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(instructions.Agents(), cobra.ShellCompDirectiveNoFileComp))
	return command
}
