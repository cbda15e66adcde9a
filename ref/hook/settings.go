package hook

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/gitconfig"
	"github.com/gcl-lock/gcl/ref/internal/gitdir"
)

// ModeKey names the mode in git's configuration.
const ModeKey = "gcl.mode"

// A Mode is a value of ModeKey, in lower case.
type Mode string

// In Exclusive mode a write needs the writer's own dibs. Any other value acts as Shared, the default.
const (
	Shared    Mode = "shared"
	Exclusive Mode = "exclusive"
)

// Settings are what git's configuration says about writes in a directory.
type Settings struct {
	Mode       Mode
	IsCheckout bool
	// NeedsWorktree is true in a main checkout that has laicluse.requireWorktree.
	NeedsWorktree bool

	commonDir string
}

// SettingsOf returns the settings of a directory. With an error, it returns the defaults for what it could not read.
func SettingsOf(ctx context.Context, dir string) (Settings, error) {
	const requireWorktreeKey = "laicluse.requireworktree"
	var gitDir, commonDir string
	checkout, err := gitdir.From(ctx, dir)
	if err == nil {
		gitDir, commonDir = checkout.GitDir, gitdir.CommonDir(checkout.GitDir)
	} else if errors.Is(err, gitdir.ErrNoCheckout) {
		err = nil
	}
	values, unread := gitconfig.Get(ctx, gitDir, commonDir, ModeKey, requireWorktreeKey)
	return Settings{
		Mode: cmp.Or(Mode(strings.ToLower(values[ModeKey])), Shared), IsCheckout: gitDir != "", commonDir: commonDir,
		NeedsWorktree: gitDir != "" && gitDir == commonDir && values.Bool(requireWorktreeKey),
	}, errors.Join(err, unread)
}
