//go:build !race

package commitlock

import (
	"context"
	"errors"
	"io/fs"
)

// A kind is a sort of process in an exploration.
type kind byte

const (
	// reference runs this package's own Acquire and Release.
	reference kind = 'G'
	// corePeer follows sections 5 to 8 of the spec and nothing more, as the scripts do.
	corePeer kind = 'C'
	// twoStepPeer is a corePeer without an atomic rename, like Windows PowerShell 5.1.
	twoStepPeer kind = 'W'
)

// program returns a process that makes a number of attempts at the lock, and runs a command if it gets it.
func (k kind) program(rounds int) func(*simulated) {
	return func(s *simulated) {
		var token string
		var release func() bool
		switch k {
		case reference:
			token, release = acquireAsReference(s, rounds)
		case corePeer, twoStepPeer:
			token, release = core{simulated: s, twoStep: k == twoStepPeer}.acquire(rounds)
		}
		if token == "" {
			s.call(call{op: opExit, number: exitUnserved})
		}
		s.call(call{op: opBegin, token: parseTokenID(token)})
		s.call(call{op: opEnd})
		if release() {
			s.call(call{op: opExit, number: exitClean})
		}
		s.call(call{op: opExit, number: exitReportingLoss})
	}
}

func acquireAsReference(s *simulated, rounds int) (token string, release func() bool) {
	config := Config{Path: simulatedLock, MaxWait: simulatedWait}
	if s.roundsLeft = rounds; rounds == 1 {
		config.MaxWait = -1
	}
	s.party, _ = newParty(config, s)
	hold, err := s.party.acquire(context.Background())
	if err != nil {
		return "", nil
	}
	return hold.Token(), func() bool {
		err := hold.Release(context.Background())
		return err == nil || errors.Is(err, ErrLeftover)
	}
}

type core struct {
	*simulated
	twoStep bool
}

const simulatedClaim = simulatedLock + ".next"

func (c core) acquire(rounds int) (token string, release func() bool) {
	for range rounds {
		if token, _ = c.Identify(); c.Create(simulatedLock, token) == nil && c.has(simulatedLock, token) {
			return token, func() bool { return c.release(token) }
		}
		if token, _ = c.Identify(); c.isStale(simulatedLock) && c.steal(token) {
			return token, func() bool { return c.release(token) }
		}
	}
	return "", nil
}

func (c core) has(path, token string) bool { return lookPatiently(c, path).Token == token }

func (c core) isStale(path string) bool {
	seen := look(c, path)
	return seen.replaceable() && seen.ModTime.Before(c.Now())
}

func (c core) steal(token string) bool {
	if err := c.Create(simulatedClaim, token); err != nil {
		if errors.Is(err, fs.ErrExist) && c.isStale(simulatedClaim) {
			_ = c.change(opClearClaim, simulatedClaim, 0, nil)
		}
		return false
	}
	claimIsOursAndYoung := func() bool {
		seen := lookPatiently(c, simulatedClaim)
		return seen.Token == token && !seen.ModTime.Before(c.Now())
	}
	// A script touches by name, whatever is there.
	touch := func() bool { return c.change(opTouch, simulatedClaim, 0, fs.ErrNotExist) == nil }
	installed := c.isStale(simulatedLock) && claimIsOursAndYoung() && touch() && c.isStale(simulatedLock) && c.install()
	if !installed && c.has(simulatedClaim, token) {
		_ = c.Remove(simulatedClaim)
	}
	return c.has(simulatedLock, token)
}

func (c core) install() bool {
	if !c.twoStep {
		return c.Rename(simulatedClaim, simulatedLock) == nil
	}
	return c.change(opDeleteToSteal, simulatedLock, 0, nil) == nil &&
		c.change(opMoveIfAbsent, simulatedClaim, 0, fs.ErrExist) == nil
}

func (c core) release(token string) bool {
	if !c.has(simulatedLock, token) {
		return false
	}
	_ = c.Remove(simulatedLock)
	return true
}
