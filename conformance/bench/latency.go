//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func uncontended(b *bench) {
	fmt.Println("  `run -- true` on a free lock. Goal: at most 2x flock, under 10 MB.")
	r := b.newRepository()
	tools := b.all()
	results := inTurns(tools, 500, func(t tool) samples {
		cmd := t.command(r, "true")
		return samples{timed(func() { check(cmd.Run()) })}
	})
	for i, t := range tools {
		// The peak that wait(2) reports would include this program's own, from before the exec.
		h := t.hold(r)
		status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", h.Process.Pid)))
		h.release()
		kilobytes := must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64))
		printRow(t.name, results[i], results[0], fmt.Sprintf("%.1f MB", kilobytes/1000))
	}
}

func handOff(b *bench) {
	fmt.Println("  From one command's start to the next, 24 queued. Goal: at most 1.5x flock, in arrival order.")
	tools := []tool{b.flock, b.gcl}
	overtaken := map[string]int{}
	measure := func(t tool) samples {
		gaps, late := b.newLine(t, 24).drain()
		overtaken[t.name] += late
		return gaps
	}
	// Peers are left out. The gaps between waiters that poll would only repeat those between their starts.
	results := inTurns(tools, 15, measure)
	for i, t := range tools {
		printRow(t.name, results[i], results[0], fmt.Sprintf("%d out of order", overtaken[t.name]))
	}
}

func recovery(b *bench) {
	fmt.Println("  From killing the holder and its command to the next command. Goal: under 100 ms.")
	tools := []tool{b.flock, b.gcl}
	results := inTurns(tools, 30, func(t tool) samples {
		l := b.newLine(t, 1)
		killed := time.Now()
		kill(l.holder.Cmd)
		_ = wait(l.holder.Cmd)
		return samples{l.finish()[0].at.Sub(killed)}
	})
	for i, t := range tools {
		printRow(t.name, results[i], results[0], "")
	}
}

func crowd(b *bench) {
	fmt.Println("  500 waiters: the hand-off, and their CPU while idle. Goal: as with 24, and none.")
	const idle = 30 * time.Second
	var floor samples
	for _, t := range []tool{b.flock, b.gcl} {
		l := b.newLine(t, 500)
		// After a second each waiter says who holds the lock, which is not idling.
		time.Sleep(2 * time.Second)
		before := l.cpu()
		time.Sleep(idle)
		used := l.cpu() - before
		gaps, late := l.drain()
		if floor == nil {
			floor = gaps
		}
		printRow(t.name, gaps, floor, fmt.Sprintf("%d out of order; idle, all together use %.2f%% of a core",
			late, 100*used.Seconds()/idle.Seconds()))
	}
}

// A line is a holder and the waiters behind it, each of which will print its number and the time.
type line struct {
	holder  holder
	waiters []*exec.Cmd
	output  string
}

type turn struct {
	waiter int
	at     time.Time
}

func (b *bench) newLine(t tool, length int) line {
	r := b.newRepository()
	l := line{holder: t.hold(r), output: r.path("turns")}
	output := must(os.OpenFile(l.output, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
	defer output.Close()
	for i := range length {
		cmd := t.command(r, "date", fmt.Sprintf("+%d %%s%%N", i))
		cmd.Stdout = output
		l.waiters = append(l.waiters, start(cmd))
		until(func() bool { return t.waiters(r) > i })
	}
	return l
}

// drain releases the holder, and returns the times between commands and how many came after a later arrival.
func (l line) drain() (gaps samples, late int) {
	l.holder.release()
	turns := l.finish()
	for i := 1; i < len(turns); i++ {
		gaps = append(gaps, turns[i].at.Sub(turns[i-1].at))
		if turns[i].waiter < turns[i-1].waiter {
			late++
		}
	}
	return gaps, late
}

func (l line) finish() []turn {
	// Last first, so that this program sleeps while the line drains.
	for i := range l.waiters {
		check(wait(l.waiters[len(l.waiters)-1-i]))
	}
	var turns []turn
	for text := range strings.Lines(string(must(os.ReadFile(l.output)))) {
		var waiter int
		var nanoseconds int64
		must(fmt.Sscan(text, &waiter, &nanoseconds))
		turns = append(turns, turn{waiter, time.Unix(0, nanoseconds)})
	}
	return turns
}

// cpu is the processor time that all the waiters' threads have used.
func (l line) cpu() (total time.Duration) {
	for _, waiter := range l.waiters {
		for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", waiter.Process.Pid))) {
			var nanoseconds int64
			must(fmt.Sscan(string(must(os.ReadFile(path))), &nanoseconds))
			total += time.Duration(nanoseconds)
		}
	}
	return total
}
