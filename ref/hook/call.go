package hook

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gcl-lock/gcl/ref/dibs"
	"github.com/gcl-lock/gcl/ref/guard"
	"github.com/gcl-lock/gcl/ref/hook/shell"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// A toolKind says what a tool's input is.
type toolKind int

const (
	ignored toolKind = iota
	runsCommand
	editsFiles
	appliesPatch
)

// A call is a payload with the differences between agents taken out.
type call struct {
	payload
	agent Agent
	kind  toolKind
	// dir is where relative paths start.
	dir string
	// names is who calls, without a pid. Few calls need one.
	names    dibs.Holder
	agentPID int
	// powerShell is true if that is the language of the agent's commands.
	powerShell bool
	warn       func(error)
}

func newCall(agent Agent, p payload, warn func(error)) *call {
	// Cursor also runs Claude Code's hooks. Both runs must be the same call of the same holder.
	if p.fromCursor {
		agent = Cursor
	}
	c := &call{payload: p, agent: agent, warn: warn}
	c.session = cmp.Or(p.conversation, p.session)
	c.names = dibs.Call{Agent: string(agent), Session: c.session}.Holder(os.Getenv)
	c.powerShell = runtime.GOOS == "windows" && agent != Claude && agent != Opencode
	switch strings.ToLower(p.tool) {
	case "powershell":
		c.kind, c.powerShell = runsCommand, true
	case "bash", "shell", "run_shell_command":
		c.kind = runsCommand
	case "edit", "write", "multiedit", "notebookedit", "write_file", "replace", "delete", "strreplace", "editnotebook":
		c.kind = editsFiles
	case "apply_patch", "applypatch", "patch":
		c.kind = appliesPatch
	}
	if c.cwd == "" && len(p.workspaces) > 0 {
		c.cwd = p.workspaces[0]
	}
	if c.cwd = fromURIPath(c.cwd); !filepath.IsAbs(c.cwd) {
		// Without a directory, relative paths lie in the top one, which nobody holds.
		own, _ := os.Getwd()
		c.cwd = within(own, c.cwd)
	}
	c.dir = within(c.cwd, p.input.workdir)
	return c
}

// fromURIPath mends the "/c:/dir" that Cursor gives on Windows.
func fromURIPath(path string) string {
	if rest, found := strings.CutPrefix(path, "/"); found && filepath.IsAbs(rest) && len(filepath.VolumeName(rest)) == len("c:") {
		return rest
	}
	return path
}

// within makes a path absolute. It leaves "..", which after a link is not a textual matter.
func within(dir, path string) string {
	switch path = fromURIPath(path); {
	case path == "":
		return dir
	case filepath.IsAbs(path):
		return path
	case os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	case path == "~" || path[0] == '~' && os.IsPathSeparator(path[1]):
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	}
	return dir + string(filepath.Separator) + path
}

// effects tells what the call would do.
func (c *call) effects() (effects shell.Effects) {
	paths := c.input.paths
	switch c.kind {
	case ignored:
		return effects
	case runsCommand:
		read := shell.Read
		if c.powerShell {
			read = shell.ReadPowerShell
		}
		return read(c.input.command, c.start())
	case appliesPatch:
		paths = append(paths, shell.PatchPaths(cmp.Or(c.input.patch, c.input.command))...)
	case editsFiles:
	}
	if len(paths) == 0 {
		paths = []string{c.dir}
	}
	deletes := strings.EqualFold(c.tool, "delete")
	for _, path := range paths {
		effects.Writes = append(effects.Writes, shell.Write{Place: shell.Place{Path: within(c.dir, path)}, NoFollow: deletes, Removes: deletes})
	}
	return effects
}

func (c *call) start() shell.Start { return shell.Start{Dir: c.dir, Getenv: os.Getenv} }

// forGuard names the call. It has a pid only if that is needed for want of a session.
func (c *call) forGuard() guard.Call {
	// Gemini CLI gives calls no id, but repeats their input in the event that follows.
	named := guard.Call{Session: c.session, Subagent: c.subagent, ID: cmp.Or(c.id, c.input.workdir+"\x00"+c.input.command)}
	if c.session == "" {
		named.AgentPID = c.pid()
	}
	return named
}

// holder is who calls.
func (c *call) holder() dibs.Holder {
	who := c.names
	who.PID = c.pid()
	return who
}

// pid returns the agent's process, with which its locks end.
func (c *call) pid() int {
	if c.agentPID == 0 {
		c.agentPID = findAgent(c.agent)
	}
	return c.agentPID
}

func findAgent(agent Agent) int {
	if pid, valid := dibs.ParsePID(os.Getenv("DIBS_HOLDER_PID")); valid {
		return pid
	}
	if pid, valid := dibs.ParsePID(os.Getenv("CLAUDE_PID")); valid && agent == Claude {
		if _, running := proc.Lookup(pid); running {
			return pid
		}
	}
	// An agent of another kind has only started this one.
	if pid, name := dibs.AgentProcess(os.Getenv); name == string(agent) {
		return pid
	}
	for process := range proc.Ancestors() {
		if process.OneLiner() == nil && process.Program() != "git" {
			return process.PID
		}
	}
	return os.Getppid()
}
