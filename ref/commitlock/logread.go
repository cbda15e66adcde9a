package commitlock

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// A logLine is one line of the log, taken apart.
type logLine struct {
	stamp string
	pid   int
	event string
}

func parseLogLine(line string) (logLine, bool) {
	const stampShape = "0000-00-00 00:00:00"
	stamp, rest, _ := strings.Cut(line, " [pid=")
	number, event, found := strings.Cut(rest, "] ")
	pid, err := strconv.Atoi(number)
	valid := found && err == nil && len(stamp) == len(stampShape) && stamp[4] == '-' && stamp[13] == ':'
	return logLine{stamp: stamp, pid: pid, event: trimLine(event)}, valid
}

func (l logLine) time() (time.Time, error) {
	return time.ParseInLocation(time.DateTime, l.stamp, time.Local)
}

// ticket returns the ticket in a WAITING line, or 0 if it is a polling peer's (QUEUE-5).
func (l logLine) ticket() int64 {
	_, rest, _ := strings.Cut(l.event, ")")
	number, found := strings.CutPrefix(")"+rest, ticketKey)
	if !found {
		return 0
	}
	number, _, _ = strings.Cut(number, " ")
	return parseCount(number)
}

// A poller is a peer that is waiting outside the queue.
type poller struct {
	pid int
	// line is its WAITING line, and offset is where that starts.
	line   string
	offset int64
}

// read returns the log from an offset, or from its start if it has been emptied since, and where that is. Of a log
// that has somehow grown far past its limit, it returns only the end.
func (l *eventLog) read(from int64) (text string, start int64) {
	if !l.refresh() {
		return "", 0
	}
	size := l.info.Size()
	if from > size {
		from = 0
	}
	from = max(from, size-2*logLimit)
	content, _ := osfile.ReadAt(l.file, from, size-from)
	return string(content), from
}

// readLog returns the whole log, without creating it or warning of what is in its place.
func readLog(config Config) (text string) {
	l := eventLog{config: Config{Log: config.Log}}
	if l.file, l.info = l.open(os.O_RDONLY); l.file != nil {
		defer l.close()
		text, _ = l.read(0)
	}
	return text
}

// pollers returns the polling peers that arrived after an offset, in order, and the end of the last whole line.
func (l *eventLog) pollers(from int64) (pollers []poller, end int64) {
	text, end := l.read(from)
	waiting := map[int]poller{}
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		switch parsed, valid := parseLogLine(line); {
		case !valid:
		case strings.HasPrefix(parsed.event, waitingEvent) && parsed.ticket() == 0:
			waiting[parsed.pid] = poller{pid: parsed.pid, line: line, offset: end}
		case strings.HasPrefix(parsed.event, "ACQUIRED"), strings.HasPrefix(parsed.event, "TIMEOUT"):
			delete(waiting, parsed.pid)
		}
		end += int64(len(line))
	}
	return slices.SortedFunc(maps.Values(waiting), func(a, b poller) int { return cmp.Compare(a.offset, b.offset) }), end
}
