package mutexcli

import (
	"context"
	"fmt"

	"github.com/gcl-lock/gcl/ref/mutex/agent"
)

func (a *agentCall) install(context.Context) error {
	targets, err := agent.Targets(a.targets...)
	if err != nil {
		return usagef("%v", err)
	}
	var lines []string
	var code exitCode
	for _, target := range targets {
		if !target.IsPresent() {
			lines = append(lines, fmt.Sprintf("%s: skipped, as there is no %s", target.Name, target.Home))
			continue
		}
		copies, err := target.Copies()
		if err != nil {
			return err
		}
		before := len(lines)
		for _, file := range copies {
			outcome, ok := a.installCopy(file)
			if outcome != "" {
				lines = append(lines, fmt.Sprintf("%s: %s: %s", target.Name, file.Path, outcome))
			}
			if !ok {
				code = exitError
			}
		}
		if len(lines) == before {
			lines = append(lines, target.Name+": up to date")
		}
	}
	return a.say(code, nil, lines...)
}

// installCopy says what became of a file, or nothing if it was up to date.
func (a *agentCall) installCopy(file agent.Copy) (outcome string, ok bool) {
	visit := file.Install
	if a.check || a.dryRun {
		visit = file.Inspect
	}
	switch state, err := visit(); {
	case err != nil:
		return err.Error(), false
	case state == agent.Current:
		return "", true
	case state == agent.Foreign:
		return "edited, or not ours; left alone. Move it away to get ours.", a.dryRun && !a.check
	case a.check:
		return string(state), false
	case a.dryRun:
		return string(state) + "; would be written", true
	}
	return "written", true
}
