package commitlock

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const queueMagic = "gcl-queue 1\n"

// A field is one of the numbers in the queue file, in the order in which they follow queueMagic.
type field int

const (
	nextField field = iota
	servedField
	turnField
	scannedField
	scannedAtField
	dueField
	missesField
	pausedUntilField
	runnerField
	fieldCount
)

const (
	fieldWidth = 20
	// The runner's token follows the fields.
	headerSize       = len(queueMagic) + int(fieldCount)*fieldWidth
	runnerTokenWidth = 128
)

// Where the locked bytes of each kind begin.
const (
	ticketBytes = 1 << 60
	guestBytes  = 2 << 60
	turnBytes   = 3 << 60
	// countLimit is above every number that parseCount returns.
	countLimit = 1 << 56
)

// A header is the queue file's content.
type header [fieldCount]int64

var errForeignQueue = errors.New("its content is not that of a queue file")

// parseHeader reads a queue file's first bytes. An empty file gives all zeros.
func parseHeader(content string) (header, error) {
	var h header
	fields, found := strings.CutPrefix(content, queueMagic)
	if !found && content != "" {
		return h, errForeignQueue
	}
	for f := range min(len(fields)/fieldWidth, len(h)) {
		h[f] = parseCount(strings.TrimSuffix(fields[f*fieldWidth:][:fieldWidth], "\n"))
	}
	return h, nil
}

// readHeader also tells whether the file is empty, and so still needs its first line.
func readHeader(shared io.ReaderAt) (h header, blank bool, err error) {
	var content [headerSize]byte
	n, err := shared.ReadAt(content[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return h, false, err
	}
	h, err = parseHeader(string(content[:n]))
	return h, n == 0, err
}

// writeFields writes values to consecutive fields. They are only hints, so a failure changes nothing that matters.
func writeFields(shared io.WriterAt, first field, values ...int64) {
	_, _ = shared.WriteAt(appendFields(nil, values), first.offset())
}

func (f field) offset() int64 { return int64(len(queueMagic) + int(f)*fieldWidth) }

// writeRunner writes the runner's ticket and token with one call, so that they cannot be of two holds.
func writeRunner(shared io.WriterAt, ticket int64, token string) {
	text := fmt.Appendf(appendFields(nil, []int64{ticket}), "%-*s\n", runnerTokenWidth-1, token)
	_, _ = shared.WriteAt(text, runnerField.offset())
}

// readRunner returns a ticket of 0 if there has been no runner.
func readRunner(shared io.ReaderAt) (ticket int64, token string) {
	var content [fieldWidth + runnerTokenWidth]byte
	n, _ := shared.ReadAt(content[:], runnerField.offset())
	number, token, _ := strings.Cut(string(content[:n]), "\n")
	return parseCount(number), trimLine(token)
}

// writeBlankHeader gives an empty file its content. A rival that does so a moment later sets the fields back to zero,
// which new tickets survive because they are also checked against those that are held.
func writeBlankHeader(shared io.WriterAt) error {
	_, err := shared.WriteAt(appendFields([]byte(queueMagic), make([]int64, fieldCount)), 0)
	return err
}

func appendFields(text []byte, values []int64) []byte {
	for _, value := range values {
		text = fmt.Appendf(text, "%019d\n", value)
	}
	return text
}

// moment reads a field that holds a time. Zero becomes a time long past.
func (h header) moment(f field) time.Time { return time.UnixMilli(h[f]) }
