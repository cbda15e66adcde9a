package race

import (
	"os"
	"time"

	"github.com/gcl-lock/gcl/conformance/report"
)

const (
	// staleAge is both STALE and CLAIM_STALE. No schedule lasts so long, so only the runner makes a file stale.
	staleAge = 300 * time.Second
	agedBy   = time.Hour

	tokenPrefix  = "tok."
	orphanRecord = tokenPrefix + "1.orphan\npid=1 host=elsewhere\n"
	foreignText  = "somebody's notes\n"
)

// place is one of the two paths that the protocol uses.
type place struct {
	name, path string
	// file is nil while the path is absent.
	file *file
}

// file is one inode that has been the lock or the claim. It stays open, so that its number is not used again.
type file struct {
	handle *os.File
	// owner is nil for what the runner planted.
	owner   *actor
	foreign bool
	// doom is how the last call that was aimed at it would take it from its owner.
	doom cause
}

func (f *file) belongsTo(a *actor) bool { return f != nil && f.owner == a }

func (f *file) info() os.FileInfo {
	info, _ := f.handle.Stat() // It cannot fail on an open file.
	return info
}

func (f *file) empty() bool { return f != nil && f.info().Size() == 0 }

func (f *file) malformed() bool {
	start := make([]byte, len(tokenPrefix))
	n, _ := f.handle.ReadAt(start, 0) // A short file gives fewer bytes.
	return n > 0 && string(start) != tokenPrefix
}

func (f *file) aged() bool { return time.Since(f.info().ModTime()) >= staleAge }

// staleTo reports whether an actor may take the file for stale.
func (f *file) staleTo(a *actor) bool {
	if f == nil || f.foreign {
		return false
	}
	return f.aged() || f.owner != nil && f.owner.gone && !f.empty() && a.claims("beacon") && f.owner.claims("beacon")
}

// as names the file in a story, as a lock or a claim.
func (f *file) as(noun string) string {
	switch {
	case f == nil:
		return "no " + noun
	case f.foreign:
		return "a foreign file"
	case f.aged():
		noun = "stale " + noun
	default:
		noun = "fresh " + noun
	}
	if f.owner == nil {
		return "an orphaned " + noun
	}
	return f.owner.name + "'s " + noun
}

func (p *place) summary() string {
	var text string
	switch f := p.file; {
	case f == nil:
		return "–"
	case f.foreign:
		return "foreign"
	case f.owner == nil:
		text = "orphan"
	default:
		text = f.owner.name
	}
	if p.file.aged() {
		text += ", stale"
	}
	return text
}

// observe brings both places up to date. One actor moves at a time, so a new file is that actor's.
func (s *stage) observe() {
	wasLock, wasClaim := s.lock.file, s.claim.file
	s.lock.file, s.claim.file = s.identify(s.lock.path), s.identify(s.claim.path)
	if s.lock.file == wasLock && s.claim.file == wasClaim {
		return
	}
	s.changes++
	if s.lock.file != wasLock {
		s.lockChanged(wasLock)
	}
	if n := len(s.Story.Steps); n > 0 {
		s.depict(&s.Story.Steps[n-1])
	}
}

func (s *stage) identify(path string) *file {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	for _, f := range s.files {
		if os.SameFile(f.info(), info) {
			return f
		}
	}
	handle, err := os.Open(path)
	if err != nil {
		return nil
	}
	f := &file{handle: handle, owner: s.mover}
	s.files = append(s.files, f)
	return f
}

// plant puts an old file that is no actor's in a place.
func (s *stage) plant(p *place, content, text string) {
	if s.halted() {
		return
	}
	draft, old := p.path+".draft", time.Now().Add(-agedBy)
	s.check(os.WriteFile(draft, []byte(content), 0o666))
	s.check(os.Chtimes(draft, old, old))
	s.mover = nil
	if f := s.identify(draft); f != nil {
		f.foreign = content == foreignText
	}
	s.tell(nil, report.Steering, "%s", text)
	s.check(os.Rename(draft, p.path))
	s.observe()
}

func (s *stage) plantStaleClaim() {
	s.plant(&s.claim, orphanRecord, "A dead process has left a stale claim")
}

func (s *stage) plantForeign(p *place) {
	s.plant(p, foreignText, "Somebody saves a foreign file at the "+p.name+"'s path")
}

// removeForeign does what a user who is warned of a foreign file would.
func (s *stage) removeForeign() {
	for _, p := range []*place{&s.lock, &s.claim} {
		if p.file != nil && p.file.foreign && !s.halted() {
			s.tell(nil, report.Steering, "The foreign file is moved away")
			s.check(os.Remove(p.path))
			s.observe()
		}
	}
}

// age makes the files in some places stale, in place of waiting for that.
func (s *stage) age(places ...*place) {
	for _, p := range places {
		if p.file != nil && !p.file.aged() {
			s.setAge(p, agedBy, "Time passes, and the "+p.name+" goes stale")
		}
	}
}

func (s *stage) renewLock() {
	if s.lock.file != nil {
		s.setAge(&s.lock, 0, "The lock is renewed")
	}
}

func (s *stage) setAge(p *place, age time.Duration, text string) {
	if s.halted() {
		return
	}
	// A robbed holder is not steered, and may just have deleted the claim.
	if to := time.Now().Add(-age); os.Chtimes(p.path, to, to) == nil {
		s.tell(nil, report.Steering, "%s", text)
	}
}
