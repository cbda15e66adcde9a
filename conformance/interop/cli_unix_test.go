//go:build unix

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", dir, "../../cmd/gcl-conformance").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	files := map[string]string{"known": "steals/silent-loss/* # keeps quiet\n", "typo": "steal/* # no such case\n"}
	for file, fault := range map[string]string{"a.toml": "sound", "it's b.toml": "silent-loss"} {
		toy := newToy(fault)
		files[file] = fmt.Sprintf("name = %q\nprogram = %q\nargs = ['%s']\ncapabilities = []\n", fault, toy.Program, strings.Join(toy.Args, "', '"))
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(line string, code int, says string) string {
		t.Helper()
		shell := exec.Command("sh", "-c", line)
		shell.Dir, shell.Env = dir, append(os.Environ(), "TMPDIR="+dir)
		output, _ := shell.CombinedOutput() // The exit code says it.
		if shell.ProcessState.ExitCode() != code || !strings.Contains(string(output), says) {
			t.Fatalf("%s: %v, want %d and %q:\n%s", line, shell.ProcessState, code, says, output)
		}
		return string(output)
	}
	const interop = `./gcl-conformance interop a.toml "it's b.toml" `

	failure := expect(interop+"--case hammer --rounds 4 --holds 1", 1, "CLI-8 After a lost hold")
	rerun, seed := regexp.MustCompile(`rerun +(.*)`).FindStringSubmatch(failure)[1], regexp.MustCompile(`seed \d+\n`).FindString(failure)
	if again := expect(rerun, 1, "exits 98, since its lock was stolen"); seed == "" || !strings.Contains(again, seed) {
		t.Errorf("%q is not the seed of:\n%s", seed, again)
	}
	expect(interop+"--case steals --known-failing known --junit j --json s --html h --markdown m && ls -s j s h m", 0, "PASS")
	expect(interop+"--case alone --known-failing typo", 1, `"steal/*" matches no case`)
	for flags, says := range map[string]string{
		"--case nothing": "matches no case", "--rounds 0": "at least 1", "--timeout 2m": "at most 1m30s", "absent.sh": "absent.sh",
		"--workers 4611686018427387904": "at most 2000", "--rounds 9999": "at most 20000", "--profile none": "no profile",
	} {
		expect(interop+flags, 2, says)
	}
	expect("./gcl-conformance interop a.toml", 2, "at least 2")
}
