// Package hook answers the hooks of coding agents: a payload comes in, and a denial or nothing goes out. It never
// answers "allow", which would skip the user's permission prompt. docs/hooks.md has the rules.
package hook

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gcl-lock/gcl/ref/guard"
	"github.com/gcl-lock/gcl/ref/hook/shell"
)

// Answer reads one payload of the agent and acts on it. It returns what to print before exiting with 0, which is empty
// unless the call is denied. A rule that cannot be applied is passed over, and reported to warn, as a panic is.
//
// An install makes it start this program as `guard keep`.
func Answer(ctx context.Context, agent Agent, input io.Reader, warn func(error)) []byte {
	defer func() {
		if cause := recover(); cause != nil {
			warn(fmt.Errorf("internal error: %v", cause))
		}
	}()
	p, err := readPayload(input)
	if err != nil {
		warn(fmt.Errorf("cannot read the payload: %w", err))
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	c := newCall(agent, p, warn)
	switch strings.ToLower(p.event) {
	case "pretooluse", "beforetool", "tool.execute.before":
		if reason := c.judge(ctx); reason != "" {
			// An agent may add to the last line or trim it, so that must not be a command.
			return c.agent.denial(reason + "\nNo part of this call was run.")
		}
	case "posttooluse", "posttoolusefailure", "permissiondenied", "aftertool", "tool.execute.after":
		if c.kind == runsCommand {
			guard.ReleaseCall(c.forGuard())
			c.adoptClaims(ctx)
		}
	case "stop", "stopfailure", "interrupt", "subagentstop", "afteragent", "session.idle":
		guard.ReleaseAgent(c.forGuard())
	case "sessionend", "session.deleted":
		// Dibs first: an agent gives this event little time, and a keeper also ends with the agent.
		c.releaseDibs(ctx)
		guard.ReleaseSession(c.forGuard())
	}
	return nil
}

// judge returns the reason to deny a call, if there is one. But for a claim that the call itself asks for, locks are
// taken last. Dibs stay if the guard is then refused.
func (c *call) judge(ctx context.Context) (reason string) {
	effects := c.effects()
	if effects.Unread != nil {
		c.warn(fmt.Errorf("cannot read all of the command: %w", effects.Unread))
	}
	if c.kind == runsCommand {
		isGuarded := func(install shell.Install) bool { return install.Guarded }
		guard.Notice(c.forGuard(), slices.ContainsFunc(effects.Installs, isGuarded) || strings.Contains(c.input.command, "guard run"))
		effects.Installs = slices.DeleteFunc(effects.Installs, isGuarded)
		c.claimForSandbox(ctx)
	}
	if len(effects.Writes) == 0 {
		return ""
	}
	visit := c.newVisit()
	for _, rule := range []func(context.Context, shell.Effects) string{
		visit.codexWorkdir, visit.writes, visit.wholeTree, c.backgroundInstalls, visit.claim, visit.takeGuard,
	} {
		if reason = rule(ctx, effects); reason != "" {
			break
		}
	}
	return reason
}

// denial is the agent's JSON for refusing one call with a reason that its model reads.
func (a Agent) denial(reason string) []byte {
	format := `{"decision":"deny","reason":%s}`
	switch a {
	case Claude, Codex:
		format = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":%s}}`
	case Cursor:
		format = `{"permission":"deny","user_message":%[1]s,"agent_message":%[1]s}`
	case Gemini, Opencode:
	}
	// The only error is invalid UTF-8, which is replaced.
	quoted, _ := jsontext.AppendQuote(nil, reason)
	return fmt.Appendf(nil, format+"\n", quoted)
}
