package commitlock

import (
	"strings"
	"testing"
	"unicode"
)

// Every file that these parse may have been written by anything. `make fuzz` goes beyond the seeds.

func isPrintable(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

// FuzzRecord covers the lock and the claim.
func FuzzRecord(f *testing.F) {
	f.Add(scriptRecord + "since=1\nbeacon=1 1:2 boot\nlease=72057594037927935\nreason=\x1b[2J\n")
	f.Fuzz(func(t *testing.T, content string) {
		record := parseRecord(content)
		if !isPrintable(record.Owner+record.Reason) || record.Lease < 0 || record.Lease > forever ||
			record.beacon.ticket < 0 || record.beacon.ticket >= countLimit || !strings.HasPrefix(content, record.Token) {
			t.Errorf("read as %+v", record)
		}
	})
}

func FuzzQueueFile(f *testing.F) {
	f.Add(string(appendFields([]byte(queueMagic), []int64{1, 2, 3, 4, 5, 6, 7, countLimit, 9})) + "tok.1  \n")
	f.Fuzz(func(t *testing.T, content string) {
		h, blank, err := readHeader(strings.NewReader(content))
		if ours := content == "" || strings.HasPrefix(content, queueMagic); ours != (err == nil) || blank != (content == "") {
			t.Errorf("blank is %v, and the error %v", blank, err)
		}
		ticket, _ := readRunner(strings.NewReader(content))
		for _, value := range append(h[:], ticket) {
			if value < 0 || value >= countLimit {
				t.Errorf("%d would be a byte outside its range", value)
			}
		}
	})
}

func FuzzLog(f *testing.F) {
	const stamp = "2027-01-01 09:30:00 [pid=7] "
	f.Add(stamp + "WAITING for lock (pid=7 host=a) ticket=3 reason=\"\\x1b\"\r\n" +
		stamp + "STOLE-BY-CLAIM x tok=tok.1\n" + stamp + "ACQUIRED (pid=7 host=a tok=tok.1) waited=5ms\n" +
		stamp + "WARNING: lock LOST\n" + stamp + "RELEASED (tok=tok.1) held=-1s\n" + stamp + "TIMEOUT after 9s\n")
	f.Fuzz(func(t *testing.T, log string) {
		visits := parseHistory(log)
		if len(visits) > strings.Count(log, "\n")+1 {
			t.Errorf("%d visits are more than the lines", len(visits))
		}
		for _, visit := range visits {
			if !isPrintable(visit.Host+visit.Reason) || visit.Waited < 0 || visit.Held < 0 || visit.Outcome == "" {
				t.Errorf("read as %+v", visit)
			}
		}
	})
}
