package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commitlock"
)

// defaultRows is a screenful.
const defaultRows = 20

func newLogCommand(name string) *cobra.Command {
	var asJSON bool
	var limit uint
	command := &cobra.Command{
		Use:   "log [-n COUNT] [--json]",
		Short: "Show who waited and held, and for how long",
		Long: `Show the latest waits and holds, oldest first, and a summary of the whole log. Those of
the bash and PowerShell scripts are included, with times in whole seconds.`,
		Example: `  ` + name + ` log
  ` + name + ` log -n 100
  ` + name + ` log --json | jq .summary.waited_ms`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		ValidArgsFunction:     cobra.NoFileCompletions,
	}
	command.RunE = action(func(ctx context.Context, _ []string) error {
		_, seen, err := inspect(ctx)
		if err != nil {
			return err
		}
		for _, stray := range seen.Strays {
			if stray.Role == "log" {
				return fmt.Errorf("%s is not a usable log (%s); move it away, or correct AGENT_LOCK_LOG", stray.Path, stray.Problem)
			}
		}
		if !asJSON && !command.Flags().Changed("max-count") {
			limit = defaultRows
		}
		shown, summary := seen.History, summarise(seen.History)
		if count := uint(len(shown)); limit > 0 && limit < count {
			shown = shown[count-limit:]
		}
		if asJSON {
			return printJSON(logJSON{visitsAsJSON(shown), summary})
		}
		return printLog(shown, summary)
	})
	command.Flags().UintVarP(&limit, "max-count", "n", 0, "show the latest `count` entries, or all for 0 (default 20, or all with --json)")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

type logJSON struct {
	Entries []visitJSON `json:"entries"`
	Summary logSummary  `json:"summary"`
}

type visitJSON struct {
	Arrived *time.Time         `json:"arrived"`
	PID     *int               `json:"pid"`
	Host    string             `json:"host"`
	Reason  string             `json:"reason"`
	Waited  *int64             `json:"waited_ms"`
	Held    *int64             `json:"held_ms"`
	Outcome commitlock.Outcome `json:"outcome"`
	Stole   bool               `json:"stole"`
}

func visitsAsJSON(visits []commitlock.Visit) []visitJSON {
	entries := make([]visitJSON, len(visits))
	for i, visit := range visits {
		entries[i] = visitJSON{
			Arrived: orNull(visit.Arrived), PID: orNull(visit.PID), Host: visit.Host, Reason: visit.Reason,
			Outcome: visit.Outcome, Stole: visit.Stole,
		}
		if waitIsKnown(visit) {
			entries[i].Waited = new(visit.Waited.Milliseconds())
		}
		if holdIsKnown(visit) {
			entries[i].Held = new(visit.Held.Milliseconds())
		}
	}
	return entries
}

func waitIsKnown(visit commitlock.Visit) bool {
	return !visit.Arrived.IsZero() && visit.Outcome != commitlock.OutcomeLeft
}

func holdIsKnown(visit commitlock.Visit) bool {
	return !visit.Acquired.IsZero() && visit.Outcome != commitlock.OutcomeUnfinished
}

type logSummary struct {
	Entries  int                        `json:"entries"`
	Holds    int                        `json:"holds"`
	Steals   int                        `json:"steals"`
	Outcomes map[commitlock.Outcome]int `json:"outcomes"`
	Waited   spread                     `json:"waited_ms"`
	Held     spread                     `json:"held_ms"`
}

// A spread is in milliseconds. Its percentiles are by nearest rank.
type spread struct {
	Median int64 `json:"median"`
	P95    int64 `json:"p95"`
	Max    int64 `json:"max"`
	Total  int64 `json:"total"`
}

func summarise(visits []commitlock.Visit) logSummary {
	summary := logSummary{Entries: len(visits), Outcomes: map[commitlock.Outcome]int{}}
	var waits, holds []int64
	for _, visit := range visits {
		summary.Outcomes[visit.Outcome]++
		if !visit.Acquired.IsZero() {
			summary.Holds++
		}
		if visit.Stole {
			summary.Steals++
		}
		if waitIsKnown(visit) {
			waits = append(waits, visit.Waited.Milliseconds())
		}
		if holdIsKnown(visit) {
			holds = append(holds, visit.Held.Milliseconds())
		}
	}
	summary.Waited, summary.Held = spreadOf(waits), spreadOf(holds)
	return summary
}

func spreadOf(times []int64) spread {
	if len(times) == 0 {
		return spread{}
	}
	slices.Sort(times)
	percentile := func(percent int) int64 { return times[(len(times)*percent+99)/100-1] }
	s := spread{Median: percentile(50), P95: percentile(95), Max: percentile(100)}
	for _, each := range times {
		s.Total += each
	}
	return s
}

func (s spread) String() string {
	show := func(milliseconds int64) string { return roughly(time.Duration(milliseconds) * time.Millisecond) }
	return fmt.Sprintf("median %s, 95%% within %s, longest %s, total %s", show(s.Median), show(s.P95), show(s.Max), show(s.Total))
}

func printLog(visits []commitlock.Visit, summary logSummary) error {
	out, paint := bufio.NewWriter(os.Stdout), painter()
	if summary.Entries == 0 {
		fmt.Fprintln(out, "The log has no waits or holds.")
		return out.Flush()
	}
	const layout = "%-19s %8v %8s %8s  %s  %s"
	row := func(cells ...any) { fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf(layout, cells...), " ")) }
	pad := func(outcome commitlock.Outcome) string { return fmt.Sprintf("%-12s", outcome) }
	shades := map[commitlock.Outcome]colour{
		commitlock.OutcomeReleased: green, commitlock.OutcomeHolding: yellow, commitlock.OutcomeWaiting: yellow,
	}
	row("ARRIVED", "PID", "WAITED", "HELD", pad("OUTCOME"), "REASON")
	for _, visit := range visits {
		waited, held, reason := "-", "-", visit.Reason
		if waitIsKnown(visit) {
			waited = roughly(visit.Waited)
		}
		if holdIsKnown(visit) {
			held = roughly(visit.Held)
		}
		if visit.Stole {
			reason = "[stole the lock] " + reason
		}
		row(visit.Arrived.Format(time.DateTime), visit.PID, waited, held,
			paint(cmp.Or(shades[visit.Outcome], red), pad(visit.Outcome)), reason)
	}
	var outcomes []string
	for _, outcome := range slices.Sorted(maps.Keys(summary.Outcomes)) {
		outcomes = append(outcomes, fmt.Sprintf("%d %s", summary.Outcomes[outcome], outcome))
	}
	fmt.Fprintf(out, "\nentries   %d (%d shown): %s\nholds     %d, %d by stealing\nwaited    %s\nheld      %s\n",
		summary.Entries, len(visits), strings.Join(outcomes, ", "), summary.Holds, summary.Steals, summary.Waited, summary.Held)
	return out.Flush()
}
