// Package signals lets a program that holds a lock survive the signals that would end it, so that it can release first.
//
// A signal that arrives while a command runs under the lock is that command's business, and is passed on to it. At any
// other time a signal cancels the context.
package signals

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Interrupt is the cause of a context that a signal has cancelled.
type Interrupt struct {
	Signal syscall.Signal
}

func (i *Interrupt) Error() string { return "ended by a signal: " + i.Signal.String() }

type relay struct {
	cancel context.CancelCauseFunc

	mutex    sync.Mutex
	diverted func(syscall.Signal)
}

type relayKey struct{}

const (
	// backlog is more signals than arrive while one is being passed on.
	backlog = 8
	// deliveryLimit is how long a signal that we send ourselves gets to reach one of our threads.
	deliveryLimit = time.Second
)

// Catch takes over INT, TERM, HUP and QUIT for the rest of the program's life. HUP or INT that the program was started
// with ignored, as under nohup, stays ignored for it and for its commands. Go's runtime takes over the others regardless.
func Catch(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	r := &relay{cancel: cancel}
	caught := make(chan os.Signal, backlog)
	ending := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}
	signal.Notify(caught, slices.DeleteFunc(ending, signal.Ignored)...)
	go func() {
		for next := range caught {
			r.deliver(next.(syscall.Signal))
		}
	}()
	return context.WithValue(ctx, relayKey{}, r)
}

// Caught tells whether ctx comes from Catch.
func Caught(ctx context.Context) bool { return ctx.Value(relayKey{}) != nil }

func (r *relay) deliver(caught syscall.Signal) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.diverted != nil {
		r.diverted(caught)
	} else {
		r.cancel(&Interrupt{Signal: caught})
	}
}

// Divert gives caught signals to handle instead of cancelling the context, until restore is called. restore waits for
// a call of handle that is under way, and returns the last signal that was diverted, or 0. If that is fatal, the signal
// that the command died of, it cancels the context after all. Divert does nothing unless ctx comes from Catch.
func Divert(ctx context.Context, handle func(syscall.Signal)) (restore func(fatal syscall.Signal) syscall.Signal) {
	r, ok := ctx.Value(relayKey{}).(*relay)
	if !ok {
		return func(syscall.Signal) syscall.Signal { return 0 }
	}
	var last syscall.Signal
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.diverted = func(caught syscall.Signal) {
		last = caught
		handle(caught)
	}
	return func(fatal syscall.Signal) syscall.Signal {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.diverted = nil
		if last != 0 && last == fatal {
			r.cancel(&Interrupt{Signal: last})
		}
		return last
	}
}

// SurviveBrokenPipes keeps a reader that has left, such as head(1), from ending the program in the middle of a hold or
// after a commit. The signal is caught rather than ignored, because commands would inherit that.
func SurviveBrokenPipes() { catchBrokenPipes() }

var catchBrokenPipes = sync.OnceFunc(func() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) })

// DieOf ends the program as if it had not caught the signal. It returns where that cannot be done: on Windows, if the
// signal is ignored, and for QUIT, which would make Go print its goroutines.
func DieOf(caught syscall.Signal) {
	if caught == syscall.SIGQUIT {
		return
	}
	signal.Reset(caught)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(caught) == nil {
		time.Sleep(deliveryLimit)
	}
}
