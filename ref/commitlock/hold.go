package commitlock

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/proc"
	"github.com/gcl-lock/gcl/ref/internal/supervise"
)

// unwatchedStart is how long a hold goes before it starts to watch its lock. No lease is that short, and most holds
// are, so they never pay for a watcher.
const unwatchedStart = 100 * time.Millisecond

// Hold is possession of the lock, from Acquire to Release. Until then it renews its lease and notices a theft.
type Hold struct {
	party  *party
	record Record
	stolen *Record
	// guestToken is set in a re-entered hold, whose record is its host's. It marks the guest's own commands.
	guestToken string
	unflock    func()

	// command is the tree of the command that is running or ran last.
	command atomic.Pointer[proc.Tree]
	// lost is done once the lock is found to have been taken away.
	lost context.Context
	// stopKeeping ends the watching and renewing, and waits for that.
	stopKeeping func()

	releaseOnce sync.Once
	released    atomic.Bool
	releaseErr  error
}

func (p *party) beginHold(record Record, stolen *Record) *Hold {
	h := &Hold{party: p, record: record, stolen: stolen}
	h.unflock, _ = p.sys.ShareFlock(p.config.Path)
	h.startKeeping(&lease{party: p, record: record, command: &h.command, renewed: record.Since})
	return h
}

// Token returns the token in the lock file.
func (h *Hold) Token() string { return h.record.Token }

// Reentered tells whether this hold has joined that of a process further up, which will release the lock itself.
func (h *Hold) Reentered() bool { return h.guestToken != "" }

// Stolen returns the record that this hold replaced, or nil if the lock was free. That of an empty file has no Token.
func (h *Hold) Stolen() *Record { return h.stolen }

// Lost is closed when the lock is found to have been taken away. Work that Run did not start should stop then.
func (h *Hold) Lost() <-chan struct{} { return h.lost.Done() }

// Run runs cmd as part of the hold, and returns what cmd.Run would. The command keeps the hold alive if this process
// is killed, renews it by using the CPU, and can re-enter it. It is stopped, with all that it started, when ctx is
// done or the lock is lost; in that case the error is ErrLost. With a ctx from signals.Catch, it gets our signals.
//
// Commands are run one at a time. As with cmd.Run, a daemon that keeps a pipe of cmd open delays the return unless
// cmd.WaitDelay is set.
func (h *Hold) Run(ctx context.Context, cmd *exec.Cmd) error {
	if h.released.Load() {
		return errors.New("the hold has been released")
	}
	if h.isLost() {
		return ErrLost
	}
	cmd.Env = h.environment(cmd.Environ())
	options := supervise.Options{Mark: markOf(h.record.Token), Lost: h.lost, Started: h.command.Store}
	if h.Reentered() {
		options.Mark = markOf(h.guestToken)
	} else if shared, ok := h.party.queue.ticketOpening().(realSharedFile); ok {
		options.Inherit = shared.File
	}
	err := supervise.Run(ctx, cmd, options)
	if h.isLost() {
		return ErrLost
	}
	return err
}

// environment adds to a command's variables; of two with one name, exec uses the later (REENTRY-1).
func (h *Hold) environment(variables []string) []string {
	config := h.party.config
	own := h.record.Token
	if h.Reentered() {
		own = h.guestToken
	}
	variables = append(variables, heldVariable+"="+strings.Join(append(slices.Clone(config.Held), own), " "))
	for variable, resolved := range map[string]string{pathVariable: config.Path, logVariable: config.Log} {
		if path, _ := absolute(os.Getenv(variable)); path == resolved && path != os.Getenv(variable) {
			variables = append(variables, variable+"="+path)
		}
	}
	return variables
}

func (h *Hold) isLost() bool { return h.lost.Err() != nil }

// startKeeping watches the lock and renews the lease, if there is one, until stopKeeping.
func (h *Hold) startKeeping(lease *lease) {
	p := h.party
	var markLost context.CancelFunc
	h.lost, markLost = context.WithCancel(context.Background())
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	callOff := p.sys.After(unwatchedStart, func() {
		defer close(stopped)
		for ctx.Err() == nil {
			if lock := look(p.sys, p.config.Path); lock.Token != h.record.Token && !lock.inconclusive() {
				markLost()
				return
			}
			pause := renewalInterval
			if lease != nil {
				pause = lease.keep(ctx)
			}
			p.sys.Sleep(ctx, p.untilChange(pause), p.wake)
		}
	})
	h.stopKeeping = func() {
		cancel()
		if !callOff() {
			<-stopped
		}
	}
}
