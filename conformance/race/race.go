// Package race steers unmodified implementations of the commit lock into races. It finds where an implementation
// touches the lock and the claim by watching it, pauses it at each such point, and has a rival act, kills it or fails
// the call.
package race

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/report"
)

// Profile is the protocol that this package tests.
const Profile = "commit-lock"

// Options sets the depth and the limits.
type Options struct {
	// Points is by default Steps, or Changes for a run that includes PowerShell, which is slow to start.
	Points Points
	// Point, if set, is the only point at which to pause.
	Point string
	// Jobs is how many schedules run at once. Zero picks a number that keeps the cores busy while some of them wait.
	Jobs int
	// Timeout fails a process that makes no call for so long.
	Timeout time.Duration
	// AllCases says that no case has been left out, so that a window that no schedule hits has passed.
	AllCases bool
	// Replay returns the command that plays a case at one point, or at all of them for "".
	Replay func(name, point string) string
}

func (o Options) orDefaults(cases []Case) Options {
	points, perCore := Steps, 5
	if slices.ContainsFunc(cases, func(c Case) bool { return c.Impl.Shell == adapter.PowerShell || c.Rival.Shell == adapter.PowerShell }) {
		points, perCore = Changes, 3
	} else if slices.ContainsFunc(cases, func(c Case) bool { return waitsForOthers(c.Impl) || waitsForOthers(c.Rival) }) {
		perCore = 24
	}
	if o.Point != "" {
		points = Calls
	}
	o.Points, o.Jobs = cmp.Or(o.Points, points), cmp.Or(o.Jobs, perCore*runtime.GOMAXPROCS(0))
	return o
}

// Case is one act at every point of one role.
type Case struct {
	Name         string
	Requirements []string
	scene
	act int
}

// Cases returns every case: of one implementation against itself, or of several in every mixed pair.
func Cases(impls []*adapter.Impl) []Case {
	var cases []Case
	for _, impl := range impls {
		for _, rival := range impls {
			var pair string
			if len(impls) > 1 {
				if impl == rival {
					continue
				}
				pair = "/" + impl.Name + "/" + rival.Name
			}
			for r, role := range roles {
				if role.needs != "" && !impl.Claims(role.needs) {
					continue
				}
				for a, act := range acts {
					cited := role.requirements + " " + act.requirements
					if impl.Claims("fence") && rival.Claims("fence") {
						cited += " FENCE-3"
					}
					cases = append(cases, Case{
						Name: role.name + "/" + act.name + pair, Requirements: distinct(strings.Fields(cited)),
						scene: scene{impl, rival, r, act.late}, act: a,
					})
				}
			}
		}
	}
	return cases
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// runner plays schedules side by side, and keeps what their cases share.
type runner struct {
	Options
	ctx    context.Context
	abort  context.CancelCauseFunc
	slots  chan struct{}
	launch launcher

	mu sync.Mutex
	// hits are the schedules that hit each window.
	hits map[cause][]result
}

// result is a schedule that has been played.
type result struct {
	name, point string
	outcome
}

// Run plays cases, and passes record the result of each and then of each window. record must be safe for concurrent
// use. Run stops early, and says why, when ctx ends or a schedule cannot be played, as without seccomp notification.
func Run(ctx context.Context, cases []Case, options Options, record func(report.Case)) error {
	r := &runner{Options: options.orDefaults(cases), launch: bestLauncher(ctx), hits: map[cause][]result{}}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.slots = make(chan struct{}, r.Jobs)
	probes := map[scene]func() outcome{}
	var running sync.WaitGroup
	// Cases start in order, so that results come in from the first moment.
	open := make(chan struct{}, r.Jobs)
	for _, c := range cases {
		if probes[c.scene] == nil {
			probes[c.scene] = sync.OnceValue(func() outcome { return r.play(schedule{scene: c.scene}) })
		}
		probe := probes[c.scene]
		open <- struct{}{}
		running.Go(func() {
			defer func() { <-open }()
			if verdict := r.playCase(c, probe); r.ctx.Err() == nil {
				record(verdict)
			}
		})
	}
	running.Wait()
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	for _, window := range windows {
		if hits := r.hits[window]; len(hits) > 0 || r.AllCases {
			record(r.windowVerdict(window, hits))
		}
	}
	return nil
}

func (r *runner) play(plan schedule) outcome {
	r.slots <- struct{}{}
	defer func() { <-r.slots }()
	if r.ctx.Err() != nil {
		return outcome{}
	}
	plan.Depth, plan.Timeout = r.Points, r.Timeout
	played, err := r.launch.play(r.ctx, plan)
	if err != nil {
		r.abort(err)
	}
	return played
}

func (r *runner) playCase(c Case, probe func() outcome) report.Case {
	began := time.Now()
	undisturbed := probe()
	results := []result{{name: c.Name, outcome: undisturbed}}
	if len(undisturbed.faults()) == 0 {
		points := slices.DeleteFunc(slices.Clone(undisturbed.Points), func(p string) bool { return r.Point != "" && p != r.Point })
		results = make([]result, len(points))
		var running sync.WaitGroup
		for i, point := range points {
			running.Go(func() { results[i] = result{c.Name, point, r.play(schedule{scene: c.scene, Act: c.act, Point: point})} })
		}
		running.Wait()
	}
	r.noteHits(results)
	verdict := r.caseVerdict(c, results)
	if verdict.Duration = time.Since(began); verdict.Schedules == 0 && verdict.Outcome == report.Passed {
		verdict.Outcome = report.NotRunnable
		verdict.Reason = fmt.Sprintf("%s came to no such point; its points are: %s", c.Impl.Name, strings.Join(undisturbed.Points, " "))
	}
	return verdict
}
