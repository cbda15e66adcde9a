package proc

import (
	"context"
	"os/exec"
	"strings"
)

// CheckoutOf asks git for the working tree of the current directory, whose git dir is given.
func CheckoutOf(ctx context.Context, gitDir string) (checkout Checkout, found bool) {
	top, err := exec.CommandContext(ctx, "git", "rev-parse", "--show-toplevel").Output()
	return Checkout{GitDir: gitDir, Top: strings.TrimSuffix(string(top), "\n")}, err == nil
}
