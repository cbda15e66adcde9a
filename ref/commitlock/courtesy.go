package commitlock

import (
	"slices"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

const (
	// patience is how long a polling peer waits before the queue pauses for it. Pausing at once would slow the whole
	// queue to the pace of one script.
	patience = 4 * time.Second
	// pollMargin covers the time that a script's poll takes besides its sleep.
	pollMargin = 500 * time.Millisecond
	// longestPoll bounds the pause when our own POLL, the best guess at a peer's, is long.
	longestPoll = 10 * time.Second
	// pauseLimit is the number of unused pauses, each twice as long as the last, after which a peer is given up on.
	pauseLimit = 3
	// courtesyLook is how often the log is read during a pause.
	courtesyLook = 20 * time.Millisecond
)

// courtesy is one waiter's pause for polling peers. A waiter makes at most one, so scripts cannot starve the queue.
type courtesy struct {
	// awaited has the WAITING lines of the peers that the pause is for, and until is its end or zero.
	awaited map[string]bool
	until   time.Time
	over    bool
}

// pausing tells whether the head is leaving the lock free on purpose. A time too far off is from a clock that was set
// back since.
func (line position) pausing(now time.Time) bool {
	left := line.moment(pausedUntilField).Sub(now)
	return left > 0 && left <= (longestPoll+pollMargin)<<(pauseLimit-1)
}

// yields tells whether the head should leave the lock to a polling peer for now (COURT-1).
func (w *waiter) yields(line position, lock verdict) bool {
	if !w.queue.joined() || w.courtesy.over {
		return false
	}
	now := w.sys.Now()
	if w.courtesy.until.IsZero() && (lock.class != absent || !w.beginPause(line, now)) {
		return false
	}
	pollers, end := w.log.pollers(line.header[scannedField])
	// Those that the pause is for came first.
	unserved := slices.IndexFunc(pollers, func(p poller) bool { return !w.courtesy.awaited[p.line] })
	if unserved < 0 {
		unserved = len(pollers)
	}
	if unserved > 0 && now.Before(w.courtesy.until) {
		return true
	}

	w.courtesy.over = true
	var misses int64
	if unserved == len(w.courtesy.awaited) && lock.class == absent {
		misses = line.header[missesField] + 1
		// A pid proves nothing, but it is a good enough hint that a script was killed while it waited (COURT-2).
		if misses >= pauseLimit || !slices.ContainsFunc(pollers[:unserved], poller.seemsAlive) {
			pollers, misses = pollers[unserved:], 0
		}
	}
	w.recordScan(pollers, end, now.Add(patience).UnixMilli(), misses, 0)
	return false
}

// beginPause reads what is new in the log, and starts a pause if one is due.
func (w *waiter) beginPause(line position, now time.Time) bool {
	window := min(max(w.config.Poll, defaultPoll), longestPoll) + pollMargin
	pollers, end := w.log.pollers(line.header[scannedField])
	// If the lock has been free for a whole poll, whoever still seems to be waiting has left.
	if len(pollers) == 0 || !w.announced && now.Sub(w.log.info.ModTime()) > window {
		w.recordScan(nil, end, 0, 0, 0)
		return false
	}
	due := line.moment(dueField)
	if line.header[dueField] == 0 {
		// They arrived at some time since the last scan. Taking the earliest keeps long holds from adding to the wait.
		due = line.moment(scannedAtField).Add(patience)
	}
	misses := min(line.header[missesField], pauseLimit-1)
	until := now.Add(window << misses)
	// A time further off than patience is from a clock that was set back since. A pause that would use up our own wait
	// is left to a waiter with more time.
	if early := due.Sub(now); early > 0 && early <= patience || until.Add(window).After(w.deadline) {
		w.recordScan(pollers, end, due.UnixMilli(), misses, 0)
		return false
	}
	w.courtesy = courtesy{awaited: map[string]bool{}, until: until}
	for _, p := range pollers {
		w.courtesy.awaited[p.line] = true
	}
	w.recordScan(pollers, end, due.UnixMilli(), misses, until.UnixMilli())
	return true
}

// recordScan leaves the state of courtesy in the queue file for the next head.
func (w *waiter) recordScan(pollers []poller, end, due, misses, pausedUntil int64) {
	if len(pollers) > 0 {
		end = pollers[0].offset
	}
	writeFields(w.queue.control, scannedField, end, w.sys.Now().UnixMilli(), due, misses, pausedUntil)
}

func (q *queue) rescanLog() {
	if q != nil {
		writeFields(q.control, scannedField, 0)
	}
}

func (p poller) seemsAlive() bool {
	process, found := proc.Lookup(p.pid)
	return found && !process.Zombie
}
