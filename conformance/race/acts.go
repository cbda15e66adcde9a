package race

import (
	"syscall"

	"github.com/gcl-lock/gcl/conformance/report"
)

// lastingFault is how many steps a fault that lasts fails. It is more than the reads of patience and the tries of a delete.
const lastingFault = 10

// An act is what happens while the subject is paused.
type act struct {
	name, requirements string
	// late has a rival paused just before its rename, from before the subject starts.
	late bool
	// crashes says that a next caller must always show that the lock has recovered.
	crashes bool
	play    func(*stage)
}

var acts = []act{
	{name: "release", play: func(s *stage) {
		if s.lock.file == nil {
			s.arrive(nil)
		}
		s.releaseAll()
	}},
	{name: "create", play: (*stage).changeHolder},
	{name: "claim", play: func(s *stage) {
		s.age(&s.lock)
		s.claimant()
	}},
	{name: "clear-claim", play: (*stage).clearClaim},
	{name: "clear-claim-and-create", play: func(s *stage) {
		s.clearClaim()
		s.changeHolder()
	}},
	{name: "steal", requirements: "CLI-8", play: func(s *stage) {
		s.age(&s.lock, &s.claim)
		s.arrive(nil)
	}},
	{name: "rename-late", requirements: "STEAL-10 STEAL-11", late: true, play: func(s *stage) { s.drive(s.lateRenamer, nil) }},
	{name: "stall", play: func(s *stage) { s.age(&s.lock, &s.claim) }},
	{name: "foreign-lock", requirements: "REC-10", play: func(s *stage) { s.plantForeign(&s.lock) }},
	{name: "foreign-claim", requirements: "REC-10", play: func(s *stage) { s.plantForeign(&s.claim) }},
	{name: "kill", requirements: "STALE-1 STALE-2 STEAL-3", crashes: true, play: func(s *stage) {
		s.subject.end()
		s.tell(s.subject, report.Steering, "is killed")
	}},
	failure("enospc", syscall.ENOSPC, 1),
	failure("eio", syscall.EIO, 1),
	failure("eacces", syscall.EACCES, lastingFault),
	failure("erofs", syscall.EROFS, lastingFault),
}

// failure fails the call, and those like it until so many steps have failed.
func failure(name string, errno syscall.Errno, steps int) act {
	return act{name: name, requirements: "CLI-1 STALE-1", crashes: true, play: func(s *stage) {
		s.subject.fault, s.subject.paused = fault{s.subject.held[0].Call, errno, steps}, false
		if steps == 1 {
			s.tell(s.subject, report.Steering, "has that call fail: %v", errno)
		} else {
			s.tell(s.subject, report.Steering, "has that call and its retries fail: %v", errno)
		}
	}}
}

func (s *stage) changeHolder() {
	s.releaseAll()
	s.arrive(nil)
}

func (s *stage) clearClaim() {
	s.ensureStaleClaim()
	s.claimant()
}
