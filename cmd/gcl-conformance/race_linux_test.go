package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/intercept"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const (
	bashPort  = "../../ref/ports/git-commit-lock.sh"
	coreRaces = "../../conformance/known-failing/race-core.txt"
)

// races runs race with the core's windows excused, and returns the results by name.
func races(t *testing.T, code int, args ...string) map[string]report.Case {
	t.Helper()
	return outcomesOf(t, "race", code, append([]string{"--known-failing", coreRaces}, args...)...)
}

// Each fault is one small change to the bash port. The points are named only to save time: a full run has them all.
func TestRaceBlamesTheSkippedStep(t *testing.T) {
	faults := []struct{ name, rule, caughtBy, point, right, wrong string }{
		{"create is not exclusive", "ACQ-1", "holder/create", "clobber-lock-1", "set -C", "set +C"},
		{"no read-back after a create", "ACQ-2", "holder/steal", "fill-lock-1",
			`"$_LOCK_PATH" && _lock_read_back`, `"$_LOCK_PATH" && _LOCK_TOKEN=$_LOCK_ATTEMPT`},
		{"no step 2", "STEAL-6", "stealer/create", "rename-claim-1", "if _lock_still_stale &&", "if true &&"},
		{"no step 5", "STEAL-6", "stealer/create", "touch-claim-1", "_lock_still_stale && [[", "[["},
		{"step 3 ignores the token", "STEAL-7", "stealer/clear-claim", "fill-claim-2",
			`"$_LOCK_CLAIM_STALE" && _lock_listed "$_LOCK_ATTEMPT"`, `"$_LOCK_CLAIM_STALE"`},
		{"step 3 ignores the age", "STEAL-7", "stealer/stall", "read-lock-3",
			`! _lock_is_stale "$_LOCK_CLAIM" "$_LOCK_CLAIM_STALE"`, `_lock_read "$_LOCK_CLAIM"`},
		{"no touch", "STEAL-8", "stealer/stall", "rename-claim-1", "touch -c", "true"},
		{"no read-back after a rename", "STEAL-10", "stealer/clear-claim", "rename-claim-1",
			"_lock_read_back && return 0", "_LOCK_TOKEN=$_LOCK_ATTEMPT && return 0"},
		{"an abort deletes any claim", "STEAL-11", "stealer/clear-claim", "fill-claim-2",
			`_lock_delete "$_LOCK_CLAIM" "$_LOCK_ATTEMPT"`, `rm -f "$_LOCK_CLAIM"`},
		{"an abort does not read the lock", "STEAL-11", "stealer/rename-late", "touch-claim-1", `_lock_discover "$_LOCK_ATTEMPT"`, "false"},
		{"a young claim is cleared", "STEAL-4", "stealer/claim", "create-claim-1", `_lock_is_stale "$_LOCK_CLAIM" "$_LOCK_CLAIM_STALE" && rm`, "rm"},
		{"no claim is cleared", "STEAL-3", "stealer/kill", "touch-claim-1", `"$_LOCK_CLAIM_STALE" && rm`, `"$_LOCK_CLAIM_STALE" && false`},
		{"an empty lock is never stale", "STALE-2", "holder/kill", "fill-lock-1", "== record || $_LOCK_CLASS == empty ]]", "== record ]]"},
		{"a loss is not reported", "CLI-8", "overdue/steal", "release:stat-lock-1", "return 98", "return 0"},
		{"a release deletes a foreign file", "REC-10", "overdue/foreign-lock", "release:stat-lock-1",
			`_lock_listed "$_LOCK_LEAKED" && _lock_delete "$_LOCK_PATH" "$_LOCK_LEAKED"`, `rm -f "$_LOCK_PATH"`},
		{"a failed write goes unnoticed", "REC-1", "holder/enospc", "fill-lock-1", `"$_LOCK_ATTEMPT" && printf`, `"$_LOCK_ATTEMPT"; printf`},
		{"a fence is claimed in vain", "FENCE-3", "stealer/create", "rename-claim-1", "echo re-entry", "echo fence"},
	}
	port := sandbox.Read(bashPort)
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(port, fault.right) {
				t.Fatalf("the port no longer contains %q", fault.right)
			}
			broken := writeFile(t, "broken.sh", strings.ReplaceAll(port, fault.right, fault.wrong))
			got := races(t, exitFailed, "--case", fault.caughtBy, "--point", fault.point, broken)[fault.caughtBy]
			if got.Outcome != report.Failed || !slices.Equal(got.Requirements, []string{fault.rule}) {
				t.Errorf("it is %s, citing %v: %+v", got.Outcome, got.Requirements, got.Failure)
			}
		})
	}
}

func TestRaceFindsOnlyTheWindowsInAPort(t *testing.T) {
	got := races(t, 0, "--points", "changes", "--case", "stealer/*create", "--case", "overdue/steal", bashPort)
	for name, c := range got {
		if strings.HasPrefix(name, "window/") != (c.Outcome == report.KnownFailing) {
			t.Errorf("%s is %s", name, c.Outcome)
		}
	}
	if len(got) != 6 {
		t.Errorf("got %d cases, want three and the three windows", len(got))
	}
}

func TestRaceTellsDrawsAndReplays(t *testing.T) {
	page := filepath.Join(t.TempDir(), "race.html")
	first := start(t, "race", "--html", page, "--points", "changes", "--case", "stealer/create", bashPort)
	story := []string{"failed window/late-rename", "B is paused just before it renames the claim", "B starts its command while C's is running", "C exits 98"}
	first.expect(exitFailed, story...)
	if !strings.Contains(sandbox.Read(page), `<tr class="two">`) {
		t.Error("the page does not draw the two commands")
	}
	rerun := regexp.MustCompile(`rerun +gcl-conformance (.*)`).FindStringSubmatch(first.Stdout())
	if rerun == nil {
		t.Fatal("no command to replay it:\n", first.Stdout())
	}
	start(t, strings.Fields(rerun[1])...).expect(exitFailed, append(story, "1 schedule\n")...)
}

func TestRacePlaysEveryMixedPair(t *testing.T) {
	other := writeFile(t, "other.sh", sandbox.Read(bashPort))
	got := races(t, 0, "--case", "holder/create/*/*", "--point", "create-lock-1", bashPort, other)
	if len(got) != 2 || got["holder/create/other.sh/git-commit-lock.sh"].Schedules != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestRaceNeverPassesUnplayed(t *testing.T) {
	start(t, "race", "--case", "holder/kill", "--point", "nowhere", "-v", bashPort).expect(exitFailed, "create-lock-1", "no case ran")
	start(t, "race", "--case", "holder/kill", fake(t, helper.Do("exit", "0"))).expect(exitFailed, "exits 0 without having run its command")
	start(t, "race", "--case", "holder/kill", "--timeout", "100ms", fake(t, helper.Do("hang"))).expect(exitFailed, "makes no call")
	start(t, "race", "--points", "some", bashPort).expect(exitMisuse, "choose calls, steps or changes")
}

// The kernel gives no second listener to a process that has one.
func TestRaceWithoutSeccompFails(t *testing.T) {
	got, err := process.Run(t.Context(), process.Spec{
		Argv: helper.Command("main", "race", bashPort), Env: os.Environ(),
		Launch: func(cmd *exec.Cmd) error { return intercept.Start(cmd, func(r intercept.Request) { r.Answer(0) }) },
	})
	if err != nil || got.Code != exitFailed || !strings.Contains(got.Stdout, "seccomp notification") {
		t.Errorf("got %+v, %v", got, err)
	}
}
