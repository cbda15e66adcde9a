package commitlock

// This file has the queue file's locks that are not about order: beacons, the turn byte and the guest bytes.

func (q *queue) beacon() beacon {
	if !q.joined() {
		return beacon{}
	}
	if q.scope == "" {
		return beacon{ticket: q.ticket, scope: "unknown unknown"}
	}
	return beacon{ticket: q.ticket, scope: q.scope}
}

// sees tells whether a record's locked bytes are ones that we would see (BEACON-3).
func (q *queue) sees(b beacon) bool {
	return q != nil && b.ticket != 0 && q.scope != "" && b.scope == q.scope
}

func (q *queue) beaconHeld(b beacon) (held, known bool) {
	if !q.sees(b) {
		return false, false
	}
	_, held, err := q.control.Probe(ticketBytes+b.ticket, ticketBytes+b.ticket+1)
	return held, err == nil
}

// tryTurn takes the turn byte, and returns false only if somebody else has it (FENCE-3).
func (q *queue) tryTurn() bool {
	if q == nil {
		return true
	}
	q.turn = q.header()[turnField]
	locked, err := q.control.TryLock(turnBytes+q.turn, true)
	return locked || err != nil
}

// advanceTurn abandons the turn byte to an owner that is stopped or stuck.
func (q *queue) advanceTurn() { writeFields(q.control, turnField, q.turn+1) }

func (q *queue) dropTurn() {
	if q != nil {
		_ = q.control.Unlock(turnBytes + q.turn) // Closing frees it at the latest.
	}
}

// unfinishedRunner returns the token of the last hold that had the turn, if it has not released and is not all dead.
func (q *queue) unfinishedRunner() string {
	if q == nil {
		return ""
	}
	if ticket, token := readRunner(q.control); ticket != 0 && ticket != q.ticket {
		if _, held := q.anyHeld(ticket, ticket+1); held {
			return token
		}
	}
	return ""
}

func (q *queue) setRunner(token string) {
	if q.joined() {
		writeRunner(q.control, q.ticket, token)
	}
}

// visit shares the host's guest byte, and returns false only if the host is already releasing (REENTRY-5).
func (q *queue) visit(host beacon) bool {
	if !q.sees(host) {
		return true
	}
	locked, err := q.control.TryLock(guestBytes+host.ticket, false)
	return locked || err != nil
}

func (q *queue) endVisit(host beacon) {
	if q.sees(host) {
		_ = q.control.Unlock(guestBytes + host.ticket) // Closing frees it at the latest.
	}
}

// shutOutGuests takes our own guest byte, and returns false only while a guest has it.
func (q *queue) shutOutGuests() bool {
	if !q.joined() {
		return true
	}
	locked, err := q.control.TryLock(guestBytes+q.ticket, true)
	return locked || err != nil
}
