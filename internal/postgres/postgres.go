// Package postgres starts real, throwaway PostgreSQL servers on loopback, for tests and first tries. A server and its
// files go when it is closed or, except on Windows, when the process that started it ends in any way.
package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Options says what server to start. The zero value is a good one.
type Options struct {
	Version Version
	// Settings are added to postgresql.conf.
	Settings map[string]string
	// Files are written to the data directory, where a setting can name them by a relative path. "pg_hba.conf"
	// replaces the default, which asks every TCP client for its password. It may leave out the Unix socket, by which
	// the server itself is managed; on Windows it has to let the superuser in.
	Files map[string][]byte
}

// Server is a running PostgreSQL. Its Cluster's methods may be called concurrently; the others may not.
type Server struct {
	Cluster
	daemon *daemon
}

// Start creates a cluster and starts a server for it. That costs about a second of CPU, so share one between tests.
//
// It removes the PG* variables, but for PGPASSFILE and PGBIN, from this process's environment. They are meant for the
// user's own databases, and would steer every client of this one.
func Start(ctx context.Context, options Options) (*Server, error) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PG") && name != "PGPASSFILE" && name != "PGBIN" {
			_ = os.Unsetenv(name) // The name is valid.
		}
	}
	programs, err := Programs(options.Version)
	if err != nil {
		return nil, err
	}
	d, err := newServerDaemon(programs)
	if err != nil {
		return nil, err
	}
	s := &Server{Cluster: Cluster{Password: rand.Text(), Sockets: d.sockets()}, daemon: d}
	configure := func(port int) error {
		s.Port = port
		return d.write("data/postgresql.conf", s.configuration(options.Settings))
	}
	if err = s.initialise(programs, options.Files); err == nil {
		err = d.startOnFreePort(ctx, configure, s.answers)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("starting PostgreSQL from %s: %w", programs, err)
	}
	return s, nil
}

func (s *Server) initialise(programs string, extra map[string][]byte) error {
	if err := s.daemon.write("password", []byte(s.Password)); err != nil {
		return err
	}
	// Checking an md5 password takes no time, where SCRAM's 4096 rounds would be most of what a connection costs.
	initdb := s.daemon.command(filepath.Join(programs, "initdb"), "--pgdata=data", "--username="+Superuser,
		"--pwfile=password", "--auth=md5", "--encoding=UTF8", "--locale=C", "--no-sync", "--wal-segsize=1")
	initdb.Env = append(initdb.Env, "TZ=UTC") // Saves a search through every time zone.
	if output, err := initdb.CombinedOutput(); err != nil {
		if os.Geteuid() == 0 {
			err = fmt.Errorf("as the user nobody: %w", err)
		}
		return fmt.Errorf("%w\n%s", err, output)
	}
	files := map[string][]byte{"pg_hba.conf": []byte("host all all 127.0.0.1/32 md5\n")}
	maps.Copy(files, extra)
	// The socket's directory is closed to other users.
	files["pg_hba.conf"] = append([]byte("local all all trust\n"), files["pg_hba.conf"]...)
	for name, data := range files {
		if err := s.daemon.write(filepath.Join("data", name), data); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) configuration(extra map[string]string) []byte {
	settings := map[string]string{
		"listen_addresses": "127.0.0.1", "port": strconv.Itoa(s.Port), "unix_socket_directories": s.Sockets,
		"max_connections": "300", "shared_buffers": "32MB", "dynamic_shared_memory_type": sharedMemory,
		"fsync": "off", "full_page_writes": "off", "jit": "off",
		"timezone": "UTC", "password_encryption": "md5",
	}
	maps.Copy(settings, extra)
	var text []byte
	for name, value := range settings {
		text = fmt.Appendf(text, "%s = '%s'\n", name, strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(value))
	}
	return text
}

func (s *Server) answers(ctx context.Context) error { return ping(ctx, s.adminURL(defaultDatabase)) }

func ping(ctx context.Context, url string) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Stop shuts the server down as an administrator would: clients are told, and their transactions rolled back.
func (s *Server) Stop() error { return s.daemon.stop("INT") }

// Crash ends the server at once and without a checkpoint, so that it next starts with crash recovery. What was
// committed survives.
func (s *Server) Crash() error { return s.daemon.stop("QUIT") }

// Restart stops the server if it runs, and starts it on the same port with the same data.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.daemon.start(ctx, s.answers)
}

// Log returns what the server has logged.
func (s *Server) Log() string { return s.daemon.log() }

// Close ends the server and removes its files.
func (s *Server) Close() { s.daemon.close() }
