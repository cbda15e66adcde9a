package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const (
	lockFile  = "commit.lock"
	logFile   = "git-commit-lock.log"
	flockFile = "flock"
)

var (
	// flock does a scenario's own work under flock(1).
	flock = floor{name: "flock"}
	// flockTrue stands for the least that any program can cost which takes a lock.
	flockTrue = floor{"flock true", uncontended}
)

func commitLockScenarios(size scale) []scenario {
	all := []scenario{
		{name: "uncontended", title: "`run -- true` on a free lock", rounds: 500, floor: flock, startUp: true, prepare: uncontended},
		{
			name: "worktree", title: "`run -- true` on a free lock, in a linked worktree", rounds: 500, floor: flock, startUp: true,
			prepare: func(s *stage) turn {
				k := s.commitLock()
				s.enterLinkedWorktree()
				return freeRuns(k)
			},
		},
		{
			name: "memory", title: "Peak resident memory of a holder", unit: report.Megabytes, rounds: 3, floor: flock,
			prepare: func(s *stage) turn { return s.commitLock().memory },
		},
	}
	for _, waiters := range []int{1, size(24, 3), size(500, 6)} {
		all = append(all, scenario{
			name: fmt.Sprint("hand-off/", waiters), title: fmt.Sprintf("From one command to the next, with %d waiting", waiters),
			rounds: max(2, min(25, 360/waiters)), floor: flock, prepare: func(s *stage) turn { return s.commitLock().handOff(waiters) },
		})
	}
	few := size(mostPowerShells, 3)
	all = append(all, scenario{
		name: "fairness", title: fmt.Sprintf("Pairs of %d waiters in which the later arrival ran first", few), unit: report.Percent,
		rounds: 5, floor: flock, prepare: func(s *stage) turn { return s.commitLock().fairness(few) },
	})
	for _, waiters := range []int{few, size(500, 6)} {
		// Polls come every two seconds, so the window is a multiple of that.
		window := time.Duration(size(4000, 30)) * time.Millisecond
		all = append(all, scenario{
			name: fmt.Sprint("waiting-cpu/", waiters), title: fmt.Sprintf("Share of one core that %d idle waiters use together", waiters),
			unit: report.Percent, rounds: 1, floor: flock, prepare: func(s *stage) turn { return s.commitLock().idleCost(waiters, window) },
		})
	}
	all = append(all, scenario{
		name: "recovery", title: "From killing the holder and its command to the next command", rounds: 20, floor: flock,
		prepare: func(s *stage) turn { return s.commitLock().recovery },
	})
	return slices.Concat(all, fleetScenarios(size), fullLogScenarios(), commitScenarios(size), []scenario{sourceTreeScenario(size)})
}

// commitLock enters a new repository, and returns its lock.
func (s *stage) commitLock() lock {
	s.enterNewRepository()
	if s.impl == nil {
		program := s.requireProgram("flock")
		return lock{
			stage:   s,
			wrap:    func(argv []string) []string { return append([]string{program, s.inGitDir(flockFile)}, argv...) },
			waiters: func() int { return s.flockWaiters(s.inGitDir(flockFile)) },
		}
	}
	return lock{stage: s, wrap: s.underRun, waiters: s.loggedWaiters, poll: 2 * time.Second}
}

func (s *stage) underRun(argv []string) []string { return s.impl.Run(argv) }

func (s *stage) loggedWaiters() int { return strings.Count(s.read(s.inGitDir(logFile)), "] WAITING") }

func uncontended(s *stage) turn { return freeRuns(s.commitLock()) }

func freeRuns(k lock) turn {
	argv := k.wrap(nothing())
	if k.impl == nil {
		return func() float64 { return k.time(argv) }
	}
	l := k.hold()
	k.expect(sandbox.Exists(k.inGitDir(lockFile)), "its command ran without the lock")
	l.drain()
	logSize := func() int64 {
		info, err := os.Stat(k.inGitDir(logFile))
		k.check(err)
		return info.Size()
	}
	return func() float64 {
		before := logSize()
		elapsed := k.time(argv)
		k.expect(logSize() != before && !sandbox.Exists(k.inGitDir(lockFile)), "it did not log a hold and release the lock")
		return elapsed
	}
}

func fullLogScenarios() []scenario {
	reading := func(verb string, expected func(holds int) string) func(*stage) turn {
		return func(s *stage) turn {
			s.requireVerb(verb)
			s.enterNewRepository()
			text := expected(s.fillLog())
			return func() float64 { return s.timePrinting(s.impl.Command(verb), text, 1) }
		}
	}
	return []scenario{
		{
			name: "full-log/run", title: "`run -- true` with a log of nearly 1 MiB", rounds: 100, floor: flock, startUp: true,
			prepare: func(s *stage) turn {
				k := s.commitLock()
				s.fillLog()
				return freeRuns(k)
			},
		},
		{
			name: "full-log/status", title: "`status` with a log of nearly 1 MiB", rounds: 100, floor: flockTrue,
			prepare: reading("status", func(int) string { return "free" }),
		},
		{
			name: "full-log/log", title: "`log` with a log of nearly 1 MiB", rounds: 50, floor: flockTrue,
			prepare: reading("log", strconv.Itoa),
		},
	}
}

// fillLog returns the number of holds that it wrote. It leaves room for a scenario's own, since a full log is emptied.
func (s *stage) fillLog() (holds int) {
	var log strings.Builder
	for at := time.Now().Add(-2 * time.Hour); log.Len() < 1<<20-64<<10; holds++ {
		pid := 100_000 + holds
		at = at.Add(time.Second)
		fmt.Fprintf(&log, "%[1]s WAITING for lock (%[2]s)\n%[1]s ACQUIRED (%[2]s tok=%[3]s)\n%[1]s RELEASED (%[2]s tok=%[3]s)\n",
			fmt.Sprintf("%s [pid=%d]", at.Format(time.DateTime), pid), fmt.Sprintf("pid=%d host=build-7", pid),
			fmt.Sprintf("tok.%d.9f3a1c07.%d.1", pid, at.Unix()))
	}
	s.write(s.inGitDir(logFile), log.String())
	return holds
}
