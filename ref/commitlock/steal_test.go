package commitlock

import (
	"io/fs"
	"os"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestStealAbortsWhenSomethingChanges(t *testing.T) {
	const rivalRecord = "tok.rival\npid=8 host=other\n"
	for _, step := range []string{"create", "touch"} {
		for reason, content := range map[string]string{"fresh": rivalRecord, "wrong-type": "my notes\n"} {
			t.Run("lock is "+reason+" before the "+step, func(t *testing.T) {
				s := newScene(t)
				s.put(lockName, scriptRecord, time.Hour)
				s.tryOnce(onFirst(step, claimName, func() { s.put(lockName, content, 0) }))
				s.Expect(s.log()).To(ContainSubstring("CLAIM-ABORT (" + reason + ")"))
				s.Expect(s.read(lockName)).To(Equal(content))
				s.Expect(s.path(claimName)).NotTo(BeAnExistingFile())
			})
		}
		t.Run("lock is gone before the "+step, func(t *testing.T) {
			s := newScene(t)
			s.put(lockName, scriptRecord, time.Hour)
			hold := s.hold(onFirst(step, claimName, func() { s.Expect(os.Remove(s.config.Path)).To(Succeed()) }))
			s.Expect(s.log()).To(ContainSubstring("CLAIM-ABORT (gone)"))
			s.Expect(hold.Stolen()).To(BeNil())
		})
	}
	t.Run("the claim is a rival's", func(t *testing.T) {
		s := newScene(t)
		s.put(lockName, scriptRecord, time.Hour)
		s.tryOnce(onFirst("touch", claimName, func() { s.put(claimName, rivalRecord, time.Second) }))
		s.Expect(s.log()).To(ContainSubstring("CLAIM-ABORT (contested)"))
		s.Expect([]string{s.read(lockName), s.read(claimName)}).To(Equal([]string{scriptRecord, rivalRecord}))
	})
}

func TestStealReportsItsPredecessor(t *testing.T) {
	s := newScene(t)
	s.put(lockName, "tok.script \r\npid=7 host=other\r\n", time.Hour)
	stolen := s.hold(realSystem{}).Stolen()
	s.Expect([]string{stolen.Token, stolen.Owner}).To(Equal([]string{"tok.script", "pid=7 host=other"}))
	s.Expect(look(realSystem{}, s.config.Path).ModTime).To(BeTemporally("~", time.Now(), time.Minute))
}

// refusing fails renames, and deletes of the claim, for as long as the flag is set.
func refusing(flag *atomic.Bool) steered {
	return steered{before: func(call, name string) error {
		if flag.Load() && (call == "rename" || call == "remove") && name == claimName {
			return fs.ErrPermission
		}
		return nil
	}}
}

func TestLeakedClaimIsAdoptedByAWaiter(t *testing.T) {
	s := newScene(t)
	s.put(lockName, scriptRecord, time.Hour)
	var refuse atomic.Bool
	refuse.Store(true)
	waiter := s.contend(refusing(&refuse))
	s.Eventually(s.log).Should(ContainSubstring("LEAKED-CLAIM"))
	s.Eventually(s.log).Should(ContainSubstring("CLAIM-ABORT (rename-refused)"))
	leaked := parseRecord(s.read(claimName)).Token
	s.Eventually(os.Rename).WithArguments(s.path(claimName), s.config.Path).Should(Succeed())
	s.Expect(s.received(waiter).Token()).To(Equal(leaked))
}

func TestLeakedClaimOverOurOwnLockIsCleanedUp(t *testing.T) {
	s := newScene(t)
	s.put(lockName, scriptRecord, time.Hour)
	var refuse atomic.Bool
	refuse.Store(true)
	waiter := s.contend(refusing(&refuse))
	s.Eventually(s.log).Should(ContainSubstring("LEAKED-CLAIM"))
	s.Expect(os.Remove(s.config.Path)).To(Succeed())
	hold := s.received(waiter)
	s.Eventually(os.Rename).WithArguments(s.path(claimName), s.config.Path).Should(Succeed())
	s.Expect(s.release(hold)).To(MatchError(ErrLost))
	s.Expect(s.config.Path).NotTo(BeAnExistingFile())
}
