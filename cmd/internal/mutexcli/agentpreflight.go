package mutexcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/gcl-lock/gcl/ref/mutex/agent"
	"github.com/gcl-lock/gcl/ref/mutex/dial"
	"github.com/gcl-lock/gcl/ref/mutex/profile"
)

type preflightReport struct {
	OK bool `json:"ok"`
	// Reason is ready, cli-missing, no-connection or unreachable.
	Reason  string         `json:"reason"`
	Message string         `json:"message"`
	Remedy  string         `json:"remedy,omitempty"`
	Version string         `json:"version"`
	Profile agent.Optional `json:"profile"`
	Mode    profile.Mode   `json:"mode"`
	// DatabaseURL tells only whether the variable is set.
	DatabaseURL bool              `json:"databaseUrl"`
	Owner       string            `json:"owner"`
	Session     agent.Optional    `json:"session"`
	Permissions agent.Permissions `json:"permissions"`
	Warnings    []string          `json:"warnings,omitempty"`
}

func (a *agentCall) preflight(ctx context.Context) (err error) {
	r := preflightReport{
		Version: Version(), Mode: profile.Direct, DatabaseURL: os.Getenv(dial.Variable) != "",
		Owner: a.me.Owner(), Session: agent.Optional(a.me.Session),
	}
	if name, mode := a.profileInUse(); mode != "" {
		r.Profile, r.Mode = agent.Optional(name), mode
	}
	r.judge(a.probe(ctx))
	if a.me.Session == "" && a.me.Declared == "" {
		r.Warnings = append(r.Warnings, "The agent names no session, so its sessions on this machine share one owner name, "+
			"and can release each other's locks. MUTEX_SESSION_ID tells them apart.")
	}
	if r.Permissions, err = agent.CheckPermissions(a.grant); err != nil {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s is left as it is: %v", r.Permissions.File, err))
	}
	if !r.OK {
		return a.say(exitError, r, r.lines()...)
	}
	return a.say(0, r, r.lines()...)
}

func (a *agentCall) probe(ctx context.Context) error {
	store, err := a.openStore()
	if err != nil {
		return err
	}
	defer store.Close()
	_, err = store.List(ctx, a.me.Owner())
	return err
}

func (r *preflightReport) judge(probed error) {
	_, unconfigured := errors.AsType[*configError](probed)
	_, lookup := exec.LookPath("gcl-mutex")
	switch {
	case lookup != nil:
		r.Reason, r.Message = "cli-missing", "gcl-mutex is not on PATH, where the plugin looks for it"
		r.Remedy = "Ask the user to put it there, and to restart the agent."
	case probed == nil:
		r.OK, r.Reason, r.Message = true, "ready", "the lock table answered"
	case unconfigured:
		r.Reason, r.Message = "no-connection", probed.Error()
		r.Remedy = "Ask the user to start the agent with a valid " + dial.Variable + ", or to set up a server profile with 'gcl-mutex profile'."
	case r.Mode == profile.Server:
		r.Reason, r.Message = "unreachable", probed.Error()
		r.Remedy = fmt.Sprintf("Ask the user to look at 'gcl-mutex server status -p %s', and to start that server if it is down.", r.Profile)
	default:
		r.Reason, r.Message = "unreachable", probed.Error()
		r.Remedy = "Ask the user to check the database and the connection string, and whether the agent's sandbox allows the connection."
	}
}

func (r *preflightReport) lines() []string {
	variable := "not set"
	if r.DatabaseURL {
		variable = "set"
	}
	lines := []string{
		r.Reason + ": " + r.Message,
		"  version: " + r.Version,
		fmt.Sprintf("  profile: %s (%s)", cmp.Or(r.Profile, "none"), r.Mode),
		"  owner:   " + r.Owner,
		"  " + dial.Variable + ": " + variable,
	}
	if p := r.Permissions; len(p.Added) > 0 {
		lines = append(lines, fmt.Sprintf("  allowed in %s: %s", p.File, strings.Join(p.Added, ", ")))
	} else if len(p.Missing) > 0 {
		lines = append(lines, "  Claude Code may ask before each lock command, until the user runs /mutex:preflight.")
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "  warning: "+warning)
	}
	if r.Remedy != "" {
		lines = append(lines, "  remedy:  "+r.Remedy)
	}
	return lines
}
