//go:build unix

package postgres

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
)

const poolerConfiguration = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = md5
auth_file = users.txt
auth_user = postgres
pool_mode = transaction
default_pool_size = 4
max_client_conn = 300
`

// Pooler is a PgBouncer in transaction mode.
type Pooler struct {
	// Cluster is the server's, with the pooler's port: use its URL and Address.
	Cluster Cluster
	daemon  *daemon
}

// StartPooler starts a pooler in front of the server, for all its roles and databases.
func (c Cluster) StartPooler(ctx context.Context) (*Pooler, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			return nil, errors.New("no pgbouncer found: put it on PATH, or run scripts/install-tools.sh pgbouncer in the checkout")
		}
	}
	d, err := newDaemon("KILL", program, "pgbouncer.ini")
	if err != nil {
		return nil, err
	}
	p := &Pooler{Cluster: c, daemon: d}
	configure := func(port int) error {
		p.Cluster.Port = port
		return d.write("pgbouncer.ini", fmt.Appendf(nil, poolerConfiguration, c.Port, port))
	}
	if err = d.write("users.txt", fmt.Appendf(nil, "%q %q\n", Superuser, c.Password)); err == nil {
		err = d.startOnFreePort(ctx, configure, p.answers)
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return p, nil
}

func (p *Pooler) answers(ctx context.Context) error {
	return ping(ctx, p.Cluster.URL(Superuser, defaultDatabase)+"?sslmode=disable")
}

// Close ends the pooler.
func (p *Pooler) Close() { p.daemon.close() }
