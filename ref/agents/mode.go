package agents

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/hook"
)

const (
	modeKey       = hook.ModeKey
	exclusiveMode = string(hook.Exclusive)
)

// Exclusive plans to make every write need the agent's own dibs, for as long as this agent is set up. No agent stands
// for a choice that holds for all.
func (p *Plan) Exclusive(agent hook.Agent) error {
	mode, err := p.mode()
	if err != nil {
		return err
	}
	if j := p.journal; !slices.Contains(j.ExclusiveFor, agent) {
		if len(j.ExclusiveFor) == 0 {
			j.ModeBefore = mode
		}
		j.ExclusiveFor = append(j.ExclusiveFor, agent)
	}
	p.changeMode(mode, exclusiveMode)
	return nil
}

// NotExclusive plans to undo Exclusive, unless another agent still needs it or the user has chosen a mode since.
func (p *Plan) NotExclusive(agent hook.Agent) error {
	j := p.journal
	if !slices.Contains(j.ExclusiveFor, agent) {
		return nil
	}
	if j.ExclusiveFor = slices.DeleteFunc(j.ExclusiveFor, func(a hook.Agent) bool { return a == agent }); len(j.ExclusiveFor) > 0 {
		return nil
	}
	mode, err := p.mode()
	if mode == exclusiveMode {
		p.changeMode(mode, j.ModeBefore)
	}
	j.ModeBefore = ""
	return err
}

func (p *Plan) changeMode(from, to string) {
	if from == to || p.modeChanges {
		return
	}
	p.modeChanges = true
	p.steps = append(p.steps, step{func() error { return p.setMode(to) }, func() error { return p.setMode(from) }})
	if to == "" {
		p.report("git config "+p.configScope(), "unset "+modeKey)
	} else {
		p.report("git config "+p.configScope(), "set "+modeKey+" to "+to)
	}
}

func (p *Plan) mode() (string, error) { return p.gitConfig("--default=", "--get", modeKey) }

func (p *Plan) setMode(mode string) error {
	args := []string{"--replace-all", modeKey, mode}
	if mode == "" {
		args = []string{"--unset-all", modeKey}
	}
	_, err := p.gitConfig(args...)
	return err
}

func (p *Plan) configScope() string {
	if p.scope.user {
		return "--global"
	}
	return "--local"
}

func (p *Plan) gitConfig(args ...string) (string, error) {
	command := exec.CommandContext(p.ctx, "git", append([]string{"config", p.configScope()}, args...)...)
	if !p.scope.user {
		command.Dir = p.scope.root
	}
	output, err := command.Output()
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git config failed for %s: %s", modeKey, bytes.TrimSpace(exited.Stderr))
	}
	return strings.TrimSpace(string(output)), err
}
