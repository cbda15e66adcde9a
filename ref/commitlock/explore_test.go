//go:build !race

package commitlock

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gcl-lock/gcl/spec"
)

// The explore files run this package's code on a simulated system, through every order of its processes' steps.
// docs/assurance.md says what is modelled. They have one thread, so the race detector would only slow them down.

var (
	deep    = flag.Bool("deep", false, "explore interleavings with the larger bounds too, which takes minutes and gigabytes")
	stories = flag.Bool("stories", false, "print a schedule for each race that an exploration finds")
)

var (
	staleRecord = inode{class: uint8(recorded), token: tokenOf(absentee, 0), age: pastStale}
	staleClaim  = inode{class: uint8(recorded), token: tokenOf(absentee, 1), age: pastStale}
	foreignFile = inode{class: uint8(foreign), age: pastStale}
)

// An exploration is a setting and all the races that it allows.
type exploration struct {
	setting
	races []race
}

var boundedExplorations = []exploration{
	{setting{kinds: "GGG", rounds: 1, budget: budget{pauses: 1}}, nil},
	{setting{kinds: "GGG", rounds: 1, lock: staleRecord, budget: budget{crashes: 2}}, nil},
	{setting{kinds: "GGG", rounds: 1, lock: staleRecord, budget: budget{failures: 1}}, nil},
	{setting{kinds: "GG", rounds: 1, lock: staleRecord, claim: staleClaim, budget: budget{1, 1, 1, 0}}, nil},
	{setting{kinds: "GG", rounds: 2, budget: budget{1, 1, 1, 0}}, nil},
	{setting{kinds: "GG", rounds: 1, budget: budget{2, 1, 1, 1}}, []race{lateStart}},
	{setting{kinds: "GGC", rounds: 1, budget: budget{pauses: 1}}, []race{overrun, lateRename, borrowedClaim, lateDelete}},
	{setting{kinds: "GCC", rounds: 1, budget: budget{1, 1, 1, 0}}, []race{overrun, lateRename, borrowedClaim, lateDelete}},
	{setting{kinds: "CCC", rounds: 2, budget: budget{crashes: 1, failures: 1}}, nil},
	{setting{kinds: "CCC", rounds: 2, lock: staleRecord, budget: budget{crashes: 1}}, nil},
	{setting{kinds: "CCC", rounds: 2, lock: staleRecord, claim: staleClaim}, []race{borrowedClaim, lateDelete, lateClear}},
	{setting{kinds: "GCW", rounds: 1, budget: budget{pauses: 1}}, []race{overrun, lateRename, borrowedClaim, lateDelete, twoStepSteal}},
	{setting{kinds: "GGC", rounds: 2, lock: foreignFile, budget: budget{1, 1, 1, 0}}, nil},
	{setting{kinds: "GGC", rounds: 1, claim: foreignFile, budget: budget{1, 1, 1, 0}}, nil},
}

var deepExplorations = []exploration{
	{setting{kinds: "GGG", rounds: 1, budget: budget{pauses: 1, crashes: 2}}, nil},
	{setting{kinds: "GGG", rounds: 1, lock: staleRecord, claim: staleClaim}, nil},
	{setting{kinds: "GG", rounds: 2, budget: budget{1, 1, 1, 1}}, []race{lateStart}},
	{setting{kinds: "GGC", rounds: 1, budget: budget{1, 1, 1, 0}},
		[]race{overrun, lateRename, borrowedClaim, lateDelete, lateClear}},
	{setting{kinds: "GCW", rounds: 1, budget: budget{pauses: 2, crashes: 1}},
		[]race{overrun, lateRename, borrowedClaim, lateDelete, lateClear, twoStepSteal}},
}

func (s setting) String() string {
	start := func(n inode) string {
		return map[class]string{absent: "none", recorded: "stale", foreign: "foreign"}[class(n.class)]
	}
	return fmt.Sprintf("%s,rounds=%d,lock=%s,claim=%s,pauses=%d,crashes=%d,failures=%d,stalls=%d",
		s.kinds, s.rounds, start(s.lock), start(s.claim), s.pauses, s.crashes, s.failures, s.stalls)
}

func (r race) String() string { return raceNames[r] }

func TestEveryInterleaving(t *testing.T) {
	// A second read of an empty file can find all that the eighth can. No test runs beside this one.
	defer func(all []time.Duration) { patientPauses = all }(patientPauses)
	patientPauses = patientPauses[:1]

	explorations := boundedExplorations
	if *deep {
		explorations = slices.Concat(explorations, deepExplorations)
	}
	for _, e := range explorations {
		t.Run(e.String(), func(t *testing.T) {
			result := explore(e.setting)
			if result.violation != "" {
				t.Fatal(result.violation)
			}
			found := slices.Sorted(maps.Keys(result.races))
			t.Logf("%d states; races: %v", len(result.visited), found)
			for _, r := range found {
				if *stories || !slices.Contains(e.races, r) {
					t.Logf("%v:\n%s", r, result.races[r])
				}
			}
			if !slices.Equal(found, e.races) {
				t.Errorf("the races should be %v", e.races)
			}
		})
	}
}

func TestTheSpecListsTheRacesThatAreFound(t *testing.T) {
	g := NewWithT(t)
	page, err := spec.Pages.ReadFile("commit-lock.md")
	g.Expect(err).NotTo(HaveOccurred())
	table := regexp.MustCompile(`(?s)\n\| Race \|.*?\n\n`).Find(page)
	var listed []string
	for _, row := range regexp.MustCompile(`(?m)^\| ([a-z -]+) \|`).FindAllSubmatch(table, -1) {
		listed = append(listed, string(row[1]))
	}
	found := map[string]bool{}
	for _, e := range boundedExplorations {
		for _, r := range e.races {
			found[r.String()] = true
		}
	}
	g.Expect(listed).To(ConsistOf(slices.Collect(maps.Keys(found))))
}
