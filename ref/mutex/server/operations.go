package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gcl-lock/gcl/ref/mutex"
)

const (
	// pingTimeout lets health answer well within any client's time, however the database fails.
	pingTimeout = 3 * time.Second
	// doubtMemory is longer than the database remembers a ticket.
	doubtMemory = 5 * time.Minute
)

// perform carries a request out. sending ends when the client closes its side of the connection.
func (s *Server) perform(ctx, sending context.Context, r request, client net.Addr) (any, error) {
	if !r.operation.isLifecycle() {
		if _, err := s.log.Write(r.logLine(time.Now(), client)); err != nil {
			err = fmt.Errorf("cannot write the operation log: %w", err)
			s.stop(err)
			return nil, err
		}
	}
	db := s.config.Database
	switch r.operation {
	case opLock:
		if r.extended {
			// Such a client never half-closes, so the end of its sending means that it has gone.
			ctx = sending
		}
		return s.lock(ctx, r)
	case opUnlock:
		result, err := db.Unlock(ctx, mutex.UnlockRequest{ID: r.id, Owner: r.owner, Fence: r.fence})
		return unlockResult{Unlocked: result.Released(), Outcome: result.Outcome, Record: result.Record}, err
	case opRenew:
		result, err := db.Renew(ctx, mutex.RenewRequest{ID: r.id, Owner: r.owner, Expiration: r.expiration, Fence: r.fence})
		answer := renewResult{Renewed: result.Outcome == mutex.Renewed, Outcome: result.Outcome, Record: result.Record}
		if answer.Renewed {
			answer.Extended = &result.Extended
		}
		return answer, err
	case opStatus:
		return db.Status(ctx, r.id)
	case opList:
		return db.List(ctx, r.owner)
	case opPrune:
		return db.Prune(ctx, r.dryRun)
	case opHealth:
		return s.health(ctx), nil
	default:
		s.stop(errStopped)
		return stopResult{Stopping: true}, nil
	}
}

// lock stops waiting when ctx ends, and gives back a lock that nobody is left to hear of.
func (s *Server) lock(ctx context.Context, r request) (lockResult, error) {
	// A repeat must not be told of a lock that the request before it is about to give back.
	defer s.tickets.serialise(r.ticket)()
	if err := ctx.Err(); err != nil {
		return lockResult{}, mutex.Unavailable(err)
	}
	if _, doubted := s.tickets.doubted.Load(r.ticket); doubted {
		return lockResult{}, errors.New("the lock was taken for a request that broke off, and may stay held until it expires")
	}
	result, err := s.config.Database.Lock(ctx, mutex.LockRequest{
		ID: r.id, Reason: r.reason, Owner: r.owner, Expiration: r.expiration, Ticket: r.ticket, Patience: r.patience, TryOnly: r.tryOnly,
	})
	answer := lockResult{Acquired: result.Status == mutex.Acquired, Status: result.Status, Record: result.Record}
	if r.extended {
		answer.FencingNumber, answer.WaitedMs = result.FencingNumber, waitedMs(result)
	}
	if err != nil || !answer.Acquired {
		return answer, err
	}
	// A lock that an earlier request took may be in use: this request could be a delayed copy.
	if takenNow := result.Waited >= 0; takenNow && ctx.Err() != nil {
		s.giveBack(context.WithoutCancel(ctx), r, result.Record.CreatedAt)
		return lockResult{}, mutex.Unavailable(ctx.Err())
	}
	answer.Expires = result.Record.ExpiresAt
	return answer, nil
}

// waitedMs rounds down for a lock, whose lease the client counts from it, and up for a refusal, in which 0 would mean
// that we have no line.
func waitedMs(result mutex.LockResult) int64 {
	ms := float64(result.Waited) / float64(time.Millisecond)
	if result.Status == mutex.Acquired {
		return int64(math.Floor(ms))
	}
	return int64(math.Ceil(ms))
}

func (s *Server) giveBack(ctx context.Context, r request, fence mutex.Timestamp) {
	_, err := s.config.Database.Unlock(ctx, mutex.UnlockRequest{ID: r.id, Owner: r.owner, Fence: fence})
	if err != nil && r.ticket != "" {
		s.tickets.doubted.Store(r.ticket, nil)
		time.AfterFunc(doubtMemory, func() { s.tickets.doubted.Delete(r.ticket) })
	}
}

func (s *Server) health(ctx context.Context) Health {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	healthy := s.config.Database.Ping(ctx) == nil
	stats := s.config.Database.PoolStats()
	return Health{
		Profile:         s.config.Profile.Name,
		Version:         s.config.Version,
		PID:             os.Getpid(),
		UptimeSeconds:   int64(time.Since(s.started).Seconds()),
		BindAddress:     s.config.Profile.BindAddress,
		LogPath:         s.log.Name(),
		ProtocolVersion: protocolVersion,
		Pool:            Pool{Healthy: healthy, Total: stats.Total, Idle: stats.Idle, Waiting: stats.Waiting},
	}
}

// tickets lets the requests that share a ticket run one at a time.
type tickets struct {
	// busy maps a ticket to a channel that is closed when its running request ends.
	busy sync.Map
	// doubted holds the tickets whose lock we failed to give back. That unlock may yet take effect, so no repeat may be
	// granted the lock.
	doubted sync.Map
}

func (t *tickets) serialise(ticket string) (done func()) {
	if ticket == "" {
		return func() {}
	}
	mine := make(chan struct{})
	for {
		theirs, isBusy := t.busy.LoadOrStore(ticket, mine)
		if !isBusy {
			return func() {
				t.busy.Delete(ticket)
				close(mine)
			}
		}
		<-theirs.(chan struct{})
	}
}
