package guard

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/gcl-lock/gcl/ref/internal/proc"
)

const (
	// recordLimit is the size above which a record is unreadable.
	recordLimit = 64 << 10
	// textLimit keeps other people's text from flooding a message, and ours from outgrowing a record.
	textLimit = 200
	// lastSecond is the latest timestamp that every JSON reader holds exactly.
	lastSecond = 1<<53 - 1
)

// A record says who holds. Only its first three keys mean anything to flock-guard.
type record struct {
	Token     string `json:"agentId"`
	Timestamp int64  `json:"timestamp"`
	Command   string `json:"command"`
	// Gate names the gate that the writer had.
	Gate string `json:"gate,omitempty"`
	// Own is absent from other implementations' records.
	Own details `json:"gcl,omitzero"`
}

type details struct {
	Process process `json:"process"`
	Host    string  `json:"host"`
	Dir     string  `json:"dir"`
	// Since is in Unix microseconds.
	Since int64 `json:"since"`
	// The rest is set in a hold for a tool call.
	Agent    process `json:"agent,omitzero"`
	Session  string  `json:"session,omitempty"`
	Subagent string  `json:"subagent,omitempty"`
	From     string  `json:"from,omitempty"`
	Ticket   string  `json:"ticket,omitempty"`
}

// A process is told from a later one with the same pid.
type process struct {
	PID     int    `json:"pid"`
	Started uint64 `json:"started"`
}

func processOf(p proc.Process) process { return process{PID: p.PID, Started: p.Started} }

func findProcess(pid int) process {
	found, _ := proc.Lookup(pid)
	return processOf(found)
}

func (p process) lives() bool {
	return p.PID > 0 && proc.Process{PID: p.PID, Started: p.Started}.Lives()
}

func newToken() string {
	return "gcl-" + strconv.Itoa(os.Getpid()) + "-" + strconv.FormatUint(rand.Uint64(), 36)
}

func (r record) encode() []byte {
	data, _ := json.Marshal(r)
	return data
}

// parseRecord reads what it can. dated is false unless the data is an object with a numeric timestamp.
func parseRecord(data []byte) (r record, dated bool) {
	// A struct would match keys in any letter case.
	var keys map[string]json.RawMessage
	if len(data) > recordLimit || json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &keys) != nil {
		return record{}, false
	}
	// A value of the wrong type is as good as none.
	_ = json.Unmarshal(keys["agentId"], &r.Token)
	_ = json.Unmarshal(keys["command"], &r.Command)
	_ = json.Unmarshal(keys["gate"], &r.Gate)
	_ = json.Unmarshal(keys["gcl"], &r.Own)
	seconds, err := strconv.ParseFloat(string(keys["timestamp"]), 64)
	if err != nil {
		return r, false
	}
	r.Timestamp = int64(math.Floor(min(max(seconds, 0), lastSecond)))
	return r, true
}
