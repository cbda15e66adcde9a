package dibs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const deadPID = 99999999

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(tb testing.TB, path, content string) {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		tb.Fatal(err)
	}
}

// newStore returns a store that excludes nothing, not even /tmp, and never pauses; and a place to claim.
func newStore(tb testing.TB) (*Store, Place) {
	home := tb.TempDir()
	s := must(Open(func(string) string { return home }))
	s.excludes, s.pause = &Excludes{}, func(time.Duration) {}
	return s, must(LocateDir(tb.TempDir()))
}

func claim(t *testing.T, s *Store, place Place, who Holder, wanted State) *Lock {
	t.Helper()
	outcome := must(s.Claim(t.Context(), place, Request{Holder: who, Description: "work"}))
	if outcome.State != wanted {
		t.Fatalf("the claim of %+v is %s, want %s", who, outcome.State, wanted)
	}
	return must(s.read(outcome.Path))
}

func TestLockPathOfTheSpec(t *testing.T) {
	s, _ := newStore(t)
	if name := filepath.Base(s.LockPath("/srv/repo")); name != "203fce37fbfc82f3bd7cd983ce20b2e7db8ad25ee40b8382c9345c1ae1d6407d.lock" {
		t.Error(name)
	}
}

func TestRebindEndsAClaimWithTheAgent(t *testing.T) {
	for name, pid := range map[string]int{"ended shell": deadPID, "sandbox": 0} {
		t.Run(name, func(t *testing.T) {
			s, place := newStore(t)
			before := claim(t, s, place, Holder{PID: pid, Session: "s"}, Claimed)
			if must(s.Rebind(t.Context(), before, Holder{PID: os.Getpid(), Session: "other"})) || !before.isAt(before.Path) {
				t.Fatal("another session rebound the lock")
			}
			agent := Holder{PID: os.Getpid(), Session: "s"}
			if !must(s.Rebind(t.Context(), before, agent)) {
				t.Fatal("its own session did not rebind the lock")
			}
			after := must(s.Check(place, Holder{}, 0)).Lock
			if after.Life() != HolderAlive || !after.IsProcess(agent.PID) || after.Record.Description != "work" ||
				after.Record.Nonce != before.Record.Nonce || after.Record.AcquiredAt != before.Record.AcquiredAt {
				t.Errorf("%s: %s", after.Life(), after.content)
			}
			if !must(s.Rebind(t.Context(), before, agent)) {
				t.Error("a parallel call that comes second is not told that the lock is its own")
			}
		})
	}
}

func TestRebindKeepsUnknownKeys(t *testing.T) {
	s, place := newStore(t)
	lock := claim(t, s, place, Holder{PID: deadPID, Session: "s"}, Claimed)
	write(t, lock.Path, strings.Replace(string(lock.content), "{", `{"extra": [1, {"a": "b"}],`, 1))
	must(s.Rebind(t.Context(), must(s.read(lock.Path)), Holder{PID: os.Getpid(), Session: "s"}))
	if after := must(s.read(lock.Path)); after.Record == nil || after.Record.PID != os.Getpid() ||
		!strings.Contains(string(after.content), `"extra": [1, {"a": "b"}]`) {
		t.Errorf("%s", after.content)
	}
}

func TestRebindLosesToATakeover(t *testing.T) {
	s, place := newStore(t)
	seen := claim(t, s, place, Holder{PID: deadPID, Session: "s"}, Claimed)
	taken := claim(t, s, place, Holder{PID: os.Getppid()}, TookOver)
	if must(s.Rebind(t.Context(), seen, Holder{PID: os.Getpid(), Session: "s"})) || !taken.isAt(taken.Path) {
		t.Error("the new holder was displaced")
	}
}

// The original can change a lock after the last comparison, even while we have the guard.
func TestALockThatChangesAtTheLastMomentIsPutBack(t *testing.T) {
	steps := map[string]func(*Lock) error{"remove": (*Lock).takeAway}
	if runtime.GOOS != "windows" {
		steps["replace"] = func(judged *Lock) error {
			draft := filepath.Join(filepath.Dir(judged.Path), "draft")
			write(t, draft, "ours")
			return judged.swapFor(draft)
		}
	}
	for name, step := range steps {
		s, place := newStore(t)
		judged := claim(t, s, place, Holder{PID: deadPID}, Claimed)
		next := claim(t, s, place, Holder{PID: os.Getpid()}, TookOver)
		if err := step(judged); !errors.Is(err, errChanged) || !next.isAt(next.Path) {
			t.Errorf("%s: %v, and the lock is %s", name, err, must(os.ReadFile(next.Path)))
		}
	}
}

// A link from a file that is not there fails as it would on a file system that has no links.
func TestALockIsInstalledWithoutHardLinks(t *testing.T) {
	dir := t.TempDir()
	unlinkable, path := filepath.Join(dir, "absent"), filepath.Join(dir, "lock")
	must(0, install(unlinkable, path, []byte("first")))
	if err := install(unlinkable, path, []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second install gave %v", err)
	}
	if content := must(os.ReadFile(path)); string(content) != "first" {
		t.Errorf("the lock is %q", content)
	}
}

func TestABinPutsBackALockThatChangesAsItIsJudged(t *testing.T) {
	const successor = `{"pid":2}`
	for name, change := range map[string]func(path string){
		"replaced":  func(path string) { must(0, os.Remove(path)); write(t, path, successor) },
		"rewritten": func(path string) { write(t, path, successor) },
	} {
		s, place := newStore(t)
		path := claim(t, s, place, Holder{PID: os.Getpid()}, Claimed).Path
		bin := openBin(s.Dir())
		_, err := bin.take(path, func(path string, found snapshot) *Lock {
			change(path)
			return s.lockOf(path, found, nil)
		})
		bin.close()
		if left := must(os.ReadFile(path)); !errors.Is(err, errChanged) || string(left) != successor {
			t.Errorf("%s: %v, and the lock is %s", name, err, left)
		}
		if left := must(os.ReadDir(s.Dir())); len(left) != 1 {
			t.Errorf("%s: %v are left", name, left)
		}
	}
}

func TestOnlyTheGuardIsLeftBehind(t *testing.T) {
	s, place := newStore(t)
	claim(t, s, place, Holder{PID: deadPID}, Claimed)
	claim(t, s, place, Holder{PID: os.Getpid()}, TookOver)
	must(s.Release(t.Context(), place.Root, Holder{PID: os.Getpid()}, nil))
	if left := must(os.ReadDir(s.Dir())); len(left) != 1 || left[0].Name() != guardName {
		t.Error(left)
	}
}

func TestAnotherHolderOfAFormerRootComesBeforeOurOwnLock(t *testing.T) {
	s, top := newStore(t)
	write(t, filepath.Join(top.Root, "sub", "file"), "")
	us := Holder{PID: os.Getpid()}
	claim(t, s, top, us, Claimed)
	claim(t, s, must(LocateDir(filepath.Join(top.Root, "sub"))), Holder{PID: os.Getppid()}, Claimed)
	write(t, filepath.Join(top.Root, ".git"), "")
	place := must(Locate(filepath.Join(top.Root, "sub", "new", "file")))
	if status := must(s.Check(place, us, 0)); status.State != Held || status.Lock.IsOwn(us) {
		t.Errorf("%+v", status)
	}
	claim(t, s, place, us, Refused)
}

func TestManyCorruptLocksAreWaitedForOnce(t *testing.T) {
	s, _ := newStore(t)
	pauses := 0
	s.pause = func(time.Duration) { pauses++ }
	for i := range 50 {
		write(t, s.LockPath(strconv.Itoa(i)), "")
	}
	if locks := must(s.List()); len(locks) != 50 || pauses > 1 {
		t.Errorf("%d locks after %d pauses", len(locks), pauses)
	}
}

func TestReleaseAllAmongMany(t *testing.T) {
	s, _ := newStore(t)
	fill(t, s, 500)
	for name, session := range map[string]string{"plain": "zq", "escaped": `z\u0071`} {
		write(t, s.LockPath(name), fmt.Sprintf(`{"pid":1,"hostname":%q,"session":"%s"}`, s.hostname, session))
	}
	if released := must(s.ReleaseAll(t.Context(), Holder{Session: "zq"})); len(released) != 2 {
		t.Errorf("%d were released by session", len(released))
	}
	if released := must(s.ReleaseAll(t.Context(), Holder{PID: os.Getpid()})); len(released) != 500 {
		t.Errorf("%d were released by pid", len(released))
	}
	if left := must(os.ReadDir(s.Dir())); len(left) != 1 || left[0].Name() != guardName {
		t.Errorf("%v are left", left)
	}
}

func TestReleaseAllOfNothingLeavesTheGuardAlone(t *testing.T) {
	s, _ := newStore(t)
	fill(t, s, 200)
	if released := must(s.ReleaseAll(t.Context(), Holder{Session: "nobody"})); len(released) != 0 {
		t.Errorf("%d were released", len(released))
	}
	if left := must(os.ReadDir(s.Dir())); len(left) != 200 {
		t.Errorf("%d files are there", len(left))
	}
}

func TestOversizedRecords(t *testing.T) {
	s, place := newStore(t)
	long := strings.Repeat("x", maxRecord)
	if _, err := s.Claim(t.Context(), place, Request{Holder: Holder{PID: 1, Session: long}, Description: "work"}); err == nil {
		t.Error("a record that no reader accepts was written")
	}
	write(t, s.LockPath(place.Root), `{"pid":1}`+strings.Repeat(" ", maxRecord))
	if status := must(s.Check(place, Holder{}, 0)); status.State != Corrupt {
		t.Error(status.State)
	}
}

func TestConcurrentExcludesAreAllKept(t *testing.T) {
	s, place := newStore(t)
	const editors = 16
	var running sync.WaitGroup
	for i := range editors {
		own := *s
		own.userHome = filepath.VolumeName(place.Root) + separator + "nobody"
		running.Go(func() { must(own.Exclude(t.Context(), fmt.Sprint("~/", i))) })
	}
	running.Wait()
	if entries := parseExcludes(must(s.readExcludes())); len(entries) != editors {
		t.Error(entries)
	}
}

func TestUnusableExcludesAreErrors(t *testing.T) {
	for content, cause := range map[string]string{"\xff\xfe/\x00a\x00": "UTF-8", strings.Repeat("\n", maxExcludes+1): "larger"} {
		s, _ := newStore(t)
		write(t, s.ExcludesFile(), content)
		if _, err := s.Exclude(t.Context(), "/srv"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v, want %s", err, cause)
		}
		if string(must(os.ReadFile(s.ExcludesFile()))) != content {
			t.Error("the file was changed")
		}
	}
}

func fill(tb testing.TB, s *Store, records int) {
	for i := range records {
		root := "/srv/" + strconv.Itoa(i)
		write(tb, s.LockPath(root), string(must(newRecord(root, Holder{}, "work").boundTo(s.hostname, os.Getpid())).raw))
	}
}

func TestReleaseAllLeavesOnlyTheLocksOfOthers(t *testing.T) {
	const records = 600 // Enough for several threads.
	s, place := newStore(t)
	fill(t, s, records)
	other := claim(t, s, place, Holder{PID: os.Getppid()}, Claimed)
	if released := must(s.ReleaseAll(t.Context(), Holder{PID: os.Getpid()})); len(released) != records {
		t.Errorf("released %d locks, want %d", len(released), records)
	}
	if left := must(filepath.Glob(filepath.Join(s.Dir(), "[^.]*"))); !slices.Equal(left, []string{other.Path}) {
		t.Errorf("left %q", left)
	}
}

func BenchmarkClaimAndRelease(b *testing.B) {
	s, place := newStore(b)
	who := Holder{PID: os.Getpid()}
	for b.Loop() {
		must(s.Claim(b.Context(), place, Request{Holder: who, Description: "work"}))
		if outcome := must(s.Release(b.Context(), place.Root, who, nil)); outcome.State != Released {
			b.Fatal(outcome.State)
		}
	}
}

func BenchmarkList(b *testing.B) {
	s, _ := newStore(b)
	fill(b, s, 10_000)
	for b.Loop() {
		for _, lock := range must(s.List()) {
			lock.Life()
		}
	}
}

func BenchmarkReleaseAll(b *testing.B) {
	s, _ := newStore(b)
	for b.Loop() {
		b.StopTimer()
		fill(b, s, 10_000)
		b.StartTimer()
		must(s.ReleaseAll(b.Context(), Holder{PID: os.Getpid()}))
	}
}
