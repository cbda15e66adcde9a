package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/commitlock"
)

func newCapabilitiesCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use:     "capabilities",
		Short:   "List the protocol extensions that this program implements here",
		Example: "  " + name + " capabilities | grep -x queue",
		Args:    cobra.NoArgs,
		RunE: action(func(context.Context, []string) error {
			_, err := fmt.Println(strings.Join(append(commitlock.Capabilities(), commit.Capability), "\n"))
			return err
		}),
	}
}
