package commitlock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestGoroutinesExcludeEachOther(t *testing.T) {
	s := newScene(t)
	var inside, overlaps, holds atomic.Int32
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for range 25 {
				hold, err := Acquire(t.Context(), s.config)
				if err != nil {
					t.Error(err)
					return
				}
				if inside.Add(1) > 1 || look(realSystem{}, s.config.Path).Token != hold.Token() {
					overlaps.Add(1)
				}
				inside.Add(-1)
				if s.release(hold) == nil {
					holds.Add(1)
				}
			}
		})
	}
	workers.Wait()
	s.Expect(overlaps.Load()).To(BeZero())
	s.Expect(holds.Load()).To(BeEquivalentTo(200))
}

func TestCancellingAWaitLeavesNothingBehind(t *testing.T) {
	s := newScene(t)
	hold := s.hold(realSystem{})
	ctx, cancel := context.WithCancelCause(t.Context())
	result := make(chan error)
	go func() {
		_, err := Acquire(ctx, s.config)
		result <- err
	}()
	s.Eventually(s.log).Should(ContainSubstring("WAITING"))
	cause := errors.New("changed my mind")
	cancel(cause)
	s.Expect(<-result).To(MatchError(cause))
	s.Expect(s.release(hold)).To(Succeed())
	next := &hurried{}
	s.hold(next)
	s.Expect(next.skipped).To(BeZero())
}

func TestCancellingAtTheLastMomentGivesTheLockBack(t *testing.T) {
	s := newScene(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := acquire(ctx, s.config, onFirst("create", lockName, cancel))
	s.Expect(err).To(MatchError(context.Canceled))
	s.Expect(s.config.Path).NotTo(BeAnExistingFile())
}

func TestReleaseTriesFiveTimes(t *testing.T) {
	for failures, want := range map[int]error{4: nil, 5: ErrLeftover} {
		t.Run(fmt.Sprint(failures, " failures"), func(t *testing.T) {
			s := newScene(t)
			hold := s.hold(steered{before: func(call, _ string) error {
				if call == "remove" && failures > 0 {
					failures--
					return fs.ErrPermission
				}
				return nil
			}})
			err := s.release(hold)
			s.Expect(errors.Is(err, want)).To(BeTrue(), "%v", err)
			s.Expect(errors.Is(s.release(hold), want)).To(BeTrue(), "a second release says the same")
			s.Expect(hold.Run(t.Context(), exec.Command("git", "version"))).To(MatchError(ContainSubstring("released")))
		})
	}
}

func TestReleaseReadsAnEmptyLockPatiently(t *testing.T) {
	s := newScene(t)
	clock := &hurried{}
	hold := s.hold(clock)
	s.put(lockName, "", 0)
	s.Expect(s.release(hold)).To(MatchError(ErrUnverifiable))
	s.Expect(clock.skipped).To(Equal(1260 * time.Millisecond))
	s.Expect(s.config.Path).To(BeAnExistingFile())
}

func TestDefaultWaitOutlastsOnlyASlowHolderWithinItsRights(t *testing.T) {
	since := fmt.Sprintf("since=%d\n", time.Now().UnixMilli())
	for name, c := range map[string]struct {
		extras  string
		maxWait time.Duration
		want    time.Duration
	}{
		"a core holder":             {"", 0, defaultMaxWait},
		"an idle holder":            {since, 0, defaultMaxWait},
		"a long lease":              {since + "lease=36000000\n", 0, defaultMaxWait + renewalLimit},
		"a long lease, wait stated": {since + "lease=36000000\n", defaultMaxWait, defaultMaxWait},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.config.Stale, s.config.MaxWait = 10*time.Hour, c.maxWait
			s.put(lockName, scriptRecord+c.extras, 0)
			s.age(lockName, time.Since(parseRecord(scriptRecord+since).Since))
			_, err := acquire(t.Context(), s.config, &hurried{})
			s.Expect(err).To(HaveField("Waited", c.want))
		})
	}
}

func TestUndeclaredRenewalEnds(t *testing.T) {
	s := newScene(t)
	clock := &hurried{}
	hold := s.hold(clock)
	kept := &lease{party: hold.party, record: hold.record, command: &hold.command, renewed: hold.record.Since}
	clock.skipped = renewalLimit - time.Minute
	kept.keep(t.Context())
	s.Expect(kept.ended).To(BeFalse())
	clock.skipped = renewalLimit
	kept.keep(t.Context())
	s.Expect(kept.ended).To(BeTrue())
}
