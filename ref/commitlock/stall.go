package commitlock

import "time"

// A waiter that is not the head sleeps until the one before it is gone, and a stopped process never goes. So each looks
// up now and then, the less often the further back it is: 500 of them make about 25 looks a second in all.
const (
	shortestLook = 500 * time.Millisecond
	// lookPerSquare is added for the square of the place in line.
	lookPerSquare = 20 * time.Millisecond
	longestLook   = 25 * time.Second
	// A suspicion is confirmed after shortestLook and doubtPerPlace for each place, so that the first waiter that is
	// not stopped gets there first.
	doubtPerPlace = 100 * time.Millisecond
	farthestPlace = 40
)

// A stallDetector tells when the waiters ahead are not taking a lock that they could have (QUEUE-4).
type stallDetector struct {
	// place is our place in line when the queue was last seen to move, and counted the position at that time.
	place   int64
	counted [2]int64
	// suspected is when we first saw the lock go begging with served as it is, or zero.
	suspected time.Time
	served    int64
}

func (d *stallDetector) stalled(line position, lock verdict, now time.Time) bool {
	available := lock.class == absent || lock.stale()
	if !available || line.pausing(now) {
		d.suspected = time.Time{}
		return false
	}
	if d.suspected.IsZero() || d.served != line.header[servedField] {
		d.suspected, d.served = now, line.header[servedField]
		return false
	}
	return now.Sub(d.suspected) >= d.doubt()
}

func (d *stallDetector) doubt() time.Duration {
	return shortestLook + time.Duration(d.place)*doubtPerPlace
}

// pause returns how long to sleep before the next look.
func (d *stallDetector) pause(q *queue, line position, now time.Time) time.Duration {
	// Counting is most of the cost of a look.
	if seen := [2]int64{line.header[servedField], line.ahead}; seen != d.counted {
		d.place, d.counted = min(q.roughPlace(line), farthestPlace), seen
	}
	if d.suspected.IsZero() {
		return min(shortestLook+time.Duration(d.place*d.place)*lookPerSquare, longestLook)
	}
	return d.doubt() - now.Sub(d.suspected)
}
