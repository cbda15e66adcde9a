//go:build unix

package dibs

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFIFOInPlaceOfTheLocksIsAnError(t *testing.T) {
	s, _ := newStore(t)
	must(0, unix.Mkfifo(s.Dir(), 0o600))
	if _, err := s.List(); !errors.Is(err, unix.ENOTDIR) {
		t.Error(err)
	}
}
