package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// Check searches for an order of the history's steps that the model allows, and returns nil if it finds one. A search
// that runs out of time has proved nothing, and is a violation too.
func (h History) Check(limit time.Duration) *Violation {
	steps := h.steps()
	operations := make([]porcupine.Operation, len(steps))
	for i, s := range steps {
		operations[i] = porcupine.Operation{Input: s, Call: int64(s.from), Return: int64(s.to)}
	}
	const expected = "some order of the acquires and releases fits the model of the lock"
	switch porcupine.CheckOperationsTimeout(model, operations, limit) {
	case porcupine.Ok:
		return nil
	case porcupine.Unknown:
		return &Violation{Expected: expected, Actual: "the search for one ran out of time after " + limit.String() + "; lower the load"}
	}
	return cmp.Or(blame(steps), &Violation{Expected: expected, Actual: "no order does"})
}

// blame replays steps in their most charitable order, and returns the first that the model refuses. The search can say
// only that every order fails, and the longest one that it tried often ends at an innocent step.
func blame(steps []step) *Violation {
	instant := func(s step) time.Duration {
		switch {
		case s.action != release:
			return s.to
		case s.hold.Exit == ExitLost && s.hold.Expired != 0:
			return math.MaxInt64 // after whoever robbed it
		}
		return s.from
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(instant(a), instant(b)) })
	var state lock
	for _, s := range steps {
		next, refused := state.apply(s)
		if refused != nil {
			return refused.explain(state, s)
		}
		state = next
	}
	return nil
}
