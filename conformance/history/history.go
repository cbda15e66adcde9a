// Package history checks what a set of processes did with one lock against a model of the lock.
package history

import "time"

// Exit codes of `run` that the model knows.
const (
	exitNormal = 0
	ExitLost   = 98
)

// Hold is one `run` of a command that means to exit 0, as seen from outside. All times are on one clock, and zero
// means never.
//
// An observer learns of things late, the more so on a loaded machine. So each time is taken on the side where delay can
// only widen what the model allows: the lock was acquired between Started and Entered, the command was certainly
// running from Entered to Left, and the lock was released between Left and Exited.
type Hold struct {
	// Name tells the hold from all others.
	Name string `json:"name"`
	// Lane names the worker that started it. A worker has one process at a time.
	Lane string `json:"lane"`
	// Beacon and Fence say whether the implementation claims those extensions.
	Beacon bool `json:"beacon,omitempty"`
	Fence  bool `json:"fence,omitempty"`

	Started time.Duration `json:"started_ns"`
	Entered time.Duration `json:"entered_ns,omitempty"`
	Left    time.Duration `json:"left_ns,omitempty"`
	Exited  time.Duration `json:"exited_ns,omitempty"`
	// Expired is just before the observer made the lock stale, and Killed just before it killed all the hold's processes.
	Expired time.Duration `json:"expired_ns,omitempty"`
	Killed  time.Duration `json:"killed_ns,omitempty"`

	// Stopped says that the command ended without being told to.
	Stopped bool `json:"stopped,omitempty"`
	Exit    int  `json:"exit"`
}

// History is the holds of a lock that was free at first.
type History []*Hold
