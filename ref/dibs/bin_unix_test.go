//go:build linux || darwin

package dibs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestReleaseAllClearsOnlyTheBinsOfAKilledPass(t *testing.T) {
	s, place := newStore(t)
	claim(t, s, place, Holder{PID: os.Getpid()}, Claimed)
	empty, full, used := openBin(s.Dir()), openBin(s.Dir()), openBin(s.Dir())
	for _, b := range []bin{empty, full, used} {
		defer b.close()
	}
	write(t, filepath.Join(full.path, binned), "{}")
	elsewhere := t.TempDir()
	link(t, elsewhere, filepath.Join(s.Dir(), "released.link.tmp"))
	foreign := []string{
		filepath.Join(used.path, "notes"),
		filepath.Join(elsewhere, binned),
		filepath.Join(s.Dir(), "released.file.tmp"),
		filepath.Join(s.Dir(), "released.by-hand.tmp", binned),
		filepath.Join(s.Dir(), "backup", binned),
	}
	for _, path := range foreign {
		write(t, path, "not ours")
	}

	must(s.ReleaseAll(t.Context(), Holder{PID: os.Getpid()}))
	for _, path := range []string{empty.path, full.path} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s is left", path)
		}
	}
	for _, path := range foreign {
		if _, err := os.Lstat(path); err != nil {
			t.Error(err)
		}
	}
}
