// Package guard is the conformance profile of the install guard. It drives an implementation through `run` or, if it has
// none, through its hooks. Importing it registers the profile.
package guard

import (
	"context"
	"crypto/sha1" //nolint:gosec // The wire format names a marker by it.
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
	"github.com/gcl-lock/gcl/conformance/suite"
	"github.com/gcl-lock/gcl/testdata"
)

// Name is the profile's name.
const Name = "guard"

const (
	// sharedTemp is where a holder takes markers whatever its TMPDIR.
	sharedTemp = "/tmp"
	// litterVariable names a directory with an entry for each marker that a case may leave in sharedTemp.
	litterVariable = "GCL_CONFORMANCE_GUARD_LITTER"
)

func init() {
	suite.Register(suite.Profile{
		Name: Name, Cases: cases, Tools: []string{"git"}, Prepare: prepare, Interop: interopCases, Start: collectLitter,
	})
}

func cases() ([]suite.Case, error) {
	scripts, scriptErr := script.Cases(testdata.Files, Name, script.Dialect{Commands: commands, Variables: variables})
	vectors, vectorErr := vectorCases()
	return slices.Concat(scripts, vectors), errors.Join(scriptErr, vectorErr)
}

// collectLitter removes, after the run, the markers of the cases' own roots from outside their directories.
func collectLitter(context.Context) (env []string, stop func(), err error) {
	dir, err := os.MkdirTemp("", "gclc-litter-")
	return []string{litterVariable + "=" + dir}, func() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			os.RemoveAll(filepath.Join(sharedTemp, entry.Name()))
		}
		os.RemoveAll(dir)
	}, err
}

// prepare starts each case in a new repository, with a home of its own and no agent around it.
func prepare(b *sandbox.Box) {
	addRepository(b, b.Work)
	home := filepath.Join(b.Root, "home")
	b.Check(os.Mkdir(home, 0o777))
	b.UnsetPrefixed(sandbox.AgentPrefixes...)
	b.Set("HOME="+home, "USERPROFILE="+home, "LocalAppData="+home)
	b.Set(b.Impl.Env...)
	b.Evidence = func() string { return evidence(b) }
}

func tempDir(b *sandbox.Box) string { return filepath.Join(b.Root, "tmp") }

func hashOf(root string) string {
	return fmt.Sprintf("%.4x", sha1.Sum([]byte(filepath.ToSlash(root)))) //nolint:gosec // See the import.
}

func markerIn(temp, root string) string {
	return filepath.Join(temp, "soleri-guard-"+hashOf(root)+".lock")
}

func recordIn(marker string) string { return filepath.Join(marker, "lock.json") }

// addRoot makes a directory that an implementation may lock.
func addRoot(b *sandbox.Box, root string) {
	b.Check(os.MkdirAll(root, 0o777))
	if litter := os.Getenv(litterVariable); litter != "" && runtime.GOOS != "windows" {
		b.Check(os.WriteFile(markerIn(litter, root), nil, 0o666))
	}
}

func addRepository(b *sandbox.Box, root string) {
	addRoot(b, root)
	b.Check(sandbox.InitRepository(root))
}

// addWorktree writes what `git worktree add` would for the case's repository, and returns the new root.
func addWorktree(b *sandbox.Box, name string) string {
	root, own := filepath.Join(b.Root, name), filepath.Join(b.Work, ".git", "worktrees", name)
	addRoot(b, root)
	b.Check(os.MkdirAll(own, 0o777))
	for path, line := range map[string]string{
		filepath.Join(root, ".git"):     "gitdir: " + filepath.ToSlash(own),
		filepath.Join(own, "gitdir"):    filepath.ToSlash(root) + "/.git",
		filepath.Join(own, "commondir"): "../..",
		filepath.Join(own, "HEAD"):      "ref: refs/heads/" + name,
	} {
		b.Check(os.WriteFile(path, []byte(line+"\n"), 0o666))
	}
	return root
}

func variables(b *sandbox.Box) []string {
	marker := markerIn(tempDir(b), b.Work)
	return []string{"ROOT=" + b.Root, "MARKER=" + marker, "RECORD=" + recordIn(marker), "GATE=" + filepath.Join(b.Work, ".git", "refs")}
}

func evidence(b *sandbox.Box) string {
	lines := []string{"the marker of $WORK is " + markerIn(tempDir(b), b.Work)}
	markers, _ := filepath.Glob(filepath.Join(b.Root, "*", "soleri-guard-*"))
	for _, marker := range markers {
		lines = append(lines, marker+": "+sandbox.Describe(marker), "  lock.json: "+sandbox.Describe(recordIn(marker)))
	}
	return strings.Join(lines, "\n")
}
