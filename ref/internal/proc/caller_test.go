package proc

import (
	"os"
	"testing"
)

// Waiting for the process that has the pid now would never end.
func TestAwaitEndKnowsAReusedPID(t *testing.T) {
	earlier, found := Lookup(os.Getpid())
	if !found {
		t.Fatal("this process is not listed")
	}
	earlier.Started--
	earlier.AwaitEnd()
}

func TestAncestorsBeginWithTheParent(t *testing.T) {
	for first := range Ancestors() {
		if first.PID != os.Getppid() {
			t.Errorf("got process %d, want %d", first.PID, os.Getppid())
		}
		return
	}
	t.Error("found no ancestor")
}
