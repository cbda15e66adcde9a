//go:build unix

package commitlock

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// These are the schedules of the spec's section 12.

// A pause holds a party before a call until the test lets it go on.
type pause struct {
	steered
	reached, resume chan struct{}
}

func pauseBefore(call, name string) pause {
	p := pause{reached: make(chan struct{}), resume: make(chan struct{})}
	p.steered = onFirst(call, name, func() {
		close(p.reached)
		<-p.resume
	})
	return p
}

// overtaking returns the scene for a party that does not let a paused one keep it waiting.
func (s *scene) overtaking() *scene {
	other := *s
	other.config.MaxWait = -1
	return &other
}

func TestLateRenameFindsNoClaim(t *testing.T) {
	for name, holdStaleLock := range map[string]func(*scene) (release func()){
		"after our release": func(s *scene) func() {
			hold := s.hold(realSystem{})
			s.age(lockName, time.Hour)
			return func() { s.Expect(s.release(hold)).To(Succeed()) }
		},
		"after a script's release": func(s *scene) func() {
			s.put(lockName, scriptRecord, time.Hour)
			return func() { s.Expect(os.Remove(s.config.Path)).To(Succeed()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			release := holdStaleLock(s)
			stealer := pauseBefore("rename", claimName)
			stolen := s.contend(stealer)
			<-stealer.reached
			release()
			third := s.hold(realSystem{})

			close(stealer.resume)
			s.Eventually(s.log).Should(ContainSubstring("CLAIM-ABORT (contested)"))
			s.Expect(stolen).NotTo(Receive())
			s.Expect(s.release(third)).To(Succeed())
			s.Expect(s.release(s.received(stolen))).To(Succeed())
		})
	}
}

func TestLateRenameSparesAScriptThatCreatedAfterOurRelease(t *testing.T) {
	s := newScene(t)
	first := s.hold(realSystem{})
	s.age(lockName, time.Hour)
	s.tryOnce(onFirst("rename", claimName, func() {
		s.Expect(s.release(first)).To(Succeed())
		s.put(lockName, scriptRecord, 0)
	}))
	s.Expect(s.read(lockName)).To(Equal(scriptRecord))
}

func TestBorrowedClaimWaitsForTheDisplacedHolder(t *testing.T) {
	s := newScene(t)
	s.put(lockName, scriptRecord, time.Hour)
	// A claimant has judged that lock stale. Before it claims, the lock changes hands; then a rival renames its claim.
	var displaced *Hold
	borrowed := make(chan struct{})
	claimant := s.contend(steered{before: func(call, name string) error {
		switch {
		case call == "create" && name == claimName:
			s.Expect(os.Remove(s.config.Path)).To(Succeed())
			displaced = s.overtaking().hold(realSystem{})
		case call == "remove" && name == claimName:
			s.Eventually(os.Rename).WithArguments(s.path(claimName), s.config.Path).Should(Succeed())
			close(borrowed)
		}
		return nil
	}})
	<-borrowed
	<-displaced.Lost()
	s.Expect(claimant).NotTo(Receive())
	s.Expect(s.release(displaced)).To(MatchError(ErrLost))
	s.Expect(s.release(s.received(claimant))).To(Succeed())
	s.Expect(s.log()).To(ContainSubstring("DISCOVERY-HOLD"))
}

func TestLateDeleteMakesTheStealerStartAgain(t *testing.T) {
	s := newScene(t)
	slow := pauseBefore("remove", lockName)
	first := s.hold(slow)
	s.age(lockName, time.Hour)
	released := make(chan error)
	go func() { released <- first.Release(context.Background()) }()
	<-slow.reached

	stolen := s.contend(realSystem{})
	s.Eventually(s.log).Should(ContainSubstring("STOLE-BY-CLAIM"))
	s.Expect(stolen).NotTo(Receive())
	close(slow.resume)
	s.Expect(<-released).To(Succeed())
	second := s.received(stolen)
	s.Expect(s.read(lockName)).To(HavePrefix(second.Token() + "\n"))
	s.Expect(s.release(second)).To(Succeed())
}

func TestOneOfManyStealersWins(t *testing.T) {
	s := newScene(t)
	// Without the queue file, nothing but the claim keeps them apart.
	s.Expect(os.Mkdir(s.config.queuePath(), 0o777)).To(Succeed())
	for range 50 {
		s.put(lockName, scriptRecord, time.Hour)
		results := make(chan *Hold)
		for range 6 {
			go func() {
				hold, _ := Acquire(t.Context(), s.overtaking().config)
				results <- hold
			}()
		}
		var winners []*Hold
		for range 6 {
			if hold := <-results; hold != nil {
				winners = append(winners, hold)
			}
		}
		s.Expect(winners).To(HaveLen(1))
		s.Expect(s.release(winners[0])).To(Succeed())
	}
}

func TestAStuckHolderCostsOnlyItsThiefTheWait(t *testing.T) {
	s := newScene(t)
	stuck := s.hold(realSystem{})
	s.age(lockName, time.Hour)
	thief := &hurried{}
	s.Expect(s.release(s.hold(thief))).To(Succeed())
	s.Expect(thief.skipped).To(BeNumerically("<=", turnLimit+time.Second))
	s.Expect(strings.Count(s.log(), "ACQUIRED")).To(Equal(2))

	next := &hurried{}
	s.Expect(s.release(s.hold(next))).To(Succeed())
	s.Expect(next.skipped).To(BeZero())
	s.Expect(s.release(stuck)).To(MatchError(ErrLost))
}
