package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// passingAge is the age below which a file may belong to a program that is just creating or using it.
const passingAge = 250 * time.Millisecond

func (e *examination) checkStrays() {
	for _, stray := range e.lock.Strays {
		effect := map[string]string{
			"lock":       "nobody can take the lock",
			"claim":      "a stale lock cannot be stolen",
			"queue file": "there is no queue, and no quick recovery from a crash",
			"log":        "nothing is logged",
		}[stray.Role]
		e.add(Problem, "strange-object", stray.Path,
			fmt.Sprintf("%s is not a usable %s (%s), so %s", stray.Path, stray.Role, stray.Problem, effect),
			"see whose it is and move it away, or correct AGENT_LOCK_PATH or AGENT_LOCK_LOG; it is never deleted for you")
	}
}

func (e *examination) checkLock() {
	lock, path := e.lock, e.config.Path
	wait := lock.StaleIn.Round(time.Second)
	if lock.Ahead > 0 {
		e.add(Problem, "clock-skew", path, fmt.Sprintf("the mtime of %s is %s in the future: a clock was set back, or "+
			"the file system has its own. The original scripts never find such a lock stale", path, lock.Ahead.Round(time.Second)),
			fmt.Sprintf("correct the clock; 'git commit-lock run' takes the lock over once it has watched it for %s", wait))
	} else if lock.NeverStale {
		e.add(Problem, "clock-skew", path, fmt.Sprintf("the mtime of %s is before the year 2000, so it never goes stale", path),
			"correct the clock, and touch the file so that it ages from now")
	}
	const flockRemedy = "wrap that program's commits in 'git commit-lock run' instead"
	switch lock.State {
	case commitlock.StateFlocked:
		e.add(Problem, "flock-holder", path, lock.String(), "wait for it to finish, and "+flockRemedy)
	case commitlock.StateEmpty:
		if !staysPut(path) {
			return
		}
		remedy := fixRemedy
		if proc.IsOpen(path) {
			remedy = "wait for the program that has it open, and " + flockRemedy
		}
		e.add(Problem, "empty-lock", path, path+" is empty, and blocks waiters until it is old. It was most likely left "+
			"by a program that uses flock on it, such as gptme, or by a crash", remedy)
	case commitlock.StateHeld, commitlock.StateStale:
		e.checkHolder(wait)
	}
}

// checkHolder lets a pid be a reason to leave a lock alone, but never a reason to take it.
func (e *examination) checkHolder(wait time.Duration) {
	lock, path := e.lock, e.config.Path
	pid, host := lock.Holder.Process()
	here, _ := os.Hostname()
	local := pid != 0 && strings.EqualFold(host, here)
	process, found := proc.Lookup(pid)
	unproven := lock.Liveness == commitlock.LivenessUnknown
	running := !unproven || local && found && !process.Zombie
	holder := fmt.Sprintf("the holder of %s (%s)", path, lock.Holder.Owner)
	switch stale := lock.State == commitlock.StateStale; {
	case lock.Liveness == commitlock.LivenessDead:
		e.add(Problem, "orphaned-lock", path, holder+" is dead", fixRemedy)
	case stale && running:
		e.add(Problem, "overdue-holder", path, fmt.Sprintf("%s is still running after %s, past its lease", holder,
			lock.Held.Round(time.Second)), "end it if it hangs, or let the next waiter take the lock from it")
	case stale:
		e.add(Problem, "orphaned-lock", path, holder+" shows no sign of life, and its lease has run out", fixRemedy)
	case lock.Liveness == commitlock.LivenessLingering:
		e.add(Note, "lingering-holder", path, holder+" is dead, but a process that it started is running",
			fmt.Sprintf("wait: the lock is taken over when that ends, or in %s", wait))
	case !running && local && e.isStillHeld():
		e.add(Problem, "orphaned-lock", path, holder+" is not running here, but it may be in a sandbox, so that is no proof",
			fmt.Sprintf("wait: the lock can be taken over in %s", wait))
	}
}

// isStillHeld rules out a holder that has released and ended since the inspection.
func (e *examination) isStillHeld() bool {
	again, _ := commitlock.Inspect(e.config)
	return again.Holder != nil && again.Holder.Token == e.lock.Holder.Token
}

// checkGitLocks looks for the lock files of a git that was killed. During a hold they are the holder's business.
func (e *examination) checkGitLocks(ctx context.Context) {
	if e.checkout.Top == "" {
		return
	}
	paths := slices.DeleteFunc(commit.GitLocks(ctx, e.config.GitDir), func(path string) bool { return !staysPut(path) })
	orphaned := slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Check == "orphaned-lock" && f.Fixable })
	if len(paths) == 0 || e.lock.Holder != nil && !orphaned {
		return
	}
	orphans, _ := commit.Orphans(ctx, e.config, e.lock.Holder)
	for _, path := range orphans {
		e.add(Problem, "git-lock", path, path+" was left by a git that was killed during a hold, and blocks commits", fixRemedy)
	}
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || slices.ContainsFunc(orphans, func(orphan string) bool { return filepath.Clean(orphan) == path }) {
			continue
		}
		cause := fmt.Sprintf("%s is %s old and blocks commits", path, time.Since(info.ModTime()).Round(time.Second))
		if gits := e.lastingGits(info.ModTime()); len(gits) > 0 {
			e.add(Note, "git-lock", path, fmt.Sprintf("%s, and git is running (process %d)", cause, gits[0].PID),
				"let that git finish; it may be waiting for a hook or an editor")
		} else {
			e.add(Problem, "git-lock", path, cause+". No git is seen here, but nothing proves whose file it is",
				"if no git or editor is at work in this checkout, in any sandbox, remove that file")
		}
	}
}

// lastingGits returns the gits that may own a lasting file. One that is only starting or ending, in any repository, can
// look like one that works here.
func (e *examination) lastingGits(made time.Time) []proc.Process {
	first, _ := proc.Gits(e.checkout, made)
	if len(first) == 0 {
		return nil
	}
	time.Sleep(passingAge)
	second, _ := proc.Gits(e.checkout, made)
	return slices.DeleteFunc(second, func(git proc.Process) bool {
		return !slices.ContainsFunc(first, func(earlier proc.Process) bool { return earlier.PID == git.PID })
	})
}

// staysPut tells whether there is a file at the path that is more than a passing one.
func staysPut(path string) bool {
	first, err := os.Lstat(path)
	if err != nil {
		return false
	}
	time.Sleep(min(passingAge-time.Since(first.ModTime()), passingAge))
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(first, now) && first.ModTime().Equal(now.ModTime())
}
