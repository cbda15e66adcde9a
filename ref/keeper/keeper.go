// Package keeper lets a hold on the commit lock span several commands. A detached process, the keeper, has the hold on
// behalf of an owner, and ends it when it is given the token or when the owner ends.
//
// Start, in the process that the user runs, starts the keeper, which calls Connect. Release can be called by any
// process that can write beside the lock: the two meet through files, which work across sandboxes.
package keeper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// ErrOwnerEnded means that the owner ended without releasing.
var ErrOwnerEnded = errors.New("the process that was to own the hold has ended")

// ErrAbandoned means that the token never reached the user.
var ErrAbandoned = errors.New("acquire was interrupted")

// Start runs a command that calls Connect, and passes the token of its hold to deliver. The keeper shares our stderr
// while it waits, and none of our descriptors after that. If it fails, the error is an *exec.ExitError.
//
// Unless deliver succeeds, there is no hold. That is so even if this process is killed.
func Start(ctx context.Context, keeper *exec.Cmd, deliver func(token string) error) error {
	keeper.Stderr = os.Stderr
	receipt, err := keeper.StdinPipe()
	if err != nil {
		return err
	}
	tokens, err := keeper.StdoutPipe()
	if err != nil {
		return err
	}
	if err := proc.Detach(keeper); err != nil {
		return err
	}
	callOff := context.AfterFunc(ctx, func() { receipt.Close() })
	token, err := bufio.NewReader(tokens).ReadString('\n')
	if callOff() && err == nil {
		if err = deliver(strings.TrimSpace(token)); err == nil {
			_, err = receipt.Write([]byte{'\n'})
			return err
		}
	}
	receipt.Close()
	ended := keeper.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if token != "" {
		return err
	}
	return errors.Join(ended, err)
}

// A Keeper is the detached process's side.
type Keeper struct {
	owner Owner
	// mailbox is set once there is a hold.
	mailbox *mailbox
	ended   context.Context
	end     context.CancelCauseFunc

	mutex    sync.Mutex
	detached bool
	warnings []string
}

// Connect returns a context in which to acquire. It is done once the owner has ended or Start has given up.
func Connect(ctx context.Context, owner Owner) (*Keeper, context.Context) {
	k := &Keeper{owner: owner}
	k.ended, k.end = context.WithCancelCause(ctx)
	go func() {
		owner.process().AwaitEnd()
		k.end(ErrOwnerEnded)
	}()
	go func() {
		if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
			k.end(ErrAbandoned)
		}
	}()
	return k, k.ended
}

// Relay returns a Config.Warn that calls warn until the token has been sent, and then saves warnings for Release.
func (k *Keeper) Relay(warn func(string)) func(string) {
	return func(message string) {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		if k.detached {
			k.warnings = append(k.warnings, message)
		} else {
			warn(message)
		}
	}
}

// Keep sends the token to Start, and returns when the hold should end: with nil after Release, and otherwise with the
// cause. By then nothing that is known to belong to the hold can still commit, unless ctx is done.
func (k *Keeper) Keep(ctx context.Context, config commitlock.Config, hold *commitlock.Hold) error {
	box, err := openMailbox(config.Path, hold.Handle(), k.owner)
	if err != nil {
		return fmt.Errorf("%w: %w", commitlock.ErrUnusable, err)
	}
	k.mailbox = box
	requested := errors.New("released")
	go func() {
		box.awaitRequest()
		k.end(requested)
	}()

	k.mutex.Lock()
	k.detached = true
	k.mutex.Unlock()
	// Whoever reads acquire's stderr to its end would otherwise wait for us.
	dropStderr()
	if _, err := fmt.Println(hold.Handle()); err != nil {
		return ErrAbandoned
	}
	if err := hold.Attend(ctx, k.ended.Done()); err != nil {
		return err
	}
	cause := context.Cause(k.ended)
	if errors.Is(cause, requested) {
		return nil
	} else if errors.Is(cause, ErrOwnerEnded) {
		awaitGits(ctx, config, hold)
	}
	return cause
}

// awaitGits waits for the gits that a killed owner may have left running, since one could be about to commit.
func awaitGits(ctx context.Context, config commitlock.Config, hold *commitlock.Hold) {
	top, err := gitdir.WorkTree(ctx)
	if err != nil {
		return
	}
	self, _ := proc.Lookup(os.Getpid())
	gits, _ := proc.Gits(proc.Checkout{GitDir: config.GitDir, Top: top}, time.Now())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for _, git := range gits {
			if git.Started >= self.Started {
				git.AwaitEnd()
			}
		}
	}()
	_ = hold.Attend(ctx, ended) // The release reports a loss.
}

// Finish leaves the outcome for Release. failure is what Keep returned, and released what Hold.Release did.
func (k *Keeper) Finish(failure, released error) {
	if k.mailbox == nil {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	result := outcome{Warnings: k.warnings}
	if errors.Is(failure, ErrOwnerEnded) {
		failure = fmt.Errorf("its owner, %s, ended; name one that lives longer with --pid", k.owner)
	}
	if failure != nil && !errors.Is(released, commitlock.ErrLost) {
		released = fmt.Errorf("%w, before this release: %w", commitlock.ErrLost, failure)
	}
	result.setError(released)
	k.mailbox.leave(result)
}
