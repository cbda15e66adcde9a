package commitlock

import "time"

// A verdict says whether a lock can be stolen, and if not, what stands in the way.
type verdict struct {
	sighting
	age time.Duration
	// staleIn is the time left of the lease. It is negative once the lease has run out.
	staleIn time.Duration
	life    life
	// flocked is true if another program has an exclusive flock on the file.
	flocked bool
}

// life is what a record's beacon tells of its owner.
type life int

const (
	lifeUnknown life = iota
	// lifeAlive means that the beacon is locked.
	lifeAlive
	// lifeLingering means that the beacon is free, but a process of the hold is running (BEACON-4).
	lifeLingering
	lifeDead
)

func (v verdict) stale() bool {
	return v.replaceable() && !v.flocked && (v.life == lifeDead || v.staleIn <= 0)
}

// judgeLock looks at the lock and decides whether it is stale.
func (p *party) judgeLock() verdict {
	v := verdict{sighting: look(p.sys, p.config.Path)}
	if !v.replaceable() {
		return v
	}
	if v.life = p.lifeOf(v.Record); v.life == lifeDead {
		// The beacon of a holder that has just released is free too (BEACON-1).
		if again := look(p.sys, p.config.Path); again.Token != v.Token {
			v = verdict{sighting: again}
		}
	}
	now := p.sys.Now()
	v.age = p.lockAger.age(v.sighting, now)
	v.staleIn = p.config.Stale - v.age
	if v.Lease > 0 {
		v.staleIn = v.Lease - v.age
		if !v.Since.IsZero() && v.ModTime.After(mtimeFloor) {
			v.staleIn = min(v.staleIn, v.Lease-now.Sub(v.Since))
		}
	}
	if v.stale() || v.class == empty {
		var unlock func()
		unlock, v.flocked = p.sys.ShareFlock(p.config.Path)
		unlock()
	}
	return v
}

func (p *party) lifeOf(record Record) life {
	if record.Token != "" && record.Token == p.deadToken {
		return lifeDead
	}
	switch held, known := p.queue.beaconHeld(record.beacon); {
	case !known:
		return lifeUnknown
	case held:
		return lifeAlive
	case p.sys.Survivors(record.Token):
		return lifeLingering
	}
	// The dead stay dead, and looking for survivors is the dearest step of a steal.
	p.deadToken = record.Token
	return lifeDead
}
