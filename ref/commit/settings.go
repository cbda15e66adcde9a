package commit

import (
	"context"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/gitconfig"
)

// settings are the parts of git's configuration that decide how a commit is made.
type settings struct {
	signs       bool
	sparse      bool
	maintenance bool
	ignoresCase bool
	// hooks is true where hooks are named in the configuration, which git does from version 2.54.
	hooks bool
	// relocated is true where the configuration has a say in where things are, or in the kind of object ids.
	relocated bool
}

func readSettings(ctx context.Context) (settings, error) {
	s := settings{maintenance: true}
	listing, _, err := output(gitconfig.Git(ctx, "config", "-z", "--get-regexp",
		`^(commit\.gpgsign|core\.sparsecheckout|maintenance\.auto|hook\..*\.command|`+
			`core\.(bare|ignorecase|worktree|hookspath)|extensions\.objectformat)$`))
	if err != nil && !exitedWithOne(err) {
		return s, err
	}
	for _, item := range splitNUL(listing) {
		key, value, hasValue := strings.Cut(item, "\n")
		on, known := gitconfig.ParseBool(value)
		// A value that we cannot read must not turn signing off, for one. Git judges it later.
		on = on || !known || !hasValue
		switch key {
		case "commit.gpgsign":
			s.signs = on
		case "core.sparsecheckout":
			s.sparse = on
		case "maintenance.auto":
			s.maintenance = on
		case "core.ignorecase":
			s.ignoresCase = on
		case "core.bare":
			s.relocated = s.relocated || on
		case "core.worktree", "core.hookspath", "extensions.objectformat":
			s.relocated = true
		default:
			s.hooks = true
		}
	}
	return s, nil
}
