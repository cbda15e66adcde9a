package commit

import (
	"os"
	"path/filepath"
	"slices"
)

// A commit that fails after its hook has generated a file leaves that file changed. To the next commit it would look
// like a peer's edit, which no hook may stage, and everybody's commits would be refused. So each such file is noted, as
// its path and stamp, each ending in NUL. Losing the notes loses nothing but that convenience.

func (r *repo) generatedNotes() string { return filepath.Join(annexPath(r.gitDir), "generated") }

// noteGenerated notes those of a hook's files that are not the caller's.
func (p *plan) noteGenerated(admitted changes) {
	_, generated := admitted.split(p.callersPaths().covers)
	var notes []string
	for _, c := range generated {
		notes = append(notes, c.path, p.stamp(c.path))
	}
	if len(notes) > 0 {
		_ = appendList(p.generatedNotes(), notes)
	}
}

// leftByHooks returns the dirty files that nobody has touched since an earlier commit's hook staged them.
func (p *plan) leftByHooks() pathSet {
	content, _ := os.ReadFile(p.generatedNotes())
	left := pathSet{}
	for note := range slices.Chunk(splitNUL(string(content)), 2) {
		if len(note) == 2 && p.dirty[note[0]] == note[1] {
			left[note[0]] = true
		}
	}
	return left
}

// pruneGenerated drops the notes that no longer hold.
func (p *plan) pruneGenerated() {
	left := p.leftByHooks()
	if os.Remove(p.generatedNotes()) != nil || len(left) == 0 {
		return
	}
	var notes []string
	for path := range left {
		notes = append(notes, path, p.dirty[path])
	}
	_ = appendList(p.generatedNotes(), notes)
}
