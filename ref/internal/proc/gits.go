package proc

import (
	"slices"
	"strings"
	"time"
)

// These git commands can run for hours, and never take a lock file themselves.
var locklessCommands = []string{
	"blame", "cat-file", "check-attr", "check-ignore", "commit-lock", "credential-cache--daemon", "daemon",
	"fsmonitor--daemon", "grep", "help", "log", "show",
}

// Checkout says where a repository is. Both paths are absolute and free of symbolic links.
type Checkout struct{ GitDir, Top string }

// Gits returns the git processes that may own a lock file that was made in the checkout at the given time. Where the
// system does not say what a git is doing, or where, it is included. complete is false when the owner could be hidden
// from this process.
func Gits(checkout Checkout, made time.Time) (gits []Process, complete bool) {
	all := List()
	for _, process := range all {
		name := process.Program()
		isGit := name == "git" || strings.HasPrefix(name, "git-") && name != "git-commit-lock"
		if !isGit || process.Zombie {
			continue
		}
		args := gitArguments(process.PID)
		if !slices.Contains(locklessCommands, gitCommand(args)) && !worksElsewhere(process.PID, args, checkout) {
			gits = append(gits, process)
		}
	}
	return gits, len(all) > 0 && seesBackTo(all, made)
}

// gitCommand finds the subcommand among git's arguments.
func gitCommand(args []string) string {
	if at := GitCommandAt(args); at < len(args) {
		return args[at]
	}
	return ""
}

// GitCommandAt returns the position of the subcommand among git's arguments, or their number if there is none.
func GitCommandAt(args []string) int {
	takesValue := []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}
	at := 0
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		if slices.Contains(takesValue, args[at]) {
			at++
		}
	}
	return min(at, len(args))
}
