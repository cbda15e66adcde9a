package commitlock

import (
	"context"
	"strings"
	"time"
)

// class sorts what can be at the lock's or the claim's path (spec, section 3).
type class int

const (
	absent class = iota
	empty
	recorded
	unreadable
	foreign
)

// mtimeFloor is 2000-01-01. An mtime up to then is not to be believed (STALE-3).
var mtimeFloor = time.Unix(946684800, 0)

// patientPauses are the waits between the reads of a file that is present but gives no token.
var patientPauses = []time.Duration{
	20 * time.Millisecond, 40 * time.Millisecond, 80 * time.Millisecond, 160 * time.Millisecond,
	320 * time.Millisecond, 320 * time.Millisecond, 320 * time.Millisecond,
}

// A sighting is one look at the lock or the claim.
type sighting struct {
	class class
	// Record is zero unless class is recorded, but for the ModTime of an empty file.
	Record
	// problem says what a foreign object is, or why a file is unreadable.
	problem string
}

func look(sys system, path string) sighting {
	found := sys.Inspect(path)
	switch {
	case !found.exists:
		return sighting{class: absent}
	case found.kind != "":
		return sighting{class: foreign, problem: "it is " + found.kind}
	case found.readErr != nil:
		return sighting{class: unreadable, problem: found.readErr.Error()}
	case found.head == "":
		return sighting{class: empty, Record: Record{ModTime: found.modTime}}
	case strings.HasPrefix(found.head, tokenPrefix):
		record := parseRecord(found.head)
		record.ModTime = found.modTime
		return sighting{class: recorded, Record: record}
	}
	return sighting{class: foreign, problem: "its content does not start with " + tokenPrefix}
}

// lookPatiently looks again while the file is present but gives no token. It cannot be cancelled, since the callers
// must know what they own before they leave, and takes at most 1.26 seconds.
func lookPatiently(sys system, path string) sighting {
	seen := look(sys, path)
	for _, pause := range patientPauses {
		if !seen.inconclusive() {
			break
		}
		sys.Sleep(context.Background(), pause, nil)
		seen = look(sys, path)
	}
	return seen
}

func (s sighting) inconclusive() bool { return s.class == empty || s.class == unreadable }

// replaceable tells whether the file is of a kind that the protocol ever replaces or deletes (REC-10, STALE-4).
func (s sighting) replaceable() bool { return s.class == empty || s.class == recorded }

// An ager tells the age of the file at one path.
type ager struct {
	token     string
	modTime   time.Time
	firstSeen time.Time
}

// age is the time since the file's mtime or, if that is in the future, for how long we have seen the file unchanged
// (STALE-6). It is zero for an mtime that is not to be believed.
func (a *ager) age(seen sighting, now time.Time) time.Duration {
	if !seen.ModTime.After(mtimeFloor) {
		return 0
	}
	if seen.Token != a.token || !seen.ModTime.Equal(a.modTime) {
		*a = ager{token: seen.Token, modTime: seen.ModTime, firstSeen: now}
	}
	return max(now.Sub(seen.ModTime), now.Sub(a.firstSeen))
}
