// Package dibs is the conformance profile of dibs: its script commands, its races, its wire vectors and its interop
// cases. Importing it registers the profile.
package dibs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
	"github.com/gcl-lock/gcl/conformance/suite"
	"github.com/gcl-lock/gcl/testdata"
)

// Name is the profile's name.
const Name = "dibs"

// stageVariable tells the cases of a run where to make their directories.
const stageVariable = "GCL_CONFORMANCE_STAGE"

// deadPID is in range, and above what any system hands out.
const deadPID = 99999999

func init() {
	suite.Register(suite.Profile{Name: Name, Cases: cases, Start: start, Prepare: prepare, Interop: interop})
}

func cases() ([]suite.Case, error) {
	scripts, scriptErr := script.Cases(testdata.Files, Name, script.Dialect{Commands: commands, Variables: variables})
	vectors, vectorErr := vectorCases()
	return slices.Concat(scripts, vectors, raceCases()), errors.Join(scriptErr, vectorErr)
}

func start(context.Context) (env []string, stop func(), err error) {
	stage, err := MakeStage()
	return []string{stageVariable + "=" + stage}, func() { _ = sandbox.Remove(stage) }, err
}

// MakeStage makes a directory in which claims count. On Linux the temporary directory will not do, since /tmp is excluded.
func MakeStage() (_ string, err error) {
	cache, _ := os.UserCacheDir()
	for _, parent := range []string{os.TempDir(), "/var/tmp", cache} {
		if parent, err = filepath.EvalSymlinks(parent); err != nil || !isClaimable(parent) {
			continue
		}
		if stage, err := os.MkdirTemp(parent, "gclc-"); err == nil {
			return stage, nil
		}
	}
	return "", errors.New("the run needs a directory outside /tmp and outside any git checkout; set TMPDIR to one")
}

func isClaimable(dir string) bool {
	tmp, _ := filepath.EvalSymlinks("/tmp")
	for ; filepath.IsAbs(dir) && dir != tmp && dir != "/dev" && !sandbox.Exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return true
		}
	}
	return false
}

// prepare moves the case to the stage, into an empty directory, and takes away whatever says that an agent runs it.
func prepare(b *sandbox.Box) {
	root, err := os.MkdirTemp(os.Getenv(stageVariable), "")
	b.Check(err)
	b.Root, b.Work = root, filepath.Join(root, "work")
	b.Dir = b.Work
	b.Check(errors.Join(os.Mkdir(b.Work, 0o777), os.Mkdir(userHome(b), 0o777)))
	b.UnsetPrefixed(sandbox.AgentPrefixes...)
	b.Set(b.Impl.Env...)
	b.Set("HOME="+userHome(b), "USERPROFILE="+userHome(b), "LAICLUSE_HOME="+home(b))
	b.Evidence = func() string { return evidence(b) }
}

func userHome(b *sandbox.Box) string     { return filepath.Join(b.Root, "user") }
func home(b *sandbox.Box) string         { return filepath.Join(b.Root, "home") }
func locksDir(b *sandbox.Box) string     { return filepath.Join(home(b), "locks") }
func guardPath(b *sandbox.Box) string    { return filepath.Join(locksDir(b), ".guard") }
func excludesPath(b *sandbox.Box) string { return filepath.Join(home(b), "dibs", "excludes") }

// The runner and the process that plays the case are two holders that cost nothing and outlive it.
func runnerPID() string { return strconv.Itoa(os.Getppid()) }
func parentPID() string { return strconv.Itoa(os.Getpid()) }

func variables(b *sandbox.Box) []string {
	return []string{
		"LOCK=" + lockPath(b, b.Work), "LOCKS=" + locksDir(b), "HASH=" + hash(b.Work),
		"EXCLUDES=" + excludesPath(b), "HOST=" + hostname(), "ROOT=" + b.Root,
		"A=" + runnerPID(), "PARENT=" + parentPID(), "DEAD=" + strconv.Itoa(deadPID),
	}
}

func evidence(b *sandbox.Box) string {
	const shown = 10
	paths, _ := filepath.Glob(filepath.Join(home(b), "*", "*"))
	var lines []string
	for _, path := range paths[:min(shown, len(paths))] {
		lines = append(lines, path+": "+sandbox.Describe(path))
	}
	return strings.Join(lines, "\n")
}
