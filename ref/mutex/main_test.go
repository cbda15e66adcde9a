package mutex_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	. "github.com/onsi/gomega"

	"github.com/gcl-lock/gcl/internal/faultproxy"
	"github.com/gcl-lock/gcl/internal/postgres"
	"github.com/gcl-lock/gcl/ref/mutex"
)

// patience is how long a test waits for what must happen, on a machine that may be very busy.
const patience = time.Minute

var server *postgres.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = postgres.Start(context.Background(), postgres.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer server.Close()
	m.Run()
}

// A place is a role with a schema of its own. Gates are shared by all, so each has a lock id of its own too.
type place struct {
	*WithT
	t       testing.TB
	url, id string
}

func newPlace(t testing.TB) place {
	t.Helper()
	p := place{WithT: NewWithT(t), t: t, id: t.Name()}
	var err error
	p.url, err = server.NewSchema(t.Context())
	p.Expect(err).NotTo(HaveOccurred())
	return p
}

func (p place) role() string {
	parsed, err := url.Parse(p.url)
	p.Expect(err).NotTo(HaveOccurred())
	return parsed.User.Username()
}

// via returns the same place, reached at another address.
func (p place) via(address string) place {
	p.url = strings.Replace(p.url, server.Address(), address, 1)
	return p
}

func (p place) proxied() (place, *faultproxy.Proxy) {
	proxy, err := faultproxy.Start(server.Address())
	p.Expect(err).NotTo(HaveOccurred())
	p.t.Cleanup(proxy.Close)
	return p.via(proxy.Address()), proxy
}

// guest returns the place as another role sees it, which may use the table of locks and create nothing.
func (p place) guest() place {
	guest := newPlace(p.t)
	p.sql(fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT, INSERT, UPDATE, DELETE ON releasetools_mutex TO %[2]s", p.role(), guest.role()))
	p.Expect(server.Exec(p.t.Context(), fmt.Sprintf("ALTER ROLE %s SET search_path = %s", guest.role(), p.role()))).To(Succeed())
	return guest
}

func (p place) open(connections int) *mutex.DB {
	db := mutex.Open(func(ctx context.Context, notified pgconn.NotificationHandler) (*pgconn.PgConn, error) {
		config, err := pgconn.ParseConfig(p.url + "?sslmode=disable")
		if err != nil {
			return nil, err
		}
		config.OnNotification = notified
		return pgconn.ConnectConfig(ctx, config)
	}, connections)
	p.t.Cleanup(db.Close)
	return db
}

// sql returns the first value that the last statement gives.
func (p place) sql(statements string) string {
	conn, err := pgconn.Connect(p.t.Context(), p.url)
	p.Expect(err).NotTo(HaveOccurred())
	defer conn.Close(p.t.Context())
	results, err := conn.Exec(p.t.Context(), statements).ReadAll()
	p.Expect(err).NotTo(HaveOccurred())
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func (p place) request() mutex.LockRequest { return mutex.LockRequest{ID: p.id, Expiration: 600} }

func (p place) hold(store mutex.Store) *mutex.Hold {
	p.t.Helper()
	hold, err := mutex.Acquire(p.t.Context(), store, p.request(), mutex.Wait{Limit: patience})
	p.Expect(err).NotTo(HaveOccurred())
	return hold
}

// lineUp returns once a new waiter has its place. The channel gets its hold.
func (p place) lineUp(ctx context.Context, store mutex.Store) <-chan *mutex.Hold {
	waiting, served := make(chan struct{}), make(chan *mutex.Hold, 1)
	go func() {
		hold, _ := mutex.Acquire(ctx, store, p.request(), mutex.Wait{
			Limit: patience, PollInterval: time.Hour, Refused: func(mutex.LockResult) { close(waiting) },
		})
		served <- hold
	}()
	p.Eventually(waiting, patience).Should(BeClosed())
	return served
}
