package mutexcli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/gcl-lock/gcl/ref/mutex"
	"github.com/gcl-lock/gcl/ref/mutex/dial"
	"github.com/gcl-lock/gcl/ref/mutex/profile"
	"github.com/gcl-lock/gcl/ref/mutex/server"
	"github.com/gcl-lock/gcl/ref/printable"
	"github.com/gcl-lock/gcl/ref/signals"
)

func serverVerb(ctx context.Context, c *call) error {
	action, known := map[string]func(context.Context, profile.Profile) error{
		"start": c.startServer, "run": c.runServer, "status": c.showServer, "stop": c.stopServer,
	}[c.operand]
	if !known {
		return &usageError{"'server' needs one of start, run, status and stop", c.verb.usage}
	}
	var file *profile.File
	var err error
	if c.operand == "start" || c.operand == "run" {
		file, err = ensureProfiles(ctx)
	} else {
		file, err = loadProfiles()
		err = asConfigError(err)
	}
	if err != nil {
		return err
	}
	chosen, err := c.chooseProfile(file)
	if err != nil {
		return err
	}
	if chosen.Mode != profile.Server {
		return &configError{fmt.Sprintf("profile '%s' uses direct mode", chosen.Name), "choose a server profile with -p NAME"}
	}
	return action(ctx, chosen)
}

// enter goes to the working directory, from which relative paths in the connection string count, and reads that string.
func (c *call) enter(p profile.Profile) (*dial.Dialer, error) {
	if err := os.Chdir(p.WorkingDir); err != nil {
		return nil, &configError{message: fmt.Sprintf("cannot use the working directory of profile '%s': %v", p.Name, err)}
	}
	return c.newDialer(p)
}

// listen makes a server that is ready to serve, and calls use.
func listen(ctx context.Context, p profile.Profile, dialer *dial.Dialer, use func(*server.Server) error) error {
	db := mutex.Open(dialer.Connect, server.PoolSize)
	defer db.Close()
	s, err := server.Listen(ctx, server.Config{Profile: p, Database: db, Version: Version(), Redact: dialer.Redact})
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}

func (c *call) runServer(ctx context.Context, p profile.Profile) error {
	ctx = signals.Catch(ctx)
	signals.SurviveBrokenPipes()
	dialer, err := c.enter(p)
	if err != nil {
		return err
	}
	c.warnIfExposed(p)
	return listen(ctx, p, dialer, func(s *server.Server) error {
		c.log.infof("mutex server '%s' listening on %s", p.Name, p.BindAddress)
		return s.Serve(ctx)
	})
}

func (c *call) startServer(ctx context.Context, p profile.Profile) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	run := exec.Command(self, "server", "run", "-p", p.Name)
	// It starts where we did, since XDG_CONFIG_HOME may be relative.
	run.Dir, _ = os.Getwd()
	// The server's own output is discarded, so its warnings are given here.
	dialer, err := c.enter(p)
	if err != nil {
		return err
	}
	c.warnIfExposed(p)

	health, started, err := server.NewClient(p).Start(ctx, run)
	switch {
	case errors.Is(err, server.ErrExited):
		// The same steps fail here for the same reason.
		if cause := listen(ctx, p, dialer, func(*server.Server) error { return nil }); cause != nil {
			return fmt.Errorf("%w: %w", err, cause)
		}
		return fmt.Errorf("%w; run 'mutex server run -p %s' to see why", err, p.Name)
	case err != nil:
		return err
	case started:
		c.log.infof("Started mutex server '%s' as PID %d on %s.", p.Name, health.PID, health.BindAddress)
		c.log.infof("Operation log: %s", health.LogPath)
	default:
		c.log.infof("mutex server '%s' is already running as PID %d on %s", p.Name, health.PID, health.BindAddress)
	}
	return nil
}

func (c *call) warnIfExposed(p profile.Profile) {
	if !p.BindsLoopback() {
		c.log.warnf("The server has no authentication and no TLS: whoever can reach %s can take and break every lock.", p.BindAddress)
	}
}

func (c *call) showServer(ctx context.Context, p profile.Profile) error {
	health, err := server.NewClient(p).Health(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return json.NewEncoder(os.Stdout).Encode(health)
	}
	version := cmp.Or(printable.Line(health.Version), "not reported")
	if version != Version() {
		version += " (this mutex is " + Version() + ")"
	}
	state := "unhealthy"
	if health.Pool.Healthy {
		state = "healthy"
	}
	_, err = fmt.Printf("Profile: %s\nVersion: %s\nPID: %d\nUptime: %ds\nAddress: %s\nLog: %s\nProtocol: %d\nPool: %s (%d total, %d idle, %d waiting)\n",
		printable.Line(health.Profile), version, health.PID, health.UptimeSeconds, printable.Line(health.BindAddress),
		printable.Line(health.LogPath), health.ProtocolVersion, state, health.Pool.Total, health.Pool.Idle, health.Pool.Waiting)
	return err
}

func (c *call) stopServer(ctx context.Context, p profile.Profile) error {
	pid, err := server.NewClient(p).Stop(ctx)
	switch {
	case err != nil:
	case pid == 0:
		c.log.infof("Stopped mutex server '%s'.", p.Name)
	default:
		c.log.infof("Stopped mutex server '%s' (PID %d).", p.Name, pid)
	}
	return err
}
