package commit

import (
	"context"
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

// noteChanged notes what changed while the hooks of a failed commit ran, since a hook may fail before it stages its
// work. A peer's edit looks the same, so a note only ever admits a file that a later hook asks for by name.
func (p *plan) noteChanged(ctx context.Context) {
	now, err := p.listDirty(ctx, p.work.index(wantedIndex))
	if err != nil || p.work.revoked() {
		return
	}
	left, callers := p.leftByHooks(), p.callersPaths()
	var notes []string
	for path, stamp := range now {
		if before := p.dirty[path]; stamp != before && (before == "" || left[path]) && !callers.covers(path) {
			notes = append(notes, path, stamp)
		}
	}
	if len(notes) > 0 {
		_ = appendList(p.generatedNotes(), notes)
	}
}

// leftByHooks returns the dirty files that nobody has touched since an earlier commit's hooks ran. The caller's own are
// never among them: what else has changed in those is not to be committed.
func (p *plan) leftByHooks() pathSet {
	content, _ := os.ReadFile(p.generatedNotes())
	left, callers := pathSet{}, newPathSet(p.changes.paths())
	for note := range slices.Chunk(splitNUL(string(content)), 2) {
		if len(note) == 2 && p.dirty[note[0]] == note[1] && !callers[note[0]] {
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
