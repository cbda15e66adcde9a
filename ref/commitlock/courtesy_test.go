//go:build unix

package commitlock

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// noSuchPID is above the highest pid of Linux and of macOS.
const noSuchPID = 1 << 23

func (s *scene) logAs(pid int, event string) {
	s.t.Helper()
	log, err := os.OpenFile(s.config.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	s.Expect(err).NotTo(HaveOccurred())
	defer log.Close()
	s.Expect(fmt.Fprintf(log, "2027-01-01 00:00:00 [pid=%d] %s (pid=%[1]d host=other)\n", pid, event)).Error().NotTo(HaveOccurred())
}

// busyFor takes the lock once a second of the clock's time, and returns how long each wait was that was not zero.
func (s *scene) busyFor(clock *hurried, seconds int) (pauses []time.Duration) {
	for range seconds {
		s.age("log", -clock.skipped)
		before := clock.skipped
		s.Expect(s.release(s.hold(clock))).To(Succeed())
		if clock.skipped > before {
			pauses = append(pauses, clock.skipped-before)
		}
		clock.skipped += time.Second
	}
	return pauses
}

// atMost matches a pause that was to last this long. The real time that passes meanwhile shortens it.
func atMost(limit time.Duration) OmegaMatcher {
	return And(BeNumerically("<=", limit+courtesyLook), BeNumerically(">", limit/2))
}

func TestCourtesy(t *testing.T) {
	begin := func(t *testing.T) (*scene, *hurried) {
		s, clock := newScene(t), &hurried{}
		s.Expect(s.release(s.hold(clock))).To(Succeed())
		return s, clock
	}
	t.Run("makes no pause for a peer that has been served", func(t *testing.T) {
		s, clock := begin(t)
		s.logAs(1, waitingEvent)
		s.Expect(s.busyFor(clock, 1)).To(BeEmpty())
		s.logAs(1, "ACQUIRED")
		s.Expect(s.busyFor(clock, 10)).To(BeEmpty())
	})
	t.Run("ends the pause when the peer has had the lock", func(t *testing.T) {
		s, clock := begin(t)
		s.logAs(1, waitingEvent)
		clock.onSleep = func() { s.logAs(1, "ACQUIRED") }
		s.Expect(s.busyFor(clock, 20)).To(Equal([]time.Duration{courtesyLook}))
	})
	t.Run("makes one pause for a peer that seems dead", func(t *testing.T) {
		s, clock := begin(t)
		s.logAs(noSuchPID, waitingEvent)
		s.Expect(s.busyFor(clock, 30)).To(HaveExactElements(atMost(2500 * time.Millisecond)))
	})
	t.Run("makes three ever longer pauses for a live peer that does not come", func(t *testing.T) {
		s, clock := begin(t)
		s.logAs(os.Getppid(), waitingEvent)
		s.Expect(s.busyFor(clock, 40)).To(HaveExactElements(
			atMost(2500*time.Millisecond), atMost(5*time.Second), atMost(10*time.Second)))
	})
	t.Run("makes no pause once the lock has been idle for a poll", func(t *testing.T) {
		s, clock := begin(t)
		s.logAs(os.Getppid(), waitingEvent)
		clock.skipped = time.Minute
		s.hold(clock)
		s.Expect(clock.skipped).To(Equal(time.Minute))
	})
	t.Run("remembers a peer when the log is emptied", func(t *testing.T) {
		s, clock := begin(t)
		s.logAs(os.Getppid(), waitingEvent)
		s.logAs(1, "RELEASED"+strings.Repeat(" ", logLimit))
		s.Expect(s.busyFor(clock, 7)).To(HaveLen(1))
		s.Expect(len(s.log())).To(BeNumerically("<", logLimit/2))
	})
}
