package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func (s *stage) git(args ...string) string {
	text, _ := s.output(append([]string{"git"}, args...))
	return strings.TrimSpace(text)
}

func (s *stage) enterNewRepository() {
	s.enterNewDirectory()
	s.initRepository()
}

// enterLinkedWorktree moves to a new worktree of the repository, whose git dir is not its .git.
func (s *stage) enterLinkedWorktree() {
	linked := s.dir + "-linked"
	s.git("worktree", "add", "--quiet", linked)
	s.dir = linked
	s.gitDir = s.git("rev-parse", "--absolute-git-dir")
}

func (s *stage) inGitDir(name string) string {
	return s.path(filepath.Join(cmp.Or(s.gitDir, ".git"), name))
}

func (s *stage) initRepository() {
	s.git("init", "--quiet")
	s.git("commit", "--quiet", "--allow-empty", "--message", "Start")
}

func (s *stage) commitEverything() {
	s.git("add", "--all")
	s.git("commit", "--quiet", "--no-verify", "--message", "Import")
}

func (s *stage) commitCount() int {
	count, err := strconv.Atoi(s.git("rev-list", "--count", "HEAD"))
	s.check(err)
	return count
}

func filledPath(n int) string { return fmt.Sprintf("part-%d/package-%d/file-%d.txt", n/2500, n/50, n) }

// enterFilledRepository enters a repository without hooks, of small files that lie fifty to a directory. All rows share it.
func (s *stage) enterFilledRepository(files int) {
	if s.dir = s.run.filled[files]; s.dir != "" {
		s.check(os.RemoveAll(s.path(".git/hooks")))
		return
	}
	var err error
	s.dir, err = os.MkdirTemp(s.run.scratch, "filled")
	s.check(err)
	s.initRepository()
	for n := range files {
		s.write(filledPath(n), fmt.Sprintln(n%100))
		// Git reads a file again and again while it is as new as the index.
		s.check(os.Chtimes(s.path(filledPath(n)), time.Time{}, time.Now().Add(-time.Hour)))
	}
	s.commitEverything()
	s.run.filled[files] = s.dir
}

// A hookSetup makes commits in the working directory run countingScript.
type hookSetup struct {
	// suffix ends a scenario's name, and phrase its title.
	suffix, phrase string
	install        func(*stage)
}

var (
	noHook    = hookSetup{}
	plainHook = hookSetup{"-hook", ", with a pre-commit hook", func(s *stage) { s.writeCountingScript(".git/hooks/pre-commit") }}
	lefthook  = hookManager("lefthook", "lefthook.yml", "pre-commit: {commands: {task: {run: '.git/task {staged_files}'}}}\n")
	preCommit = hookManager("pre-commit", ".pre-commit-config.yaml",
		"repos: [{repo: local, hooks: [{id: task, name: task, entry: .git/task, language: system}]}]\n")
)

const (
	hookRunsFile   = ".git/hook-runs"
	countingScript = "#!/bin/sh\necho >>" + hookRunsFile + "\n"
)

func hookManager(program, configFile, config string) hookSetup {
	return hookSetup{"-" + program, ", with " + program + " installed", func(s *stage) {
		s.requireProgram(program)
		s.writeCountingScript(".git/task")
		if s.read(configFile) != config {
			s.write(configFile, config)
			s.commitEverything()
		}
		s.time([]string{program, "install"})
	}}
}

func (s *stage) writeCountingScript(name string) {
	s.write(name, countingScript)
	s.check(os.Chmod(s.path(name), 0o777))
}

func (h hookSetup) installOn(s *stage) {
	if h.install != nil {
		h.install(s)
	}
}

// expectRuns checks that the hook, if there is one, has run so many times since it was last asked.
func (h hookSetup) expectRuns(s *stage, times int) {
	if h.install != nil {
		runs := len(s.read(hookRunsFile))
		s.expect(runs == times, "the hook ran %d times for %d commits", runs, times)
		s.check(os.Remove(s.path(hookRunsFile)))
	}
}
