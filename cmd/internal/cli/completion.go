package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
)

// newCompletionCommand replaces cobra's own, which takes an unknown shell for a request for help and exits 0.
func newCompletionCommand(name string) *cobra.Command {
	command := &cobra.Command{
		Use:   "completion (bash | zsh | fish | powershell)",
		Short: "Print a shell's completion script",
		Long: `Print the script that makes a shell complete this program's commands and flags. Put the
line for your shell in its start-up file. The bash script needs bash-completion.`,
		Example: `  source <(` + name + ` completion bash)
  source <(` + name + ` completion zsh)
  ` + name + ` completion fish | source
  ` + name + ` completion powershell | Out-String | Invoke-Expression`,
		DisableFlagsInUseLine: true,
		ValidArgs:             []string{"bash", "zsh", "fish", "powershell"},
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one shell")
			}
			return cobra.OnlyValidArgs(command, args)
		},
	}
	command.RunE = action(func(_ context.Context, args []string) error {
		switch root := command.Root(); args[0] {
		case "bash":
			return root.GenBashCompletionV2(os.Stdout, true)
		case "zsh":
			return root.GenZshCompletion(os.Stdout)
		case "fish":
			return root.GenFishCompletion(os.Stdout, true)
		default:
			return root.GenPowerShellCompletionWithDesc(os.Stdout)
		}
	})
	return command
}
