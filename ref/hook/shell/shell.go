// Package shell tells what a shell command would do, without running it: which paths it writes, which package installs
// it starts, and which git commands it aims at a whole working tree. It reads no file and starts no process.
//
// It is there to keep cooperating agents from colliding, and is no sandbox. docs/shell-commands.md has its limits.
package shell

// A Start is where a command begins.
type Start struct {
	// Dir is the absolute working directory.
	Dir string
	// Getenv gives the variables that the command does not set itself, as os.Getenv does. It may be nil.
	Getenv func(name string) string
}

// A Place is a file or directory that a command names. It need not exist.
type Place struct {
	// Path is absolute. Links in it are not followed, and it is clean but for each "..", which only the file system can
	// resolve. For a pattern, it is the directory before the first wildcard.
	Path string
	// Relative says that Path would differ if the command began in another directory.
	Relative bool
	// Unresolved says that a part of the name is known only when the command runs. Path is then the directory that is
	// known to come before that part, or else the working directory.
	Unresolved bool
}

// A Write is a change to a file, or to anything in a directory. A git command writes the directory in which it runs.
type Write struct {
	Place
	// NoFollow says that if Path is a symbolic link, the link changes and not its target, as with rm.
	NoFollow bool
	// Removes says that Path is deleted or moved away, with all that is in it.
	Removes bool
	// Pattern, if there is one, says which names below Path are meant. Its parts are as for path.Match.
	Pattern string
}

// An Install is a run of a package manager that may change a project's lockfile or installed packages. Its Place is the
// project's directory, which is also among the writes.
type Install struct {
	Place
	// Repository is the directory whose guard the install needs. That is Path, unless Path lies in a worktree that the
	// command itself adds: it is then the checkout that the worktree is added from.
	Repository string
	// Manager is npm, yarn, pnpm, bun, cargo, pip, uv, poetry, go or bundler.
	Manager string
	// Command is the install alone, quoted for a shell, and Dir is where it would run.
	Command, Dir string
	// Background says that the install may outlive the command.
	Background bool
	// Guarded says that it runs under "gcl guard run".
	Guarded bool
}

// A Harm is what a git command does to the work of others in the same checkout.
type Harm int

// The harms.
const (
	// Takes is that of "add -A" and "commit -a".
	Takes Harm = iota
	// Shelves is that of "stash".
	Shelves
	// Discards is that of "reset --hard", "restore .", "checkout ." and "clean -f".
	Discards
)

// A WholeTree is a git command that acts on all changes, whoever made them. Its Place is a directory in the checkout,
// which is also among the writes.
type WholeTree struct {
	Place
	// Command is its usual short spelling, such as "git add -A". It has none of the caller's text.
	Command string
	Harm    Harm
}

// Effects is what a command would do on any of its branches. Each list is in order of appearance, without repeats.
type Effects struct {
	Writes    []Write
	Installs  []Install
	WholeTree []WholeTree
	// Unread is why some of the command was not understood: a syntax error or a limit. The lists cover the rest.
	Unread error
}
