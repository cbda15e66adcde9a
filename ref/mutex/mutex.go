// Package mutex keeps advisory leases in a PostgreSQL table, which it shares with releasetools/mutex.
//
// A Store makes single operations: DB in the database itself, and the pooling server's client through that server.
// Acquire waits for a lock in any Store, and returns a Hold, which runs a program under the lock and releases it.
package mutex

import (
	"context"
	"errors"
	"math"
	"time"
)

// Store is where locks are kept. A refusal is a result, not an error. Every call ends within a bounded time.
type Store interface {
	Lock(ctx context.Context, request LockRequest) (LockResult, error)
	Unlock(ctx context.Context, request UnlockRequest) (UnlockResult, error)
	Renew(ctx context.Context, request RenewRequest) (RenewResult, error)
	// Status returns the lock's row, expired or not, or nil.
	Status(ctx context.Context, id string) (*Record, error)
	// List returns the rows of one owner, or all rows if owner is empty, ordered by id. An empty list is not nil.
	List(ctx context.Context, owner string) ([]Record, error)
	// Prune deletes the expired rows, unless dryRun is set, and returns them. An empty list is not nil.
	Prune(ctx context.Context, dryRun bool) ([]Record, error)
	Close()
}

// ErrUnavailable is in the chain of an error that may pass, such as a broken connection or a time-out. The operation
// may have taken effect.
var ErrUnavailable = errors.New("the database is unavailable")

// Unavailable puts ErrUnavailable in the chain of err, and leaves its text as it is.
func Unavailable(err error) error { return unavailable{err} }

type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, ErrUnavailable} }

// Limits on what a Store accepts.
const (
	// MaxIDLength is in characters.
	MaxIDLength = 255
	// MaxSeconds, over three thousand years, keeps the year of an expiry to four digits.
	MaxSeconds = 100_000_000_000
	// MaxPatience is the longest that one call of Lock waits.
	MaxPatience = 4 * time.Second
)

// Seconds converts to a Duration, or to the longest one that can safely be added to the time of day.
func Seconds(seconds int64) time.Duration {
	return time.Duration(min(seconds, math.MaxInt64/2/int64(time.Second))) * time.Second
}

// LockRequest asks for a lock. In all requests an empty Owner means none.
type LockRequest struct {
	ID, Reason, Owner string
	// Expiration is the length of the lease in seconds.
	Expiration int64

	// Ticket is random text that is the same in every call for one acquisition. It names the caller's place in line,
	// and lets the Store recognise a lock that it granted in a call whose reply was lost. It may be empty in a call
	// without Patience.
	Ticket string
	// Patience lets the Store wait in line for so long, and keep the place for a call that follows at once. A call
	// without Patience makes one attempt and gives up the place. A Store that has no line ignores it.
	Patience time.Duration
	// TryOnly says that the caller is try-lock, which has no place in line to give up.
	TryOnly bool
}

// LockStatus is how an attempt to lock ended.
type LockStatus string

// The texts are part of the JSON output and of the server's protocol.
const (
	Acquired LockStatus = "Lock acquired"
	// Taken means that the lock is held, or is about to go to a waiter who came earlier.
	Taken LockStatus = "Lock taken by another process (try again later)"
	// GateClosed means that another transaction is changing the lock.
	GateClosed LockStatus = "Lock held by another transaction"
)

// LockResult answers a LockRequest.
type LockResult struct {
	Status LockStatus
	// Record is the new row, or the holder's if there is one.
	Record *Record
	// FencingNumber is greater than that of every earlier acquisition. It is 0 if the Store has none to give.
	FencingNumber int64
	// Waited is a time, counted from the start of the call, before which the lease did not begin. It is negative when
	// an earlier call took the lock. In a refusal it is the time spent in line, and 0 from a Store that has none.
	Waited time.Duration
}

// Outcome is how an unlock or a renewal ended.
type Outcome string

// The texts are part of the JSON output and of the server's protocol.
const (
	Unlocked       Outcome = "unlocked"
	Renewed        Outcome = "renewed"
	NotFound       Outcome = "not-found"
	OwnedByAnother Outcome = "owned-by-another"
	// Superseded means that the row is not the acquisition that the fence names.
	Superseded Outcome = "superseded"
	Expired    Outcome = "expired"
	// Contended means that another transaction is changing the lock.
	Contended Outcome = "contended"
)

// UnlockRequest gives a lock back.
type UnlockRequest struct {
	ID, Owner string
	// Fence, if set, is the CreatedAt of the only acquisition that may be released.
	Fence Timestamp
}

// UnlockResult answers an UnlockRequest.
type UnlockResult struct {
	Outcome Outcome
	// Record is the row that was deleted or left alone, if there was one.
	Record *Record
}

// Released tells whether the lock is now free of the caller: it was deleted, or was not there.
func (r UnlockResult) Released() bool { return r.Outcome == Unlocked || r.Outcome == NotFound }

// RenewRequest extends a lease. It never shortens one, and never takes a lock.
type RenewRequest struct {
	ID, Owner string
	// Expiration is in seconds from now.
	Expiration int64
	// Fence, if set, is the CreatedAt of the only acquisition that may be renewed.
	Fence Timestamp
}

// RenewResult answers a RenewRequest.
type RenewResult struct {
	Outcome Outcome
	// Extended tells whether the expiry moved.
	Extended bool
	// Record is the row as it now is, if there is one.
	Record *Record
}
