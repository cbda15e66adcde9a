package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
)

// commands are described in testdata/guard/README.md.
var commands = map[string]script.Command{
	"worktree":   {Usage: "NAME", Run: func(c script.Call) { addWorktree(c.Box, c.Args[0]) }},
	"repository": {Usage: "PATH", Run: func(c script.Call) { addRepository(c.Box, c.Path(0)) }},
	"directory":  {Usage: "PATH", Run: func(c script.Call) { addRoot(c.Box, c.Path(0)) }},
	"locate":     {Usage: "VARIABLE ROOT [TEMP]", Run: locate},
	"ghost":      {Usage: "MARKER AGE [AGENT]", Run: ghost},
	"disown":     {Usage: "PATH", Run: disown},
	"held":       {Usage: "MARKER", Run: func(c script.Call) { expectHeld(c.Box, c.Path(0)) }},
	"renewed":    {Usage: "MARKER", Run: func(c script.Call) { awaitRenewal(c.Box, c.Path(0)) }},
	"gated":      {Usage: "! DIRECTORY", Run: gated},

	"take":     {Usage: "NAME", Run: func(c script.Call) { holds[c.Args[0]] = take(c.Box, c.Args[0]) }},
	"give":     {Usage: "NAME", Run: func(c script.Call) { holds[c.Args[0]].release() }},
	"slay":     {Usage: "NAME", Run: func(c script.Call) { holds[c.Args[0]].kill() }},
	"admitted": {Run: func(c script.Call) { c.Show(expectAdmitted(c.Box).actor) }},
	"refused":  {Run: func(c script.Call) { c.Show(expectRefused(c.Box).actor) }},
	"apart":    {Usage: "NAME NAME", Run: apart},
	"race":     {Usage: "RIVALS ROUNDS", Run: race},

	"as":        {Usage: "SESSION [SUBAGENT]", Run: actAs},
	"anonymous": {Run: func(script.Call) { withoutSessionVariable = true }},
	"before":    {Usage: "CALL allow|deny COMMAND", Run: before},
	"detach":    {Usage: "COMMAND [background]", Run: detach},
	"after":     {Usage: "CALL [EVENT]", Run: after},
	"event":     {Usage: "EVENT", Run: func(c script.Call) { caller.announce(c.Box, c.Args[0]) }},
	"fake":      {Usage: "PROGRAM", Run: fake},
	"install":   {Usage: "NAME [STEP...]", Run: install},
	"within":    {Usage: "NAME SCRIPT", Run: within},
}

// The state of the one case that a worker plays.
var (
	holds = map[string]*attempt{}
	calls = map[string]call{}
	// caller is who makes the next call.
	caller = call{session: "session-a", id: "turn"}
)

func locate(c script.Call) {
	c.Script.Setenv(c.Args[0], markerIn(append(c.Args, tempDir(c.Box))[2], c.Path(1)))
}

func ghost(c script.Call) {
	plantGhost(c.Box, c.Path(0), c.Number(c.Args[1]), append(c.Args, "ghost")[2])
}

func disown(c script.Call) {
	const nobody = 65534
	if os.Geteuid() == nobody || os.Lchown(c.Path(0), nobody, nobody) != nil {
		c.Skip("needs the right to give a file to another user")
	}
}

func gated(c script.Call) {
	dir, err := os.Open(c.Path(0))
	c.Check(err)
	defer dir.Close()
	c.Assert(sandbox.TryFlock(dir, false) != nil, c.Path(0)+" is locked exclusively", c.Path(0)+" is not locked")
}

func apart(c script.Call) {
	first, _ := c.Ran(c.Args[0])
	if _, started := c.Ran(c.Args[1]); started && process.Alive(first.Pid) {
		c.Fail(fmt.Sprintf("the command of %s starts after that of %s has ended", c.Args[1], c.Args[0]), "both were running")
	}
}

// race lets rivals loose on a stale marker.
func race(c script.Call) {
	for range c.Number(c.Args[1]) {
		plantGhost(c.Box, markerIn(tempDir(c.Box), c.Work), staleAge, "ghost")
		rivals := make([]*attempt, c.Number(c.Args[0]))
		for i := range rivals {
			rivals[i] = begin(c.Box, fmt.Sprint("rival-", i))
		}
		winner := winnerOf(c.Box, rivals)
		if winner == nil {
			c.Fail("one takes the stale marker over", "all were refused")
		}
		winner.release()
	}
}

func actAs(c script.Call) {
	caller.session, caller.subagent = c.Args[0], append(c.Args, "")[1]
	enterSession(c.Box, caller.session)
}

func before(c script.Call) {
	made := caller
	made.id, made.command = c.Args[0], c.Unescape(c.Args[2])
	calls[made.id] = made
	hook := made.send(c.Box, eventBefore)
	if answer := map[bool]string{true: "allow", false: "deny"}[isAllowed(c.Box, hook)]; answer != c.Args[1] {
		c.Fail(fmt.Sprintf("the answer to %q is %s", made.command, c.Args[1]), "it is "+answer)
	}
	c.Show(hook)
}

func after(c script.Call) { calls[c.Args[0]].announce(c.Box, append(c.Args, eventAfter)[1]) }

// detach makes a call whose install starts only after the call has ended, unless it is denied.
func detach(c script.Call) {
	made := caller
	made.command, made.background = c.Args[0], len(c.Args) > 1
	if isAllowed(c.Box, made.send(c.Box, eventBefore)) {
		made.announce(c.Box, eventAfter)
		startInstall(c, "detached", nil)
		expectHeld(c.Box, markerIn(tempDir(c.Box), c.Work))
	}
}

// fake puts a program on PATH that does nothing.
func fake(c script.Call) {
	c.Check(os.WriteFile(filepath.Join(c.Marks, c.Args[0]), []byte("#!/bin/sh\n"), 0o777))
	c.Set("PATH=" + c.Marks + string(os.PathListSeparator) + os.Getenv("PATH"))
}

func install(c script.Call) { startInstall(c, c.Args[0], c.Args[1:]) }

// startInstall starts a process that is listed as `npm install`: a shell under that name, with a script under that name.
// The script takes the steps under `run`, or with none waits for `finish`.
func startInstall(c script.Call, name string, steps []string) {
	argv := helper.Do("mark", filepath.Join(c.Marks, name+".ran"), "await", filepath.Join(c.Marks, name+".go"))
	if len(steps) > 0 {
		argv = c.RunCommand(name, steps...)
	}
	for i, word := range argv {
		argv[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	c.Check(os.WriteFile(filepath.Join(c.Dir, "install"), []byte(strings.Join(argv, " ")+"\nexit $?\n"), 0o666))
	npm := filepath.Join(c.Marks, "npm")
	c.Check(os.Symlink("/bin/sh", npm))
	c.Launch(name, process.Spec{Argv: []string{npm, "install"}}).AwaitRun()
}

// within starts `run` with a shell script, whose arguments are the command line of a second `run`.
func within(c script.Call) {
	c.Set("MARKS="+c.Marks, "HELPER="+helper.Do()[0])
	inner := c.RunCommand(c.Args[0]+"-inner", "--wait=0")
	c.Launch(c.Args[0], process.Spec{Argv: c.Impl.Run(append([]string{"sh", "-c", c.Args[1], "sh"}, inner...))})
}
