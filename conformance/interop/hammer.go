package interop

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/history"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const hammerRequirements = "ACQ-1 ACQ-3 ACQ-4 STALE-1 STEAL-1 STEAL-6 REL-1 REL-2 CLI-1 CLI-8"

const (
	// musterLimit bounds the wait for all rivals to log that they are waiting. A lost log line costs only this time.
	musterLimit = 5 * time.Second
	// mourning is how long a killed holder's lock stays fresh, to tempt those who go by its pid.
	mourning = 200 * time.Millisecond
	// drawnHolds bounds the timeline, which shows the latest rounds.
	drawnHolds = 2000
)

var pollSeconds = []string{"0.02", "0.05", "0.1"}

// worker starts one process of an implementation after another.
type worker struct {
	impl *adapter.Impl
	lane string
	poll string
}

// round is one mishap and the scramble after it. The first worker takes the lock and, once the others are waiting, is
// killed or hangs. Then every worker takes its turns.
//
// A round has one stale lock, whose holder does not release before it is robbed. None of the races that the spec
// leaves can happen then, so the model need not excuse any, and an overlap is a fault however slow the machine is.
type round struct {
	number  int
	workers []worker
	kill    bool
}

// planRounds deals from a deck in which each implementation is killed once and hangs once.
func planRounds(impls []*adapter.Impl, options Options) []round {
	random := rand.New(rand.NewPCG(options.Seed, 0))
	var workers []worker
	for _, impl := range impls {
		for n := range options.Workers {
			workers = append(workers, worker{impl: impl, lane: fmt.Sprintf("%s %*d", impl.Name, len(fmt.Sprint(options.Workers)), n+1)})
		}
	}
	var rounds []round
	var deck []int
	for number := 1; number <= options.Rounds; number++ {
		if len(deck) == 0 {
			deck = random.Perm(2 * len(impls))
		}
		r := round{number: number, workers: slices.Clone(workers), kill: deck[0]%2 == 0}
		random.Shuffle(len(r.workers), func(i, j int) { r.workers[i], r.workers[j] = r.workers[j], r.workers[i] })
		victim := slices.IndexFunc(r.workers, func(w worker) bool { return w.impl == impls[deck[0]/2] })
		r.workers[0], r.workers[victim] = r.workers[victim], r.workers[0]
		for i := range r.workers {
			r.workers[i].poll = pollSeconds[random.IntN(len(pollSeconds))]
		}
		rounds, deck = append(rounds, r), deck[1:]
	}
	return rounds
}

type hammer struct {
	*stage
	kills, hangs int

	mu sync.Mutex
	// commits has the id of each hold whose commit succeeded.
	commits map[*history.Hold]string
}

func (h *hammer) run(impls []*adapter.Impl) error {
	for _, r := range planRounds(impls, h.options) {
		if err := h.play(r); err != nil {
			// A commit that fails is the consequence of an overlap, and the model can name both parties. But after a
			// stall some holds have no end, which would mislead it.
			if h.ctx.Err() == nil {
				if violation := h.current().Check(searchLimit); violation != nil {
					return violation
				}
			}
			return err
		}
		if err := h.settle(); err != nil {
			return err
		}
	}
	var ids []string
	for _, hold := range h.settled.InOrder() {
		ids = append(ids, h.commits[hold])
	}
	return h.audit(ids)
}

func (h *hammer) play(r round) error {
	victim, err := h.begin(r, 0, 1)
	if err != nil {
		return err
	}
	record, err := victim.record()
	if err = cmp.Or(err, h.commit(victim, r.id(0, 1))); err != nil {
		return err
	}
	logged := h.waitingLines()
	robbed := make(chan struct{})
	entered := sync.OnceFunc(func() { close(robbed) })
	errs := make([]error, len(r.workers))
	var rivals sync.WaitGroup
	for w := 1; w < len(r.workers); w++ {
		rivals.Go(func() {
			// A worker that ends without a turn must not leave the victim waiting for it.
			defer entered()
			errs[w] = h.work(r, w, 1, entered)
		})
	}
	h.muster(logged+len(r.workers)-1, robbed)
	if errs[0] = h.strike(victim, record, r.kill, robbed); errs[0] == nil {
		errs[0] = h.work(r, 0, 2, entered)
	}
	rivals.Wait()
	return cmp.Or(errs...)
}

func (r round) id(worker, turn int) string { return fmt.Sprintf("%d/%d-%d", r.number, worker+1, turn) }

func (h *hammer) begin(r round, worker, turn int) (*actor, error) {
	w := r.workers[worker]
	a, err := h.start(w.impl, w.lane, fmt.Sprintf("%s (hold %s)", w.lane, r.id(worker, turn)), "AGENT_LOCK_POLL_SECS="+w.poll)
	if err != nil {
		return nil, err
	}
	return a, a.mustEnter("ACQ-4 STALE-1", "the lock once it is free or stale")
}

func (h *hammer) work(r round, worker, firstTurn int, entered func()) error {
	for turn := firstTurn; turn <= h.options.Holds; turn++ {
		a, err := h.begin(r, worker, turn)
		if err != nil {
			return err
		}
		entered()
		if err := cmp.Or(h.commit(a, r.id(worker, turn)), a.finish()); err != nil {
			return err
		}
	}
	return nil
}

func (h *hammer) commit(a *actor, id string) error {
	if complaint := a.order(orderCommit + " " + id); complaint != "" {
		return violation("ACQ-3", a.Name+" has the index and HEAD to itself, so its commit succeeds", "%s", complaint)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.commits[a.Hold] = id
	return nil
}

func (h *hammer) waitingLines() int {
	return strings.Count(sandbox.Read(h.log), "] WAITING for lock")
}

// muster waits for the rivals, so that the slowest to start is there when the lock goes stale.
func (h *hammer) muster(lines int, robbed <-chan struct{}) {
	sandbox.Within(min(musterLimit, h.options.Timeout/2), func() bool {
		select {
		case <-robbed:
			return true
		default:
			return h.ctx.Err() != nil || h.waitingLines() >= lines
		}
	})
}

// strike kills the victim or leaves it hanging, and makes its lock stale until a rival has taken it.
func (h *hammer) strike(victim *actor, record string, kill bool, robbed <-chan struct{}) error {
	victim.order(orderPing)
	if victim.Stopped {
		return victim.finish()
	}
	if kill {
		h.kills++
		victim.kill()
		select {
		case <-robbed:
		case <-time.After(mourning):
		}
	} else {
		h.hangs++
	}
	stopExpiring := victim.expire(record)
	<-robbed
	err := stopExpiring()
	if kill || h.ctx.Err() != nil {
		return err
	}
	return cmp.Or(victim.finishRobbed(), err)
}

// timeline shows the round that failed, or else the latest holds.
func (h *hammer) timeline() *report.Timeline {
	if failed := h.current(); len(failed) > 0 {
		return failed.Timeline(fmt.Sprintf("the round that failed, after %d holds without a fault", len(h.settled)))
	}
	return h.settled[max(0, len(h.settled)-drawnHolds):].Timeline(
		fmt.Sprintf("%d commits; %d holders killed, %d hung and robbed", len(h.commits), h.kills, h.hangs))
}
