package dibs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gcl-lock/gcl/ref/internal/proc"
	"github.com/gcl-lock/gcl/ref/printable"
)

const (
	// maxRecord is the size beyond which a file is no record.
	maxRecord = 1 << 20
	// maxDescription counts UTF-16 code units.
	maxDescription = 80
	timeLayout     = "2006-01-02T15:04:05.000Z"
	unknownAgent   = "unknown"
	// hiddenPID stands for a holder that the claimer could not see. Tools that go by the pid alone find it alive.
	hiddenPID = 1
)

// Record is the content of a lock. A text field is empty where the file has no string for it.
type Record struct {
	Root string
	// PID is 0 if the file's number cannot be a pid.
	PID                                                             int
	Agent, Session, Owner, Description, Hostname, Nonce, AcquiredAt string

	process process
	// raw is the content of the file.
	raw []byte
	// unknown has the members that others have added, each after a comma.
	unknown []byte
}

// process is the value of the record's one extra key.
type process struct {
	proc.Identity
	// Hidden marks a claim from inside a sandbox, made for an agent outside.
	Hidden bool `json:"hidden,omitempty"`
}

// parseRecord returns nil for data that is no record. Unlike encoding/json, it matches keys in their letter case.
func parseRecord(data []byte) *Record {
	if len(data) > maxRecord {
		return nil
	}
	record := &Record{raw: data}
	var pid, identity jsontext.Value
	isObject := eachMember(data, func(key []byte, value jsontext.Value) {
		switch string(key) {
		case "pid":
			pid = value
		case "process":
			identity = value
		case "realpath":
			record.Root = textOf(value)
		case "agent":
			record.Agent = textOf(value)
		case "session":
			record.Session = textOf(value)
		case "owner":
			record.Owner = textOf(value)
		case "description":
			record.Description = textOf(value)
		case "hostname":
			record.Hostname = textOf(value)
		case "nonce":
			record.Nonce = textOf(value)
		case "acquiredAt":
			record.AcquiredAt = textOf(value)
		default:
			record.unknown, _ = jsontext.AppendQuote(append(record.unknown, ",\n  "...), key)
			record.unknown = append(append(record.unknown, ": "...), value...)
		}
	})
	if !isObject || pid.Kind() != '0' {
		return nil
	}
	record.PID = pidOf(pid)
	record.process = parseProcess(identity, record.PID)
	return record
}

// parseProcess ignores a value that is malformed or about another pid.
func parseProcess(data []byte, pid int) process {
	var found process
	eachMember(data, func(key []byte, value jsontext.Value) {
		switch string(key) {
		case "pid":
			found.PID = pidOf(value)
		case "boot":
			found.Boot = textOf(value)
		case "namespace":
			found.Namespace = textOf(value)
		case "hidden":
			found.Hidden = value.Kind() == 't'
		case "started":
			var err error
			if found.Started, err = strconv.ParseUint(textOf(value), 10, 64); err != nil {
				found.Started = 0
			}
		}
	})
	if pid == 0 || found.PID != pid {
		return process{Identity: proc.Identity{PID: pid}}
	}
	return found
}

// decoders are kept because making one costs a third of reading a record.
var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// eachMember visits the members of a JSON object in order, and tells whether data is one, and nothing more.
func eachMember(data []byte, visit func(key []byte, value jsontext.Value)) bool {
	decoder, _ := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	key := make([]byte, 0, len("description"))
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err != nil {
			return false
		}
		key, _ = jsontext.AppendUnquote(key[:0], name) // The only error is invalid UTF-8, which is replaced.
		value, err := decoder.ReadValue()
		if err != nil {
			return false
		}
		// The decoder's own value lasts only until its next call.
		end := int(decoder.InputOffset())
		visit(key, data[end-len(value):end])
	}
	_, err := decoder.ReadToken()
	return err == nil && len(bytes.Trim(data[decoder.InputOffset():], " \t\r\n")) == 0
}

// textOf returns "" for a value that is no string.
func textOf(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	var room [128]byte
	// The only error is invalid UTF-8, which is replaced.
	text, _ := jsontext.AppendUnquote(room[:0], value)
	return string(text)
}

func pidOf(number jsontext.Value) int {
	if value, _ := strconv.ParseFloat(string(number), 64); value >= 1 && value <= math.MaxInt32 && value == math.Trunc(value) {
		return int(value)
	}
	return 0
}

// newRecord returns a record for a holder. It is complete once it has been bound.
func newRecord(root string, who Holder, description string) Record {
	return Record{
		Root: root, Agent: cmp.Or(who.Agent, unknownAgent), Session: who.Session, Owner: who.Owner, Description: description,
		Nonce: fmt.Sprintf("%016x", rand.Uint64()), AcquiredAt: time.Now().UTC().Format(timeLayout),
	}
}

// boundTo returns the record with the given process as its holder, and encodes it. Pid 0 is a hidden process.
func (r Record) boundTo(hostname string, pid int) (*Record, error) {
	r.process = process{Identity: proc.Identify(pid)}
	if pid == 0 {
		r.process = process{Identity: proc.Identity{PID: hiddenPID}, Hidden: true}
	}
	r.Hostname, r.PID = hostname, r.process.PID
	var extra *process
	if r.process.Started != 0 || r.process.Hidden {
		extra = &r.process
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(struct {
		Root        string   `json:"realpath"`
		PID         int      `json:"pid"`
		Agent       string   `json:"agent"`
		Session     *string  `json:"session"`
		Owner       *string  `json:"owner"`
		Description string   `json:"description"`
		Hostname    string   `json:"hostname"`
		Nonce       string   `json:"nonce"`
		AcquiredAt  string   `json:"acquiredAt"`
		Process     *process `json:"process,omitempty"`
	}{r.Root, r.PID, r.Agent, orNull(r.Session), orNull(r.Owner), r.Description, r.Hostname, r.Nonce, r.AcquiredAt, extra})
	r.raw = slices.Concat(bytes.TrimSuffix(encoded.Bytes(), []byte("\n}\n")), r.unknown, []byte("\n}"))
	if len(r.raw) > maxRecord {
		return nil, fmt.Errorf("the agent, session and owner are too long: a record may have %d bytes", maxRecord)
	}
	return &r, err
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// MarshalJSON gives the record as it was found, with any keys that are unknown here.
func (r *Record) MarshalJSON() ([]byte, error) {
	return bytes.ToValidUTF8(r.raw, []byte("\uFFFD")), nil
}

// IsMalformed tells whether the record fails to say on which host, or since when, it is held.
func (r *Record) IsMalformed() bool { return r.Hostname == "" || r.acquired().IsZero() }

// IsHidden tells whether the record was made in a sandbox, for an agent whose process it could not name.
func (r *Record) IsHidden() bool { return r.process.Hidden }

// acquired is zero if the record's time cannot be read.
func (r *Record) acquired() time.Time {
	when, _ := time.Parse(time.RFC3339, r.AcquiredAt)
	return when
}

// String names the holder in one printable line, which starts "held by".
func (r *Record) String() string {
	line := fmt.Sprintf("held by %s (pid %d) on %s since %s", cmp.Or(r.Agent, unknownAgent), r.PID,
		cmp.Or(r.Hostname, "an unknown host"), cmp.Or(r.AcquiredAt, "an unknown time"))
	if r.IsMalformed() {
		line += " (malformed record)"
	}
	if r.Description != "" {
		line += "; work: " + r.Description
	}
	return printable.Line(line)
}

// NormaliseDescription returns a description as it is stored. One that comes out empty counts as missing.
func NormaliseDescription(text string) string {
	var kept strings.Builder
	units, afterGap := 0, false
	for _, r := range strings.TrimFunc(text, isSpace) {
		isGap := r < ' ' || strings.ContainsRune("\x7f-_/", r) || isSpace(r)
		if isGap && afterGap {
			continue
		}
		if afterGap = isGap; isGap {
			r = ' '
		}
		if units += utf16.RuneLen(r); units > maxDescription {
			break
		}
		kept.WriteRune(r)
	}
	return strings.Trim(kept.String(), " ")
}

// isSpace is the spec's white space, which has the byte order mark and lacks U+0085.
func isSpace(r rune) bool { return unicode.IsSpace(r) && r != '\u0085' || r == '\uFEFF' }
