package commitlock_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/gcl-lock/gcl/ref/commitlock"
)

// BenchmarkHold times a hold of a free lock, beside the bare kernel lock that the go command uses.
func BenchmarkHold(b *testing.B) {
	dir := b.TempDir()
	config := commitlock.Config{Path: filepath.Join(dir, "commit.lock"), Log: filepath.Join(dir, "log")}
	kernel := lockedfile.MutexAt(filepath.Join(dir, "kernel.lock"))
	command := func() *exec.Cmd { return exec.Command("git", "--version") }

	underOurs := func(work func(*commitlock.Hold) error) error {
		hold, err := commitlock.Acquire(b.Context(), config)
		if err != nil {
			return err
		}
		return errors.Join(work(hold), hold.Release(b.Context()))
	}
	underKernel := func(work func() error) error {
		unlock, err := kernel.Lock()
		if err != nil {
			return err
		}
		defer unlock()
		return work()
	}
	for _, row := range []struct {
		name string
		turn func() error
	}{
		{"empty/gcl", func() error { return underOurs(func(*commitlock.Hold) error { return nil }) }},
		{"empty/lockedfile", func() error { return underKernel(func() error { return nil }) }},
		{"command/gcl", func() error {
			return underOurs(func(hold *commitlock.Hold) error { return hold.Run(b.Context(), command()) })
		}},
		{"command/lockedfile", func() error { return underKernel(command().Run) }},
	} {
		b.Run(row.name, func(b *testing.B) {
			for b.Loop() {
				if err := row.turn(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
