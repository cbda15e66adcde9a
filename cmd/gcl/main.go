// Command gcl makes coding agents that share a git checkout take turns.
package main

import "github.com/gcl-lock/gcl/cmd/internal/cli"

func main() { cli.Main("gcl") }
