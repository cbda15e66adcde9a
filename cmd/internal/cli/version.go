package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by a release build, with the linker's -X flag.
var version string

func newVersionCommand(name string) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  " + name + " version\n  " + name + " --version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(context.Context, []string) error {
			_, err := fmt.Println(name, "version", describeVersion())
			return err
		}),
	}
}

func describeVersion() string {
	number := version
	if build, found := debug.ReadBuildInfo(); number == "" && found {
		number = build.Main.Version
	}
	return fmt.Sprintf("%s (%s %s/%s)", number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
