// Package supervise runs a command on behalf of a lock's holder. The command stays in the caller's process group, so
// that it keeps the terminal, and is therefore signalled and stopped as a tree rather than as a group.
package supervise

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/proc"
	"github.com/gcl-lock/gcl/ref/signals"
)

// cleanUpGrace is how long the rest of a tree may take to end by itself after a signal that it got too. A hook manager
// is by then putting back the edits that it hid, and a second signal would cut that short.
const cleanUpGrace = 2 * time.Second

// Options say how a command is tied to its hold.
type Options struct {
	// Mark is in the command's environment.
	Mark proc.Mark
	// Inherit, if not nil, stays open in the command, on a descriptor that scripts do not use.
	Inherit *os.File
	// Lost, once closed, stops the whole tree, daemons included.
	Lost <-chan struct{}
	// Started receives the command's tree.
	Started func(*proc.Tree)
}

// Run starts cmd and returns what cmd.Wait does. It passes on the signals that signals.Catch caught, and stops the
// command when ctx is done. After a normal exit it leaves the command's other processes running. After any other end
// it returns only once they are gone, since one of them could be a git that is about to commit.
func Run(ctx context.Context, cmd *exec.Cmd, options Options) error {
	caught, restore := signals.Divert(ctx)
	var fatal syscall.Signal
	defer func() { restore(fatal) }()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := start(cmd, options.Inherit); err != nil {
		return err
	}
	tree := proc.NewTree(cmd.Process.Pid, options.Mark)
	options.Started(tree)
	var terminal terminalWitness
	if caught != nil {
		terminal.start()
		defer terminal.stop()
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	uncancelled := context.WithoutCancel(ctx)
	stop := func(scope proc.Scope) error {
		if !tree.Alive(scope) {
			// Where no process can be listed, the child itself is still within reach.
			_ = cmd.Process.Signal(syscall.SIGTERM)
			defer time.AfterFunc(proc.StopGrace, func() { _ = cmd.Process.Kill() }).Stop()
		}
		tree.Stop(uncancelled, scope)
		return <-exited
	}
	var received syscall.Signal
	for {
		select {
		case received = <-caught:
			if !terminal.sawSignal() && !tree.Signal(proc.ExceptDaemons, received) {
				_ = cmd.Process.Signal(received)
			}
		case <-options.Lost:
			return stop(proc.Everything)
		case <-ctx.Done():
			return stop(proc.ExceptDaemons)
		case err := <-exited:
			endedBy, signalled := endingSignal(cmd.ProcessState)
			if received != 0 && endedBy == received {
				fatal = received
			}
			if received != 0 || len(caught) > 0 || endedBy == syscall.SIGINT {
				if tree.Await(uncancelled, proc.ExceptDaemons, cleanUpGrace) {
					return err
				}
			} else if !signalled {
				return err
			}
			tree.Stop(uncancelled, proc.ExceptDaemons)
			return err
		}
	}
}

// endingSignal returns the signal that ended a process, if one did.
func endingSignal(state *os.ProcessState) (syscall.Signal, bool) {
	if state != nil {
		if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
			return status.Signal(), true
		}
	}
	return 0, false
}
