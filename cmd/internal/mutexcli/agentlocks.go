package mutexcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gcl-lock/gcl/ref/mutex"
	"github.com/gcl-lock/gcl/ref/mutex/agent"
	"github.com/gcl-lock/gcl/ref/printable"
	"github.com/gcl-lock/gcl/ref/signals"
)

// agentJSON is the result of the agent's lock, renew and unlock.
type agentJSON struct {
	verdict
	Owner    string           `json:"owner"`
	Status   mutex.LockStatus `json:"status,omitempty"`
	Outcome  mutex.Outcome    `json:"outcome,omitempty"`
	Extended *bool            `json:"extended,omitempty"`
	Expires  *mutex.Timestamp `json:"expires,omitempty"`
	Lock     *mutex.Record    `json:"lock,omitempty"`
	Holder   *mutex.Record    `json:"holder,omitempty"`
	State    *agent.Note      `json:"state,omitempty"`
}

func (a *agentCall) lock(ctx context.Context) error {
	ctx = signals.Catch(ctx)
	a.owner = cmp.Or(a.owner, a.me.Owner())
	store, err := a.openStore()
	if err != nil {
		return err
	}
	defer store.Close()
	// The default may have changed by the time the lock is renewed or released.
	if name, _ := a.profileInUse(); name != "" {
		a.profile = name
	}
	request := mutex.LockRequest{ID: a.operand, Reason: a.reason, Owner: a.owner, Expiration: a.expiration, TryOnly: a.try}
	// Through the original's server nothing wakes a waiter.
	a.pollInterval = 1
	hold, err := mutex.Acquire(ctx, store, request, a.wait())
	if refused, ok := errors.AsType[*mutex.RefusedError](err); ok {
		line := fmt.Sprintf("Could not acquire '%s', so the resource is not guarded: %s", a.operand, refused.Status)
		if refused.Record != nil && mutex.Text(refused.Record.Owner) == a.owner {
			line = fmt.Sprintf("Could not acquire '%s': it is already held under this name. To keep it longer, renew it.", a.operand)
		}
		return a.say(exitUnavailable, agentJSON{verdict: a.verdict(false), Owner: a.owner, Status: refused.Status, Holder: refused.Record},
			append([]string{line}, details(refused.Record, "  ")...)...)
	} else if err != nil {
		return err
	}
	return a.remember(context.WithoutCancel(ctx), "Acquired", agentJSON{Lock: &hold.Record})
}

// remember notes and announces a lease that has begun or grown.
func (a *agentCall) remember(ctx context.Context, done string, result agentJSON) error {
	note := agent.NewNote(a.me, result.Lock, a.profile, time.Now())
	if err := a.cache.Remember(ctx, a.me, note); err != nil {
		a.log.warnf("There will be no reminder before the lease ends: %v", err)
	}
	result.verdict, result.Owner, result.Expires, result.State = a.verdict(true), a.owner, result.Lock.ExpiresAt, &note
	return a.say(0, result, append(announce(done, a.operand, result.Lock), "  release: "+agent.Command("unlock", note))...)
}

// recall settles the owner and profile for changing a lock, and returns the fence if this session took it. Without a
// note the session gives its own name, which reaches its own locks and unowned ones, and nobody else's.
func (a *agentCall) recall() (fence mutex.Timestamp) {
	note, found := a.cache.Find(a.me, a.operand, a.profile)
	if found {
		a.profile = string(note.Profile)
	}
	if found && a.owner == "" && (note.Session != "" || string(note.Owner) == a.me.Owner()) {
		a.owner, fence = string(note.Owner), mutex.Timestamp(note.CreatedAt)
	}
	a.owner = cmp.Or(a.owner, a.me.Owner())
	return fence
}

func (a *agentCall) renew(ctx context.Context) error {
	fence := a.recall()
	store, err := a.openStore()
	if err != nil {
		return err
	}
	defer store.Close()
	result, err := store.Renew(ctx, mutex.RenewRequest{ID: a.operand, Owner: a.owner, Expiration: a.expiration, Fence: fence})
	if err != nil {
		return err
	}
	report := agentJSON{Outcome: result.Outcome, Lock: result.Record}
	if result.Outcome != mutex.Renewed {
		return a.refused(ctx, fence, report, result.Record)
	}
	done := "Kept"
	if report.Extended = &result.Extended; result.Extended {
		done = "Renewed"
	}
	return a.remember(ctx, done, report)
}

func (a *agentCall) unlock(ctx context.Context) error {
	fence := a.recall()
	store, err := a.openStore()
	if err != nil {
		return err
	}
	defer store.Close()
	a.pollInterval = 1
	result, err := mutex.Release(ctx, store, mutex.UnlockRequest{ID: a.operand, Owner: a.owner, Fence: fence}, a.wait())
	if err != nil {
		return err
	}
	if !result.Released() {
		return a.refused(ctx, fence, agentJSON{Outcome: result.Outcome, Holder: result.Record}, result.Record)
	}
	_, err = a.cache.Forget(ctx, func(note agent.Note) bool {
		return note.ID == a.operand && string(note.Profile) == a.profile && a.me.Took(note)
	})
	line := fmt.Sprintf("'%s' was not held; nothing to unlock.", a.operand)
	if result.Record != nil {
		// If the lock was another session's, that one has to hear of it.
		err = errors.Join(err, a.cache.End(ctx, a.operand, result.Record.CreatedAt, time.Now()))
	}
	if result.Outcome == mutex.Unlocked {
		line = fmt.Sprintf("Unlocked '%s'.", a.operand)
	}
	if err != nil {
		a.log.warnf("The reminder stays: %v", err)
	}
	return a.say(0, agentJSON{verdict: a.verdict(true), Owner: a.owner, Outcome: result.Outcome, Lock: result.Record}, line)
}

// refused explains why a lock could not be renewed or released.
func (a *agentCall) refused(ctx context.Context, fence mutex.Timestamp, report agentJSON, row *mutex.Record) error {
	report.verdict, report.Owner = a.verdict(false), a.owner
	code, line := exitCode(exitUnavailable), fmt.Sprintf("'%s' is not held any more (%s).", a.operand, report.Outcome)
	switch report.Outcome { //nolint:exhaustive // The rest are NotFound and Expired.
	case mutex.Contended:
		return a.say(exitError, report, fmt.Sprintf("'%s' is being changed by somebody else; try again.", a.operand))
	case mutex.OwnedByAnother, mutex.Superseded:
		code, line = exitRefused, fmt.Sprintf("'%s' was taken by somebody else, and is left alone.", a.operand)
	}
	if fence != "" || code == exitUnavailable {
		line = "The guard has lapsed: " + line
		if err := a.cache.End(ctx, a.operand, fence, time.Now()); err != nil {
			a.log.warnf("The reminder still shows the lock as held: %v", err)
		}
	}
	return a.say(code, report, append([]string{line}, details(row, "  ")...)...)
}

func (a *agentCall) status(ctx context.Context) error {
	if a.operand != "" {
		a.recall()
	}
	a.owner = cmp.Or(a.owner, a.me.Owner())
	store, err := a.openStore()
	if err != nil {
		return err
	}
	defer store.Close()
	if a.operand != "" {
		return a.statusOfOne(ctx, store)
	}
	filter := a.owner
	report := struct {
		Owner  string         `json:"owner"`
		Yours  []mutex.Record `json:"yours"`
		Others []mutex.Record `json:"others,omitzero"`
	}{Owner: a.owner, Yours: []mutex.Record{}}
	if a.all {
		filter, report.Others = "", []mutex.Record{}
	}
	records, err := store.List(ctx, filter)
	if err != nil {
		return err
	}
	for _, record := range records {
		if mutex.Text(record.Owner) == a.owner {
			report.Yours = append(report.Yours, record)
		} else {
			report.Others = append(report.Others, record)
		}
	}
	lines := []string{fmt.Sprintf("No locks are held as '%s'.", a.owner)}
	if len(report.Yours) > 0 {
		lines = append([]string{fmt.Sprintf("Held as '%s':", a.owner)}, leaseTable(report.Yours, false)...)
	}
	if len(report.Others) > 0 {
		lines = append(append(lines, "", "Everybody else's:"), leaseTable(report.Others, true)...)
	}
	return a.say(0, report, lines...)
}

func (a *agentCall) statusOfOne(ctx context.Context, store mutex.Store) error {
	record, err := store.Status(ctx, a.operand)
	if err != nil {
		return err
	}
	code, line := exitCode(0), "'%s' is held by somebody else."
	if record == nil || record.Expired {
		code, line = exitUnavailable, "'%s' is not held."
	} else if mutex.Text(record.Owner) == a.owner {
		line = "'%s' is held under this session's name."
	}
	return a.say(code, struct {
		ID    string        `json:"id"`
		Held  bool          `json:"held"`
		Lock  *mutex.Record `json:"lock"`
		Owner string        `json:"owner"`
	}{a.operand, code == 0, record, a.owner}, append([]string{fmt.Sprintf(line, a.operand)}, details(record, "  ")...)...)
}

func leaseTable(records []mutex.Record, withOwner bool) []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(id, owner, reason, taken, expires, left string) {
		// One long reason must not widen every row. The status of one lock has it whole.
		fmt.Fprintf(table, "%s\t%.40s\t%s\t%s\t%s", printable.Line(id), printable.Line(reason), taken, expires, left)
		if withOwner {
			fmt.Fprintf(table, "\t%s", printable.Line(owner))
		}
		fmt.Fprintln(table)
	}
	row("ID", "OWNER", "REASON", "TAKEN", "EXPIRES", "LEFT")
	now := time.Now()
	for _, record := range records {
		expires, left := cmp.Or(mutex.Text(record.ExpiresAt), "never"), "-"
		if expiry, err := mutex.Timestamp(expires).Time(); record.Expired {
			left = "expired"
		} else if err == nil {
			left = agent.Span(max(expiry.Sub(now), 0))
		}
		row(record.ID, cmp.Or(mutex.Text(record.Owner), "-"), cmp.Or(mutex.Text(record.Reason), "-"), string(record.CreatedAt), expires, left)
	}
	_ = table.Flush() // A Builder takes everything.
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}
