package proc

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/sleep"
)

const (
	// StopGrace is how long Stop lets processes clean up between TERM and KILL.
	StopGrace = 3 * time.Second
	// killLimit bounds the wait for a process that KILL does not end: another user's, or one stuck in the kernel.
	killLimit = time.Second
	exitPoll  = 5 * time.Millisecond
)

// Scope says which of a tree's processes an operation covers.
type Scope int

const (
	// Everything is the whole tree.
	Everything Scope = iota
	// ExceptDaemons leaves out the processes that have lost their parent and left this session, such as gpg-agent.
	ExceptDaemons
)

// Tree is a child of this process, the processes that carry a mark, and all their descendants. A process that has
// been seen in the tree stays in it. A Tree is safe for concurrent use.
type Tree struct {
	child int
	mark  Mark

	mutex   sync.Mutex
	members map[int]member
	// outsiders spares each later look from reading about every process on the machine again.
	outsiders map[int]bool
}

type member struct {
	Process
	daemon bool
}

// NewTree returns the tree of the given child, or of the mark alone if child is 0. It does not look at any process yet.
func NewTree(child int, mark Mark) *Tree {
	return &Tree{child: child, mark: mark}
}

// Alive tells whether any process of the tree is still running.
func (t *Tree) Alive(scope Scope) bool {
	return len(t.running(scope)) > 0
}

// CPU returns the processor time that the tree has used, with that of the children that its members have waited for.
func (t *Tree) CPU() time.Duration {
	var processes []Process
	for _, m := range t.look() {
		processes = append(processes, m.Process)
	}
	return cpuTime(t.mark, processes)
}

// Signal sends the signals to each running process of the tree, and tells whether there was any.
func (t *Tree) Signal(scope Scope, signals ...syscall.Signal) bool {
	t.mutex.Lock()
	// The pid of an outsider may have been reused since the last look.
	t.outsiders = nil
	t.mutex.Unlock()
	running := t.running(scope)
	for _, signal := range signals {
		for _, pid := range running {
			send(pid, signal)
		}
	}
	return len(running) > 0
}

// Await waits until the tree has ended, and tells whether it did so within the limit.
func (t *Tree) Await(ctx context.Context, scope Scope, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for t.Alive(scope) {
		if sleep.For(ctx, exitPoll) != nil {
			return false
		}
	}
	return true
}

// Stop ends the tree: TERM, then KILL for whatever is left after StopGrace, or as soon as ctx is done.
func (t *Tree) Stop(ctx context.Context, scope Scope) {
	if !t.Signal(scope, politeSignals...) || t.Await(ctx, scope, StopGrace) {
		return
	}
	// A process can fork between being listed and being killed, so repeat until none is found.
	for deadline := time.Now().Add(killLimit); t.Signal(scope, syscall.SIGKILL) && time.Now().Before(deadline); {
		time.Sleep(exitPoll)
	}
}

// running returns pids with parents before their children. A shell that is signalled after its child would have time
// to start its next command.
func (t *Tree) running(scope Scope) []int {
	var pids []int
	for _, m := range t.look() {
		if !m.Zombie && (scope == Everything || !m.daemon) {
			pids = append(pids, m.PID)
		}
	}
	return pids
}

// look brings the tree up to date and returns its members, parents first.
func (t *Tree) look() []member {
	t.mutex.Lock()
	defer t.mutex.Unlock()

	outsiders := make(map[int]bool, len(t.outsiders))
	undecided := map[int]Process{}
	for _, process := range list(func(pid int) bool {
		outsiders[pid] = true
		return !t.outsiders[pid]
	}) {
		undecided[process.PID] = process
	}
	self, session := os.Getpid(), ownSession()
	delete(undecided, self)

	members := map[int]member{}
	var ordered []member
	var decide func(pid int)
	decide = func(pid int) {
		process, found := undecided[pid]
		if !found {
			return
		}
		delete(undecided, pid)
		decide(process.Parent)
		var daemon bool
		if known, ok := t.members[pid]; ok && known.Started == process.Started {
			daemon = known.daemon
		} else if parent, ok := members[process.Parent]; ok && parent.Started <= process.Started {
			daemon = parent.daemon
		} else if pid != t.child || process.Parent != self {
			if !t.mark.isOn(pid) {
				return
			}
			daemon = process.Session != session
		}
		delete(outsiders, pid)
		members[pid] = member{Process: process, daemon: daemon}
		ordered = append(ordered, members[pid])
	}
	for pid := range undecided {
		decide(pid)
	}
	t.members, t.outsiders = members, outsiders
	return ordered
}
