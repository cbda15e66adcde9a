//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

// samples are repeated measurements of one thing.
type samples []time.Duration

func (s samples) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }

// printRow prints a median with its quartiles, and its ratio to the floor's median.
func printRow(name string, measured, floor samples, note string) {
	fmt.Printf("  %-42s %11s (%s to %s, n=%d)  %.2fx  %s\n", name, milliseconds(measured.median()),
		milliseconds(measured.quantile(0.25)), milliseconds(measured.quantile(0.75)), len(measured),
		float64(measured.median())/float64(floor.median()), note)
}

func milliseconds(duration time.Duration) string {
	value := duration.Seconds() * 1000
	if value >= 100 {
		return fmt.Sprintf("%.0f ms", value)
	}
	return fmt.Sprintf("%.2f ms", value)
}

// inTurns measures each tool once per round, so that a change in the machine's load falls on all alike.
func inTurns(tools []tool, rounds int, measure func(tool) samples) []samples {
	results := make([]samples, len(tools))
	for range rounds {
		for i, t := range tools {
			results[i] = append(results[i], measure(t)...)
		}
	}
	return results
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}
