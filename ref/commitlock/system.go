package commitlock

import (
	"context"
	"io"
	"time"
)

// A system is all that the protocol needs from the world: files, a clock and other processes. Each method is one step,
// between which a rival may act, so the same code can run for real and under a scheduler that tries every order.
type system interface {
	Now() time.Time
	// Sleep returns after the duration, when ctx is done, or when wake receives.
	Sleep(ctx context.Context, duration time.Duration, wake <-chan struct{})
	// After calls work from another goroutine after the duration, unless callOff is called first and returns true.
	After(duration time.Duration, work func()) (callOff func() bool)
	// Identify returns a token that is never returned again, and line 2 of this process's records.
	Identify() (token, owner string)

	// Inspect never blocks, and reads at most recordLimit bytes.
	Inspect(path string) file
	// Create makes a new file, with missing parent directories. If the path is taken, the error is fs.ErrExist.
	Create(path, content string) error
	Rename(from, to string) error
	Remove(path string) error
	// Touch and Amend act on the file at path only if it starts with token, and never on one that replaces it.
	Touch(path, token string, when time.Time) error
	Amend(path, token string, offset int64, text string) error
	// Writable returns the reason, if any, why files cannot be created in the directory.
	Writable(dir string) error
	// Watch sends to wake, without blocking, when something happens to the file at path.
	Watch(path string, wake chan<- struct{}) (stop func(), err error)
	// ShareFlock keeps flock(1) off a file until unlock is called, and tells whether it was there first.
	ShareFlock(path string) (unlock func(), refused bool)
	// OpenShared opens a side file, creating it if need be.
	OpenShared(path string) (sharedFile, error)

	// Survivors tells whether a process that the hold with this token started is running.
	Survivors(token string) bool
	// StopSurvivors ends those processes, and calls meanwhile every turnRecheck until they are gone.
	StopSurvivors(ctx context.Context, token string, meanwhile func())
}

// A file is what Inspect found at a path. The zero value is nothing.
type file struct {
	exists bool
	// kind names an object that is not a regular file, as in "a directory".
	kind    string
	modTime time.Time
	head    string
	readErr error
}

// A sharedFile is one opening of a side file. Its byte-range locks conflict with those of every other opening.
type sharedFile interface {
	io.ReaderAt
	io.WriterAt
	// Close gives up the locks too, even if a child still has the file open.
	io.Closer
	// Scope is the same for two openings only if they see each other's locks. It is empty if that cannot be known.
	Scope() string
	TryLock(offset int64, exclusive bool) (locked bool, err error)
	Unlock(offset int64) error
	// Probe finds any byte in [from, to) that another opening has locked exclusively.
	Probe(from, to int64) (offset int64, found bool, err error)
	// WhenFree calls freed, at any later time and from any goroutine, once nobody has the byte locked exclusively.
	WhenFree(offset int64, freed func())
}

// nudge wakes whoever sleeps on a channel that has room for one value, now or the next time.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
