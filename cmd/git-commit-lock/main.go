// Command git-commit-lock is gcl under a name that no shell has an alias for, and that git runs as `git commit-lock`.
package main

import "github.com/gcl-lock/gcl/cmd/internal/cli"

func main() { cli.Main("git-commit-lock") }
