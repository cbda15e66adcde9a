package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gcl-lock/gcl/conformance/report"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

const bashPort = "../../ref/ports/git-commit-lock.sh"

// Each fault is one small change to the bash port. Its case passes without it, and with it fails and cites the rule.
func TestBrokenPortsAreCaught(t *testing.T) {
	faults := []struct{ rule, caughtBy, right, wrong string }{
		{"SET-2", "setting/empty-stale", "AGENT_LOCK_STALE_SECS 300", "AGENT_LOCK_STALE_SECS 30"},
		{"STALE-3", "stale/floor", "> 946684800", ">= 946684800"},
		{"LOG-8", "log/at-limit", "> 1048576", ">= 1048576"},
		{"REC-7", "vector/class-upper-case", `[ "${text:0:4}" = tok. ]`, `[[ ${text:0:4} == [Tt][Oo][Kk]. ]]`},
		{"ACQ-1", "acquire/exclusive-call", "set -C", "set +C"},
		{"STEAL-8", "steal/slow-claimant-mtime", "touch -c", "true"},
		{"STEAL-9", "steal/into-directory", "-fT", "-f"},
		{"SH-7", "bash/dies-of-term", `kill "-$_LOCK_SIGNAL"`, "true"},
	}
	port, unbroken := sandbox.Read(bashPort), []string{bashPort}
	for _, fault := range faults {
		unbroken = append(unbroken, fault.caughtBy)
		t.Run(fault.rule, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(port, fault.right) {
				t.Fatalf("the port no longer contains %q", fault.right)
			}
			broken := writeFile(t, "broken.sh", strings.ReplaceAll(port, fault.right, fault.wrong))
			got := outcomes(t, exitFailed, broken, fault.caughtBy)[fault.caughtBy]
			if got.Outcome != report.Failed || !slices.Contains(got.Requirements, fault.rule) {
				t.Errorf("got %+v", got)
			}
		})
	}
	for name, got := range outcomes(t, 0, unbroken...) {
		if got.Outcome != report.Passed {
			t.Errorf("without a fault, %s is %s: %s", name, got.Outcome, got.Reason)
		}
	}
}
