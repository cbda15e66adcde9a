//go:build unix

package interop

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// These stand in for the programs that the action's script calls. The runner notes its arguments, less the reports'
// paths, and fails for any implementation that has "broken" in its name.
var standIns = map[string]string{
	"go": `while [ "$1" != -o ]; do shift; done; cp "$(dirname "$0")/runner" "$2/gcl-conformance${OS:+.exe}"`,
	"runner": `subcommand=$1 profile=$3; shift 10; mkdir -p "${1%/*}"; echo "summary of $profile in ${1##*/}" >"$1"; shift
		{ printf %s "$subcommand"; for word; do printf ' [%s]' "${word##*/}"; done; echo; } >>"$RUNNER_TEMP/calls"
		for word; do case $word in *.toml) cp "$word" "$RUNNER_TEMP/adapter" ;; esac; done
		echo '::error::forged'; case $* in *broken*) exit 1 ;; esac`,
	"cygpath": `echo "C:/work/$2"`,
}

type actionResult struct {
	code                         int
	log, calls, summary, adapter string
}

// runAction runs the composite action's shell step as a runner does, in a workspace that has the given files.
func runAction(t *testing.T, inputs map[string]string, system string, files ...string) actionResult {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs("../../.github/actions/certify")
	check(err)
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	check(yaml.Unmarshal([]byte(sandbox.Read(filepath.Join(path, "action.yml"))), &action))
	step := action.Runs.Steps[2]
	if strings.Contains(step.Run, "${{") {
		t.Fatal("an expression is pasted into the script")
	}
	workspace, temp := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(temp, name) }
	for name, text := range standIns {
		check(os.WriteFile(in(name), []byte("#!/bin/sh\n"+text+"\n"), 0o777))
	}
	for _, name := range files {
		check(os.WriteFile(filepath.Join(workspace, name), nil, 0o666))
	}
	check(os.WriteFile(in("step.sh"), []byte(step.Run), 0o666))
	cmd := exec.Command("bash", "--noprofile", "--norc", "-e", "-o", "pipefail", in("step.sh"))
	cmd.Dir, cmd.Env = workspace, []string{
		"PATH=" + temp + ":" + os.Getenv("PATH"), "OS=" + system, "RUNNER_TEMP=" + temp, "GITHUB_ACTION_PATH=" + path,
		"BIN=" + in("bin"), "GITHUB_OUTPUT=" + in("output"), "GITHUB_STEP_SUMMARY=" + in("summary"),
	}
	for variable, expression := range step.Env {
		name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
		cmd.Env = append(cmd.Env, variable+"="+cmp.Or(inputs[name], action.Inputs[name].Default))
	}
	log, _ := cmd.CombinedOutput() // The exit code says it.
	if entries, _ := os.ReadDir(workspace); len(entries) != len(files) {
		t.Errorf("the workspace now has %v", entries)
	}
	return actionResult{cmd.ProcessState.ExitCode(), string(log), sandbox.Read(in("calls")), sandbox.Read(in("summary")), sandbox.Read(in("adapter"))}
}

const ourThree = "[gcl] [git-commit-lock.sh] [git-commit-lock.ps1]"

func TestTheActionKeepsInputsAndOutputAsText(t *testing.T) {
	const odd = `-my "port" $(touch x) *.sh`
	got := runAction(t, map[string]string{
		"implementations": "\ufeff\r\n  " + odd + "=my list \r\n\r\na=b.sh, c.ps1\r\n", "interop-flags": "--case *\r\n--seed `touch`",
	}, "", odd, "my list", "a=b.sh", "c.ps1")
	want := "run [--known-failing] [my list] [--] [" + odd + "]\nrun [--] [a=b.sh]\nrun [--] [c.ps1]\n" +
		"interop [--work-dir] [failed] [--case] [*] [--seed] [`touch`] [--] " + ourThree + " [" + odd + "] [a=b.sh] [c.ps1]\n"
	if got.code != 0 || got.calls != want || strings.Count(got.summary, "summary of") != 4 {
		t.Errorf("%+v\nwant %s", got, want)
	}
	fence := regexp.MustCompile(`(?s)^::stop-commands::(\w{32})\n.*forged.*\n::(\w+)::\n$`).FindStringSubmatch(got.log)
	if fence == nil || fence[1] != fence[2] {
		t.Errorf("workflow commands were not stopped and resumed:\n%s", got.log)
	}
}

func TestTheActionFailsOnlyAfterWritingEveryReport(t *testing.T) {
	got := runAction(t, map[string]string{"implementations": "broken.sh,fine.sh"}, "", "broken.sh", "fine.sh")
	if got.code != 1 || strings.Count(got.summary, "summary of") != 3 || !strings.Contains(got.log, "Failed: suite-4-broken.sh interop") {
		t.Errorf("%+v", got)
	}
}

func TestOtherProfilesLeaveOutThePorts(t *testing.T) {
	got := runAction(t, map[string]string{"implementations": "mine", "profile": "dibs"}, "", "mine")
	if got.code != 0 || got.calls != "run [--] [mine]\ninterop [--] [gcl] [mine]\n" ||
		got.summary != "summary of dibs in dibs-suite-2-mine.md\nsummary of dibs in dibs-interop.md\n" {
		t.Errorf("%+v", got)
	}
	got = runAction(t, map[string]string{"suite-on-ours": "true", "profile": "mutex"}, "")
	if got.code != 0 || got.calls != "run [--] [gcl]\ninterop [--] [gcl] [gcl]\n" {
		t.Errorf("%+v", got)
	}
	got = runAction(t, map[string]string{"implementations": "mine", "profile": "dips"}, "", "mine")
	if got.code != 2 || got.calls != "" || !strings.Contains(got.log, "no profile dips") {
		t.Errorf("%+v", got)
	}
}

func TestTheActionRefusesToCertifyNothing(t *testing.T) {
	for input, want := range map[string]string{",": "no implementation was given", "typo.sh": "typo.sh", "port.sh=typo.txt": "typo.txt"} {
		if got := runAction(t, map[string]string{"implementations": input}, "", "port.sh"); got.code != 2 || got.calls != "" || !strings.Contains(got.log, want) {
			t.Errorf("%q: %+v", input, got)
		}
	}
}

func TestOnWindowsEachPowerShellScriptRunsInBothVersions(t *testing.T) {
	got := runAction(t, map[string]string{"implementations": "port.ps1", "suite-on-ours": "true"}, "Windows_NT", "port.ps1")
	calls := strings.Split(got.calls, "\n")
	want := []string{
		"run [--] [gcl.exe]", "run [--] [git-commit-lock.sh]", "run [--] [git-commit-lock.ps1]", "run [--] [powershell-5.1-3.toml]",
		"run [--] [port.ps1]", "run [--] [powershell-5.1-5.toml]",
	}
	if got.code != 0 || len(calls) != 8 || !slices.Equal(calls[:6], want) ||
		got.adapter != "name = \"port.ps1-5.1\"\nprogram = \"C:/work/port.ps1\"\ninterpreter = [\"powershell\"]\n" {
		t.Errorf("%+v", got)
	}
}
