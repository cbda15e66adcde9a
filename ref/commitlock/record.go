package commitlock

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/printable"
)

const (
	tokenPrefix = "tok."
	// recordLimit is how much of a file is read (REC-11).
	recordLimit = 4096
)

// Record is what a lock or claim says about its owner. A core implementation gives only Token and Owner.
type Record struct {
	Token string
	// Owner is the record's second line, usually "pid=<n> host=<name>". It and Reason are safe to print.
	Owner  string
	Reason string
	// Since is when the hold began, and Lease its declared length. Each is zero if the record does not say.
	Since time.Time
	Lease time.Duration
	// Fence is true if the hold's processes are stopped when it is stolen. A core holder's are not.
	Fence bool
	// ModTime is the mtime of the file that the record was read from.
	ModTime time.Time

	beacon beacon
}

// A beacon names the byte that a holder and its command keep locked. The zero value is no beacon.
type beacon struct {
	ticket int64
	// scope is the identities of the queue file and of the kernel in which the byte is locked.
	scope string
}

// parseRecord reads the start of a file whose first line begins with tokenPrefix.
func parseRecord(content string) Record {
	token, rest, _ := strings.Cut(content, "\n")
	owner, extras, _ := strings.Cut(rest, "\n")
	record := Record{Token: trimLine(token), Owner: printable.Line(trimLine(owner))}
	for line := range strings.Lines(extras) {
		key, value, _ := strings.Cut(trimLine(line), "=")
		if strings.HasSuffix(line, "\n") {
			record.setExtra(key, value)
		}
	}
	return record
}

func trimLine(line string) string { return strings.TrimRight(line, " \t\r\n") }

func (r *Record) setExtra(key, value string) {
	switch key {
	case "since":
		if milliseconds := parseCount(value); milliseconds > 0 {
			r.Since = time.UnixMilli(milliseconds)
		}
	case "lease":
		if milliseconds := parseCount(value); milliseconds > 0 {
			r.Lease = time.Duration(min(milliseconds, forever.Milliseconds())) * time.Millisecond
		}
	case "beacon":
		if ticket, scope, _ := strings.Cut(value, " "); parseCount(ticket) > 0 {
			r.beacon = beacon{ticket: parseCount(ticket), scope: scope}
		}
	case "fence":
		r.Fence = value == "1"
	case "reason":
		r.Reason = printable.Line(value)
	}
}

// parseCount reads a decimal number below 2^56, and gives 0 for anything else.
func parseCount(text string) int64 {
	count, err := strconv.ParseUint(text, 10, 56)
	if err != nil {
		return 0
	}
	return int64(count)
}

// format returns the record as it is written. The since line is third, so that sinceOffset can find it.
func (r Record) format() string {
	text := r.Token + "\n" + r.Owner + "\n" + r.sinceLine()
	if r.beacon.ticket != 0 {
		text += "beacon=" + strconv.FormatInt(r.beacon.ticket, 10) + " " + r.beacon.scope + "\n"
	}
	if r.Lease > 0 {
		text += r.leaseLine()
	}
	if r.Fence {
		text += "fence=1\n"
	}
	if r.Reason != "" {
		text += "reason=" + r.Reason + "\n"
	}
	return text
}

func (r Record) sinceOffset() int64 { return int64(len(r.Token) + len(r.Owner) + 2) }

// sinceLine has a fixed width, so that it can be rewritten in place.
func (r Record) sinceLine() string { return fmt.Sprintf("since=%013d\n", r.Since.UnixMilli()) }

func (r Record) leaseLine() string {
	return fmt.Sprintf("lease=%d\n", max(r.Lease.Milliseconds(), 1))
}
