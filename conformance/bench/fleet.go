//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	fleetAgents  = 32
	fleetCommits = 4
)

func fleet(b *bench) {
	fmt.Println("  32 agents make 4 commits each with `git add && git commit`. Goal: at most 1.4x flock.")
	measure := func(t tool) samples {
		r := b.newRepository()
		return samples{r.commitAsFleet(func(file string) *exec.Cmd { return t.addAndCommit(r, file) })}
	}
	results := append(inTurns([]tool{b.flock, b.gcl}, 7, measure), inTurns(b.peers, 1, measure)...)
	for i, t := range b.all() {
		printRow(t.name, results[i], results[0], "")
	}
}

func (t tool) addAndCommit(r repository, file string) *exec.Cmd {
	return t.command(r, "sh", "-c", `git add -- "$1" && git commit --quiet --message "$1"`, "sh", file)
}

// commitAsFleet has each agent change a file of its own and commit it, several times, and returns the time until all
// the commits have landed.
func (r repository) commitAsFleet(commit func(file string) *exec.Cmd) time.Duration {
	before := r.commitCount()
	elapsed := timed(func() {
		var agents sync.WaitGroup
		for agent := range fleetAgents {
			agents.Go(func() {
				file := fmt.Sprintf("agent-%d", agent)
				for round := range fleetCommits {
					check(os.WriteFile(r.path(file), fmt.Appendln(nil, file, before, round), 0o666))
					check(commit(file).Run())
				}
			})
		}
		agents.Wait()
	})
	if landed := r.commitCount() - before; landed != fleetAgents*fleetCommits {
		panic(fmt.Sprintf("%d of %d commits landed", landed, fleetAgents*fleetCommits))
	}
	return elapsed
}

func (r repository) commitCount() int {
	return must(strconv.Atoi(r.git("rev-list", "--count", "HEAD")))
}

func courtesy(b *bench) {
	fmt.Println("  A peer's wait, with default settings, beside 16 agents that keep gcl's queue full. Goal: under 30 s.")
	for _, peer := range b.peers {
		r := b.newRepository()
		var served atomic.Bool
		var agents sync.WaitGroup
		for range 16 {
			agents.Go(func() {
				for !served.Load() {
					check(b.gcl.command(r, "sleep", "0.02").Run())
				}
			})
		}
		until(func() bool { return b.gcl.waiters(r) >= 16 })
		var waits samples
		for range 3 {
			waits = append(waits, timed(func() { check(peer.command(r, "true").Run()) }))
		}
		served.Store(true)
		agents.Wait()
		fmt.Printf("  %-42s %.1f s at worst, n=%d\n", peer.name, waits.quantile(1).Seconds(), len(waits))
	}
}
