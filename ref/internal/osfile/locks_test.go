package osfile

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// far is where the queue's tickets begin.
const far = 1 << 60

func openSide(g *WithT, t *testing.T, path string) *os.File {
	file, _, err := Open(path, os.O_RDWR|os.O_CREATE)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { file.Close() })
	return file
}

func TestProbeFindsExactlyTheExclusiveLocks(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "side")
	holder, prober := openSide(g, t, path), openSide(g, t, path)
	offsets := rapid.OneOf(rapid.Int64Range(0, 40), rapid.Int64Range(0, 1<<56))
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		from := offsets.Draw(t, "from")
		to := from + 1 + offsets.Draw(t, "length")
		var wanted []int64
		for offset, exclusive := range rapid.MapOfN(offsets, rapid.Bool(), 0, 5).Draw(t, "locks") {
			g.Expect(TryLock(holder, far+offset, exclusive)).To(BeTrue())
			defer func() { g.Expect(Unlock(holder, far+offset)).To(Succeed()) }()
			if exclusive && from <= offset && offset < to {
				wanted = append(wanted, far+offset)
			}
		}
		offset, found, err := Probe(prober, far+from, far+to)
		g.Expect(err).NotTo(HaveOccurred())
		if g.Expect(found).To(Equal(len(wanted) > 0)); found {
			g.Expect(wanted).To(ContainElement(offset))
		}
	})
}

func TestAwaitLeavesTheFileUsable(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "side")
	holder, waiter := openSide(g, t, path), openSide(g, t, path)
	g.Expect(TryLock(holder, far, true)).To(BeTrue())
	freed := make(chan error, 1)
	go func() { freed <- Await(waiter, far) }()
	g.Consistently(freed).ShouldNot(Receive())
	g.Expect(TryLock(waiter, far, true)).To(BeFalse())
	g.Expect(waiter.WriteAt([]byte("text"), 0)).To(Equal(len("text")))
	g.Expect(Unlock(holder, far)).To(Succeed())
	g.Expect(<-freed).To(Succeed())
	g.Expect(TryLock(holder, far, true)).To(BeTrue())
}

func TestSerialiseGivesBackALateGrant(t *testing.T) {
	// The path is longer than Windows' old limit.
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), strings.Repeat("d", 150), strings.Repeat("e", 150))
	g.Expect(os.MkdirAll(dir, 0o777)).To(Succeed())
	path := filepath.Join(dir, "side")
	unlock, err := Serialise(t.Context(), path)
	g.Expect(err).NotTo(HaveOccurred())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(Serialise(cancelled, path)).Error().To(MatchError(context.Canceled))
	unlock()
	unlock, err = Serialise(t.Context(), path)
	g.Expect(err).NotTo(HaveOccurred())
	unlock()
	// Under Wine the file stays until the abandoned wait has closed it.
	g.Eventually(os.RemoveAll, 30*time.Second).WithArguments(dir).Should(Succeed())
}
