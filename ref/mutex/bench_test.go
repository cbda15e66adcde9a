package mutex_test

import (
	"testing"
)

// BenchmarkHold times a hold of a free lock, over a connection that is already open.
func BenchmarkHold(b *testing.B) {
	p := newPlace(b)
	store := p.open(1)
	for b.Loop() {
		if err := p.hold(store).Release(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
