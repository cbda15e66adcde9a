package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commitlock"
)

var handOverCapabilities []string

// handOver is what a hold does about the index before and after its work.
type handOver struct{}

func (*handOver) addTo(*cobra.Command) {}

func (*handOver) around(_ context.Context, _ commitlock.Config, _ *commitlock.Hold, work func() error) error {
	return work()
}
