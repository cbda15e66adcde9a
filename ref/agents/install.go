package agents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/hook"
	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

// Install plans to give an agent the hook and the skills, in place of the original tools' hooks.
func (p *Plan) Install(agent hook.Agent) error {
	if agent != hook.Opencode {
		if err := p.installHook(agent); err != nil {
			return err
		}
	}
	return p.eachOwnFile(agent, func(path, content string, file userfile.File, ours bool) {
		switch {
		case file.Info == nil:
			p.change(file, content, true, "added")
		case !ours:
			p.warn("%s is not as init wrote it, and was left alone; delete it and run init again to get gcl's", path)
			return
		case digest(file.Content) == digest(content):
			p.report(path, "up to date")
		default:
			p.change(file, content, true, "updated")
		}
		p.journal.Written[p.scope.key(path)] = digest(content)
	})
}

func (p *Plan) installHook(agent hook.Agent) error {
	outer := p.outerSources(agent)
	overrides := slices.ContainsFunc(sightings(outer), func(s sighting) bool { return p.canOverride(agent, s) })
	own, err := readSources(p.scope, agent, p.journal, func(index int, content string, _ *edits) bool {
		return index == 0 || overrides || mentionsOriginal(content)
	})
	if err != nil {
		return err
	}
	// A checkout may be the home directory, or link to its settings.
	outer = slices.DeleteFunc(outer, func(s source) bool { return s.file.Same(own[0].file) })
	seen := sightings(slices.Concat(outer, own))
	if p.blocked(agent, seen) {
		return nil
	}
	main := own[0].settings.(*document)
	program, current := main.ourHandlers(agent)
	action := "added the hook"
	if current {
		action = "the hook is up to date"
	} else if program != "" {
		action = "updated the hook"
	}
	if err := main.addHook(agent); err != nil {
		return fmt.Errorf("cannot edit %s: %w", own[0].path, err)
	}
	for i, s := range own {
		var actions []string
		if i == 0 {
			actions = append(actions, action)
		}
		for _, o := range s.originals() {
			actions = append(actions, "replaced "+o.name)
		}
		err := s.replaceOriginals()
		for _, other := range seen {
			if err == nil && filepath.Base(s.path) == localSettings && p.canOverride(agent, other) {
				err = s.settings.(*document).set("false", pluginsKey, other.plugin)
				actions = append(actions, "turned off "+other.name+" for this checkout")
			}
		}
		if err != nil {
			return fmt.Errorf("cannot edit %s: %w", s.path, err)
		}
		if len(actions) > 0 {
			content, _ := s.text()
			p.change(s.file, content, true, strings.Join(actions, "; "))
		}
	}
	p.advise(agent, main, current)
	if !slices.ContainsFunc(seen, func(s sighting) bool { return s.name != flockGuard }) {
		return nil
	}
	if !p.scope.user {
		p.warn("git config is not committed: to keep what dibs enforced, run 'git commit-lock init --exclusive' in other clones")
	}
	return p.Exclusive(agent)
}

// outerSources returns the files outside the scope whose hooks the agent runs wherever the scope applies.
func (p *Plan) outerSources(agent hook.Agent) []source {
	scopes := []Scope{p.scope}
	var sources []source
	if user, err := User(); err == nil && !p.scope.user {
		scopes, sources = append(scopes, user), peek(user, agent)
	}
	if agent == hook.Cursor {
		for _, scope := range slices.Backward(scopes) {
			sources = append(sources, peek(scope, hook.Claude)...)
		}
	}
	return sources
}

// canOverride tells whether an original is a plugin of the user's that one checkout can do without.
func (p *Plan) canOverride(agent hook.Agent, s sighting) bool {
	return agent == hook.Claude && s.plugin != "" && s.scope != p.scope
}

// blocked tells whether an original would go on running beside our hook, and says what to do about it.
func (p *Plan) blocked(agent hook.Agent, seen []sighting) (blocked bool) {
	for _, s := range seen {
		switch {
		case s.agent != agent && s.plugin != "":
			// Cursor runs Claude Code's hooks, but not its plugins.
		case s.stuck:
			blocked = true
			p.warn("the hook was not added, since it would run beside %s; take that out by hand, and run init again", s)
		case (s.scope != p.scope || s.agent != agent) && !p.canOverride(agent, s):
			blocked = true
			p.warn("the hook was not added, since it would run beside %s; replace that with '%s'", s, s.scope.InitCommand(s.agent))
		}
	}
	return blocked
}

// advise tells what else the hook needs before it runs.
func (p *Plan) advise(agent hook.Agent, main *document, wasCurrent bool) {
	if agent == hook.Codex && !wasCurrent {
		p.warn("Codex skips a new or changed hook until you trust it: start Codex and enter /hooks")
	}
	if main.disablesHooks() {
		p.warn("%s turns all hooks off", main.file.Path)
	}
}

func (d *document) disablesHooks() bool {
	return textOf(find(&d.root, "disableAllHooks")) == "true" || textOf(find(&d.root, "hooksConfig", "enabled")) == "false"
}

// Remove plans to undo Install.
func (p *Plan) Remove(agent hook.Agent) error {
	own, err := readSources(p.scope, agent, p.journal, func(index int, content string, e *edits) bool {
		return content != "" && (len(e.Taken)+len(e.Values) > 0 || index == 0 && mentionsHook(content, agent))
	})
	if err != nil {
		return err
	}
	for _, s := range own {
		before, _ := s.text()
		if err := s.undo(agent); err != nil {
			return fmt.Errorf("cannot edit %s: %w", s.path, err)
		}
		action := "removed gcl's settings"
		for _, o := range s.originals() {
			action += "; " + o.name + " is on again"
		}
		if content, exists := s.text(); content != before {
			if !exists && userfile.IsLink(s.path) {
				// The file that a link leads to is the user's, whatever is in it.
				content, exists = "{}\n", true
			} else if !exists {
				action = "deleted, since it had only gcl's settings"
			}
			p.change(s.file, content, exists, action)
		}
	}
	for _, path := range p.scope.settingsFiles(agent) {
		delete(p.journal.Settings, p.scope.key(path))
	}
	p.removed = append(p.removed, agent)
	skillsInUse := slices.ContainsFunc(hook.Agents(), func(other hook.Agent) bool {
		return p.scope.skillsFolder(other) == p.scope.skillsFolder(agent) && !slices.Contains(p.removed, other) && inspect(p.scope, other).Ours
	})
	if err := p.eachOwnFile(agent, func(path, _ string, file userfile.File, ours bool) {
		if skillsInUse && path != p.scope.opencodePlugin() {
			return
		}
		if delete(p.journal.Written, p.scope.key(path)); ours && !userfile.IsLink(path) {
			p.change(file, "", false, "deleted")
		}
	}); err != nil {
		return err
	}
	return p.NotExclusive(agent)
}
