package commitlock

import (
	"context"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// Reclaim is Acquire for a caller that wants to tidy up. It never re-enters, and it also steals an empty lock that is
// not yet stale, if no program has that open or locked.
//
// A waiter that created that file and was paused holds nothing before it has read its token back (ACQ-2).
func Reclaim(ctx context.Context, config Config) (*Hold, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	config.Held = nil
	sys := reclaimer{path: config.Path}
	seen := look(sys, config.Path)
	if time.Since(seen.ModTime) < mtimeGrain {
		// Its creator may be about to write.
		seen = lookPatiently(sys, config.Path)
	}
	if seen.class == empty && !proc.IsOpen(config.Path) {
		// No flock(1) can enter between the last check and the rename.
		unlock, _ := sys.ShareFlock(config.Path)
		defer unlock()
		sys.idleSince = seen.ModTime
	}
	return acquire(ctx, config, sys)
}

// A reclaimer is the real system, in which one empty file is as old as can be believed.
type reclaimer struct {
	realSystem
	path      string
	idleSince time.Time
}

func (r reclaimer) Inspect(path string) file {
	found := r.realSystem.Inspect(path)
	if path == r.path && found.head == "" && !r.idleSince.IsZero() && found.modTime.Equal(r.idleSince) {
		found.modTime = mtimeFloor.Add(time.Second)
	}
	return found
}
