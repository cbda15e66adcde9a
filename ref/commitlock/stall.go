package commitlock

import "time"

// A waiter that is not the head sleeps until the one before it is gone, and a stopped process never goes. So each looks
// up now and then, the less often the further back it is: 500 of them make about 60 looks a second in all.
const (
	lookPerPlace = 100 * time.Millisecond
	shortestLook = 500 * time.Millisecond
	longestLook  = 14 * time.Second
)

// A stallDetector tells when the waiters ahead are not taking a lock that they could have (QUEUE-4).
type stallDetector struct {
	// interval is the time between looks at our place in line.
	interval time.Duration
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
	// Those nearer the front have shorter intervals, so the first that is not stopped gets here first.
	return now.Sub(d.suspected) >= d.interval
}

// pause returns how long to sleep at the given place in line.
func (d *stallDetector) pause(place int64, now time.Time) time.Duration {
	d.interval = min(shortestLook+time.Duration(min(place, 1000))*lookPerPlace, longestLook)
	if d.suspected.IsZero() {
		return d.interval
	}
	return d.interval - now.Sub(d.suspected)
}
