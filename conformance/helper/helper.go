// Package helper lets the runner's own binary stand in for sh, sleep and touch, so that cases need no tools and run on
// Windows too.
package helper

import (
	"fmt"
	"os"
	"sync"
)

// Flag is the first argument that selects a helper mode.
const Flag = "__helper"

// ExitBroken is the exit code of a helper that could not do as it was told.
const ExitBroken = 125

// Mode is the main function of a helper. It returns the exit code.
type Mode func(args []string) int

var modes = map[string]Mode{}

// Register adds a mode. Call it from an init function.
func Register(name string, mode Mode) {
	if modes[name] != nil {
		panic("helper mode registered twice: " + name)
	}
	modes[name] = mode
}

// Dispatch runs a mode and exits if the arguments ask for one, and otherwise returns. Call it first in main, and in the
// TestMain of any package whose tests start helpers.
func Dispatch() {
	if len(os.Args) < 3 || os.Args[1] != Flag {
		return
	}
	mode := modes[os.Args[2]]
	if mode == nil {
		os.Exit(Fail(fmt.Errorf("no mode %q", os.Args[2])))
	}
	os.Exit(mode(os.Args[3:]))
}

// Fail reports a helper's own failure and returns ExitBroken.
func Fail(err error) int {
	fmt.Fprintln(os.Stderr, "gcl-conformance helper:", err)
	return ExitBroken
}

var executable = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
})

// Command returns the command line that runs a mode.
func Command(mode string, args ...string) []string {
	return append([]string{executable(), Flag, mode}, args...)
}
