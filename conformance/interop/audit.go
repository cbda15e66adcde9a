package interop

import (
	"fmt"
	"strings"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/process"
)

const auditRequirements = "ACQ-3 CLI-1"

// audit checks that the repository has one commit for each id, in order, which adds that id's file and nothing else.
func (s *stage) audit(ids []string) error {
	log, err := s.git("log", "--reverse", "--no-renames", "--name-status", "--format=%x00%s")
	if err != nil {
		return err
	}
	commits := strings.Split(log, "\x00")[1:]
	for i := range max(len(ids), len(commits)) {
		want, got := "absent", "absent"
		if i < len(ids) {
			want = fmt.Sprintf("[%s A %s]", ids[i], committedFile(ids[i]))
		}
		if i < len(commits) {
			got = fmt.Sprint(strings.Fields(commits[i]))
		}
		if got != want {
			return violation(auditRequirements, "each hold made one commit, of its own file alone, in the order of the holds",
				"commit %d is %s, not %s", i+1, got, want)
		}
	}
	status, err := s.git("status", "--porcelain")
	if err != nil {
		return err
	}
	if status != "" {
		return violation(auditRequirements, "nothing is left staged or changed", "git status says:\n%s", status)
	}
	_, err = s.git("fsck", "--strict")
	return err
}

func (s *stage) git(args ...string) (string, error) {
	s.progressed()
	result, err := process.Run(s.ctx, process.Spec{Argv: append([]string{"git"}, args...), Dir: s.repo, Env: new(adapter.Impl).Environ()})
	if err == nil && result.Code != 0 {
		err = violation(auditRequirements, "the repository is sound", "git %s ended with %v:\n%s", args[0], result.Exit, result.Stderr+result.Stdout)
	}
	return result.Stdout, err
}
