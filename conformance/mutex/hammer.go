package mutex

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/suite"
	"github.com/gcl-lock/gcl/internal/faultproxy"
	"github.com/gcl-lock/gcl/internal/postgres"
)

const (
	hammerClients = 100
	hammerIDs     = 8
	hammerLease   = 3 * time.Second
	// meanWork is long enough that two cores keep up with the processes that come and go.
	meanWork = 400 * time.Millisecond
)

func hammerCase(impls []*adapter.Impl, seed uint64) suite.Case {
	return suite.Case{
		Name: "hammer", Needs: []string{"unix"}, Play: func(b *sandbox.Box) { playHammer(b, impls, seed) },
		Summary:      "A hundred clients take turns, while the database restarts, connections fail, and holders are killed and paused.",
		Requirements: []string{"OP-1", "OP-5", "OP-6", "RUN-3"},
	}
}

// hammer is a crowd of clients, each of which runs one wrapper after another.
type hammer struct {
	box    *sandbox.Box
	server *postgres.Server
	db     *database
	proxy  *faultproxy.Proxy
	// mishaps hands a fault to the next client whose program starts.
	mishaps chan func(*turn)
	// rivals has, for each id, the paused turn that waits for a successor.
	rivals [hammerIDs]chan *turn
	// clean counts the wrappers that have exited 0.
	clean atomic.Int64
	// lastFailure describes the latest of the others.
	lastFailure atomic.Value

	mu    sync.Mutex
	holds []*hold
}

// turn is a wrapper whose program is running.
type turn struct {
	*hold
	wrapper *process.Process
	id      int
	// ended is closed once the wrapper has gone.
	ended chan struct{}
	// resumed is closed by whoever wakes a paused wrapper.
	resumed chan struct{}
}

func playHammer(b *sandbox.Box, impls []*adapter.Impl, seed uint64) {
	b.Use(&adapter.Impl{}) // Each wrapper gets only its own implementation's variables.
	h := &hammer{box: b, mishaps: make(chan func(*turn), victims)}
	var err error
	// The run's own server must stay up for the other cases.
	h.server, err = postgres.Start(context.Background(), postgres.Options{})
	b.Check(err)
	defer h.server.Close()
	h.db = open(b, h.server.Cluster)
	h.db.query(auditSQL)
	h.proxy, err = faultproxy.Start(h.server.Address())
	b.Check(err)
	h.db.url.Host = h.proxy.Address()
	for i := range h.rivals {
		h.rivals[i] = make(chan *turn, hammerClients)
	}

	ctx, dismiss := context.WithCancel(context.Background())
	var crowd sync.WaitGroup
	disperse := func() { dismiss(); crowd.Wait() }
	defer disperse()
	for n := range hammerClients {
		// Neighbours share an id, so that every id sees every implementation.
		impl, id := impls[n%len(impls)], n*hammerIDs/hammerClients
		random := rand.New(rand.NewPCG(seed, uint64(n)+1))
		crowd.Go(func() {
			for round := 1; ctx.Err() == nil; round++ {
				h.takeTurn(ctx, impl, id, fmt.Sprintf("client-%d.%d", n, round), time.Duration(random.Int64N(int64(2*meanWork))))
			}
		})
	}
	h.strikeAll(rand.New(rand.NewPCG(seed, 0)))
	disperse()

	changes := h.changes()
	b.Step("%d wrappers, of which %d exited 0, made %d changes", len(h.holds), h.clean.Load(), len(changes))
	if v := check(changes, h.holds); v != nil {
		b.Evidence = func() string { return v.evidence }
		b.Fail(v.expected, v.actual)
	}
}

func (h *hammer) takeTurn(ctx context.Context, impl *adapter.Impl, id int, name string, work time.Duration) {
	t := &turn{
		hold: &hold{name: name, impl: impl.Name, supervised: impl.Claims("supervision"), numbered: impl.Claims("fencing")},
		id:   id, ended: make(chan struct{}), resumed: make(chan struct{}),
	}
	defer close(t.ended)
	h.mu.Lock()
	h.holds = append(h.holds, t.hold)
	h.mu.Unlock()

	left := filepath.Join(h.box.Marks, name)
	endProgram, err := h.startWrapper(t, impl, helper.Do("getenv", "MUTEX_FENCING_NUMBER", "cat", "mark", left))
	if err != nil {
		h.lastFailure.Store(err.Error())
		return
	}
	defer t.wrapper.Close()
	defer context.AfterFunc(ctx, t.wrapper.Kill)()
	for t.wrapper.Stdout() == "" && !t.wrapper.Exited() {
		time.Sleep(25 * time.Millisecond)
	}
	if output := t.wrapper.Stdout(); output != "" {
		t.ran, t.number = true, fencingNumber(output)
		h.work(ctx, t, work)
	}
	endProgram()
	exit, err := t.wrapper.Wait(ctx)
	t.succeeded = t.ran && err == nil && exit.Code == 0
	_, t.left, _ = helper.ReadMark(left) // A program that was stopped leaves none.
	if t.succeeded {
		h.clean.Add(1)
		return
	}
	h.lastFailure.Store(fmt.Sprintf("%v ended with %v: %s", t.hold, exit, t.wrapper.Stderr()))
	time.Sleep(meanWork) // The database may be down.
}

// startWrapper starts a wrapper whose program runs until endProgram closes its input.
func (h *hammer) startWrapper(t *turn, impl *adapter.Impl, program []string) (endProgram func(), err error) {
	// One owner for all leaves it to the fence to tell them apart. Others get the protection that the spec advises.
	owner := t.name
	if t.supervised {
		owner = "fleet"
	}
	input, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	args := []string{"lock", fmt.Sprint("id-", t.id), "-r", t.name, "-o", owner, "-e", fmt.Sprint(hammerLease.Seconds()), "-w", "600", "-i", "1", "--"}
	t.wrapper, err = process.Start(process.Spec{
		Argv: impl.Command(append(args, program...)...), Dir: h.box.Work, Stdin: input,
		Env: slices.Concat(h.box.Environ(), impl.Env, []string{urlVariable + "=" + h.db.url.String() + "?application_name=" + t.name}),
	})
	return func() { feed.Close() }, err
}

// work is what happens while a program runs. A successor wakes its paused predecessor and keeps the lock until that has
// gone, so that whatever the predecessor still sends meets a row that is not its own.
func (h *hammer) work(ctx context.Context, t *turn, length time.Duration) {
	select {
	case rival := <-h.rivals[t.id]:
		close(rival.resumed)
		<-rival.ended
	case mishap := <-h.mishaps:
		mishap(t)
	case <-time.After(length):
	case <-ctx.Done():
	}
}
