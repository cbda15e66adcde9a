// Package commitlock is the conformance profile of the commit lock: its script commands, its ginkgo specs, and the
// player of its wire vectors. Importing it registers the profile.
package commitlock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
	"github.com/gcl-lock/gcl/conformance/suite"
	"github.com/gcl-lock/gcl/testdata"
)

// Name is the profile's name.
const Name = "commit-lock"

func init() {
	suite.Register(suite.Profile{Name: Name, Cases: cases, Tools: []string{"git"}, Prepare: prepare})
}

func cases() ([]suite.Case, error) {
	scripts, scriptErr := script.Cases(testdata.Files, Name, script.Dialect{Commands: commands, Variables: variables})
	vectors, vectorErr := vectorCases()
	return slices.Concat(scripts, vectors, suite.Specs(Name)), errors.Join(scriptErr, vectorErr)
}

// prepare starts each case in a new repository, with every setting at its default but for a short poll.
func prepare(b *sandbox.Box) {
	b.Check(sandbox.InitRepository(b.Work))
	b.Check(os.Mkdir(outside(b), 0o777))
	b.Set("AGENT_LOCK_POLL_SECS=0.2")
	b.Unset("HOSTNAME") // bash would prefer it to the real name.
	// A ceiling can send an implementation down a path that its users never take, so it is set only where a temporary
	// directory inside a repository would otherwise expose that repository.
	for dir := filepath.Dir(b.Root); ; dir = filepath.Dir(dir) {
		if sandbox.Exists(filepath.Join(dir, ".git")) {
			b.Set("GIT_CEILING_DIRECTORIES=" + b.Root)
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	b.Evidence = func() string { return evidence(b) }
}

func lockPath(b *sandbox.Box) string  { return filepath.Join(b.Work, ".git", "commit.lock") }
func claimPath(b *sandbox.Box) string { return lockPath(b) + ".next" }
func queuePath(b *sandbox.Box) string { return lockPath(b) + ".queue" }
func logPath(b *sandbox.Box) string   { return filepath.Join(b.Work, ".git", "git-commit-lock.log") }
func outside(b *sandbox.Box) string   { return filepath.Join(b.Root, "outside") }

func variables(b *sandbox.Box) []string {
	// Systems differ over the domain and the length of a host's name, but agree on its start.
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	return []string{
		"LOCK=" + lockPath(b), "CLAIM=" + claimPath(b), "QUEUE=" + queuePath(b), "LOG=" + logPath(b), "LF=\n",
		"OUTSIDE=" + outside(b), fmt.Sprintf("HOST=%.15s", host),
	}
}

// evidence lists the lock and every file like it, wherever the case or the implementation put them, and the log's end.
func evidence(b *sandbox.Box) string {
	const shownFiles, shownLogLines = 20, 12
	lines := []string{lockPath(b) + ": " + sandbox.Describe(lockPath(b))}
	_ = filepath.WalkDir(b.Root, func(path string, entry os.DirEntry, err error) error {
		if len(lines) > shownFiles {
			return filepath.SkipAll
		}
		if err == nil && path != lockPath(b) && path != logPath(b) && strings.Contains(entry.Name(), "lock") {
			lines = append(lines, path+": "+sandbox.Describe(path))
		}
		return nil
	})
	log := slices.Collect(strings.Lines(sandbox.Read(logPath(b))))
	for _, line := range log[max(0, len(log)-shownLogLines):] {
		lines = append(lines, fmt.Sprintf("log: %.200s", strings.TrimSpace(line)))
	}
	return strings.Join(lines, "\n")
}
