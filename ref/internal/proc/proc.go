// Package proc lists processes, and follows, measures and stops the tree of processes that a command has started.
package proc

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// Process is one process as it was when it was listed.
type Process struct {
	PID     int
	Parent  int
	Session int
	// Name is the program's name, which the system may have cut short.
	Name string
	// Started is in the system's own units. With PID it tells a process from a later one that reuses the number.
	Started uint64
	// Zombie is true of a process that has ended and waits for its parent to notice.
	Zombie bool
	// CPU is the processor time used so far. macOS does not list it; Tree.CPU works everywhere.
	CPU time.Duration
}

// List returns the processes that this one can see.
func List() []Process {
	return list(func(int) bool { return true })
}

// Mark is a word in an environment variable. A command passes it on to everything that it starts, so it finds the
// processes whose parents have died, and unlike a pid it means the same in every pid namespace.
type Mark struct {
	// Variable holds words separated by spaces.
	Variable string
	Word     string
}

func (m Mark) isOn(pid int) bool {
	if m.Word == "" {
		return false
	}
	prefix := []byte(m.Variable + "=")
	for entry := range bytes.SplitSeq(environment(pid), []byte{0}) {
		if words, found := bytes.CutPrefix(entry, prefix); found && slices.Contains(strings.Fields(string(words)), m.Word) {
			return true
		}
	}
	return false
}
