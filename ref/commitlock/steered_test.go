package commitlock

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// steered is the real system with hooks, so that a test can pause a party between two steps or make a call fail.
type steered struct {
	realSystem
	// before may be nil. It is called ahead of each change to a file, and an error from it is the call's result.
	before func(call, name string) error
}

func (s steered) intercept(call, path string, proceed func() error) error {
	if s.before != nil {
		if err := s.before(call, filepath.Base(path)); err != nil {
			return err
		}
	}
	return proceed()
}

func (s steered) Create(path, content string) error {
	return s.intercept("create", path, func() error { return s.realSystem.Create(path, content) })
}

func (s steered) Rename(from, to string) error {
	return s.intercept("rename", from, func() error { return s.realSystem.Rename(from, to) })
}

func (s steered) Remove(path string) error {
	return s.intercept("remove", path, func() error { return s.realSystem.Remove(path) })
}

func (s steered) Touch(path, token string, when time.Time) error {
	return s.intercept("touch", path, func() error { return s.realSystem.Touch(path, token, when) })
}

// onFirst returns a system that does something before the first such call.
func onFirst(call, name string, action func()) steered {
	var once sync.Once
	return steered{before: func(thisCall, thisName string) error {
		if thisCall == call && thisName == name {
			once.Do(action)
		}
		return nil
	}}
}

// hurried is a system whose sleeps take no time but move its clock. Timers never fire.
type hurried struct {
	realSystem
	skipped time.Duration
	// onSleep may be nil.
	onSleep func()
}

func (h *hurried) Now() time.Time { return time.Now().Add(h.skipped) }

func (h *hurried) Sleep(_ context.Context, duration time.Duration, _ <-chan struct{}) {
	h.skipped += max(duration, 0)
	if h.onSleep != nil {
		h.onSleep()
	}
}

func (h *hurried) After(time.Duration, func()) func() bool { return func() bool { return true } }

const (
	lockName     = "commit.lock"
	claimName    = "commit.lock.next"
	scriptRecord = "tok.script\npid=7 host=other\n"
)

// A scene is one lock in a scratch directory.
type scene struct {
	*WithT
	t      *testing.T
	config Config
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	dir := t.TempDir()
	s := &scene{WithT: NewWithT(t), t: t, config: Config{Path: filepath.Join(dir, lockName), Log: filepath.Join(dir, "log")}}
	s.SetDefaultEventuallyTimeout(30 * time.Second)
	s.SetDefaultEventuallyPollingInterval(time.Millisecond)
	// Under Wine the queue file stays until every abandoned wait has closed it.
	t.Cleanup(func() { s.Eventually(os.RemoveAll).WithArguments(dir).Should(Succeed()) })
	return s
}

func (s *scene) path(name string) string { return filepath.Join(s.config.directory(), name) }

func (s *scene) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s *scene) log() string { return s.read("log") }

// put replaces a file as a core peer would, by a rename.
func (s *scene) put(name, content string, age time.Duration) {
	s.t.Helper()
	s.Expect(os.WriteFile(s.path("new"), []byte(content), 0o666)).To(Succeed())
	s.age("new", age)
	s.Expect(os.Rename(s.path("new"), s.path(name))).To(Succeed())
}

func (s *scene) age(name string, age time.Duration) {
	s.t.Helper()
	then := time.Now().Add(-age)
	s.Expect(os.Chtimes(s.path(name), then, then)).To(Succeed())
}

func (s *scene) hold(sys system) *Hold {
	s.t.Helper()
	hold, err := acquire(s.t.Context(), s.config, sys)
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() { _ = hold.Release(s.t.Context()) })
	return hold
}

// tryOnce makes a single attempt that must not succeed.
func (s *scene) tryOnce(sys system) {
	s.t.Helper()
	config := s.config
	config.MaxWait = -1
	_, err := acquire(s.t.Context(), config, sys)
	s.Expect(err).To(BeAssignableToTypeOf(&TimeoutError{}))
}

// contend acquires in the background.
func (s *scene) contend(sys system) <-chan *Hold {
	result := make(chan *Hold, 1)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if hold, err := acquire(s.t.Context(), s.config, sys); err == nil {
			result <- hold
			<-s.t.Context().Done()
			_ = hold.Release(s.t.Context())
		}
	}()
	s.t.Cleanup(func() { <-ended })
	return result
}

func (s *scene) received(result <-chan *Hold) (hold *Hold) {
	s.t.Helper()
	s.Eventually(result).Should(Receive(&hold))
	return hold
}

func (s *scene) release(hold *Hold) error { return hold.Release(s.t.Context()) }
