package commitlock

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestRecordsSurviveWritingAndReading(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("ab =\n\r\t\x00\x1bé\u202e")
	for range 500 {
		reason := make([]rune, random.IntN(30))
		for i := range reason {
			reason[i] = alphabet[random.IntN(len(alphabet))]
		}
		config, err := Config{Path: "lock", Reason: string(reason)}.resolved()
		g.Expect(err).NotTo(HaveOccurred())
		record := Record{
			Token: "tok.1", Owner: "pid=1 host=a", Reason: config.Reason, Fence: random.IntN(2) == 0,
			Since: time.UnixMilli(1 + random.Int64N(1e13-1)), Lease: time.Duration(random.IntN(3)) * time.Minute,
			beacon: beacon{ticket: 1 + random.Int64N(countLimit-1), scope: "1:2 boot"},
		}
		text := record.format()
		g.Expect(parseRecord(text)).To(Equal(record))
		g.Expect(parseRecord(strings.ReplaceAll(text, "\n", "\r\n"))).To(Equal(record))
		g.Expect(text[record.sinceOffset():]).To(HavePrefix(record.sinceLine()))
	}
}

func TestMalformedExtrasAreIgnored(t *testing.T) {
	for _, extras := range []string{
		"lease=60", "lease=-1\n", "lease=+1\n", "lease=1s\n", "lease=\n", "Lease=1\n", "since=99999999999999999999\n",
		"beacon=x 1:2 boot\n", "fence=yes\n", "future=1\n", "\n\n",
	} {
		NewWithT(t).Expect(parseRecord(scriptRecord+extras)).To(Equal(parseRecord(scriptRecord)), "%q", extras)
	}
}

func TestQueueHeader(t *testing.T) {
	g := NewWithT(t)
	g.Expect(parseHeader("")).To(BeZero())
	g.Expect(parseHeader(queueMagic + "0000000000000000007\n" + "not a number at all\n" + "9999999999999999999\n" +
		"0000000000000000003\n" + "00000")).To(Equal(header{nextField: 7, scannedField: 3}))
	for _, foreign := range []string{"gcl-queue 2\n", "my notes\n", "\n"} {
		g.Expect(parseHeader(foreign)).Error().To(MatchError(errForeignQueue))
	}
}

func TestParseDuration(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, "010": 10 * time.Second, ".5": 500 * time.Millisecond, "2.": 2 * time.Second,
		"10M\r\n": 10 * time.Minute, "1h30m": 90 * time.Minute, strings.Repeat("9", 400): forever,
	} {
		g.Expect(ParseDuration(text)).To(Equal(want), "%q", text)
	}
	for _, text := range []string{"", ".", "1.2.3", "-1", "-1s", "1e3", "0x10", "inf", "1_000", "1,5", "soon"} {
		g.Expect(ParseDuration(text)).Error().To(HaveOccurred(), "%q", text)
	}
}

func TestLogIsToldFromOtherFiles(t *testing.T) {
	g := NewWithT(t)
	const line = "2027-01-01 09:30:00 [pid=4242] ACQUIRED (pid=4242 host=a tok=tok.1)"
	for _, log := range []string{"", "\n", line + "\n", line + "\r\n", "\xef\xbb\xbf" + line, "\r\n\r\n" + line} {
		g.Expect(startsLikeLog([]byte(log))).To(BeTrue(), "%q", log)
	}
	for _, other := range []string{"my notes\n" + line, "2027-01-01 09:30:00 dear diary\n", "\x00\x00\x00"} {
		g.Expect(startsLikeLog([]byte(other))).To(BeFalse(), "%q", other)
	}
}
