//go:build unix

package process

import (
	"bytes"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tree is the processes that are in the root's session or carry its mark.
type tree struct {
	session int
	mark    []byte
	// reaped is set once the root is gone, and abandoned if it left nobody in its session.
	reaped, abandoned atomic.Bool
}

// A signal that this process was started ignoring, as under nohup or a shell's "&", would stay ignored in every child,
// and a shell cannot even trap it then. A signal that is caught goes back to its default in a child.
var stopIgnoringSignals = sync.OnceFunc(func() {
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
})

func attributes(spec Spec) *syscall.SysProcAttr {
	stopIgnoringSignals()
	return &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal}
}

func adopt(pid int, mark string) (*tree, error) {
	return &tree{session: pid, mark: []byte(mark)}, nil
}

func (t *tree) rootReaped() {
	t.reaped.Store(true)
	t.abandoned.Store(!slices.ContainsFunc(allPids(), func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err == nil && session == t.session
	}))
}

// ownsSession is false once the session's id may be a stranger's. The system gives it out again when its last member ends.
func (t *tree) ownsSession() bool {
	return !t.reaped.Load() || !t.abandoned.Load() && !Alive(t.session)
}

func (t *tree) members() []int {
	ownsSession := t.ownsSession()
	return slices.DeleteFunc(allPids(), func(pid int) bool {
		session, err := unix.Getsid(pid)
		belongs := err == nil && (ownsSession && session == t.session || bytes.Contains(environment(pid), t.mark))
		return !belongs || !Alive(pid)
	})
}

// signal reports whether there was anyone to signal. The root's group is signalled first, in one call, so that its
// members cannot see each other go.
func (t *tree) signal(s syscall.Signal) bool {
	members := t.members()
	if len(members) > 0 && t.ownsSession() {
		_ = syscall.Kill(-t.session, s)
	}
	for _, pid := range members {
		_ = syscall.Kill(pid, s)
	}
	return len(members) > 0
}

// kill repeats, since a member may fork while the others are being killed. The bound is for one stuck in the kernel.
func (t *tree) kill() {
	for end := time.Now().Add(5 * time.Second); t.signal(syscall.SIGKILL) && time.Now().Before(end); {
		time.Sleep(2 * time.Millisecond)
	}
}

func (t *tree) close() {}

// Suspend stops every process in the tree.
func (p *Process) Suspend() error {
	p.tree.signal(syscall.SIGSTOP)
	awaitStop(p.tree.members()...)
	return nil
}

// SuspendOne stops a process, but not its children.
func SuspendOne(pid int) error {
	err := syscall.Kill(pid, syscall.SIGSTOP)
	awaitStop(pid)
	return err
}

// ResumeOne continues a process.
func ResumeOne(pid int) error { return syscall.Kill(pid, syscall.SIGCONT) }

// awaitStop is needed because the signal goes to one thread, and on a busy machine the others run on until that has had
// its turn. The bound is for a process that waits in vfork for a child that has stopped.
func awaitStop(pids ...int) {
	for end := time.Now().Add(5 * time.Second); slices.ContainsFunc(pids, isUnstopped) && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

// Resume continues every process in the tree.
func (p *Process) Resume() error {
	p.tree.signal(syscall.SIGCONT)
	return nil
}
