//go:build unix

package main_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
)

func TestHookSendsAWriterFromAHeldCheckoutToAWorktree(t *testing.T) {
	forEachHookAgent(t, func(t *testing.T, kind string) {
		w := newHookWorld(t, awkwardName)
		holder, a := w.holder("fix the parser"), w.agent(kind, "other")
		w.Expect(holder.writes("sub/a")).To(BeEmpty())
		w.Expect(a.runs("cat sub/a; git status")).To(BeEmpty())
		w.Expect(a.runs("touch b")).To(ContainSubstring("held by claude"))
		reason := a.writes("sub/new/b")
		w.Expect(reason).To(MatchRegexp(`held by claude \(pid %d\) on .* since .*; work: fix the parser`, holder.process.Process.Pid))
		w.Expect(proposed(reason)).To(HaveLen(1))
		a.obeys(proposed(reason)...)
		w.Expect(a.inWorktree().writes("sub/new/b")).To(BeEmpty())
		holder.die()
		w.Expect(a.writes("sub/new/b")).To(BeEmpty())
	})
}

func TestHookProposesToWaitWhereAWorktreeIsNoWayOut(t *testing.T) {
	w := newHookWorld(t, "nest/r")
	w.shell(`rm -rf "$REPO/.git"; git init -q "$REPO"`)
	holder, a := w.holder("work"), w.agent("claude", "other")
	advice := proposed(a.writes("f"))
	w.Expect(proposed(a.runs("rm -r " + w.path("nest")))).To(Equal(advice))
	w.Expect(w.shell(advice[0])).To(HavePrefix("held by claude"))
	holder.ends("SessionEnd", "")
	w.Expect(w.shell(advice[0])).To(HavePrefix("free"))
	w.Expect(a.writes("f")).To(BeEmpty())
}

func TestHookFindsTheDirectoryThatIsWritten(t *testing.T) {
	w := newHookWorld(t, "nest/held")
	w.holder("work")
	w.shell(`git init -q mine; ln -s "$REPO/sub/a" mine/file; ln -s "$REPO/sub" mine/dir; ln -s "$REPO/new" mine/dangling
		ln -s ../nest mine/up; ln -s "$REPO" home/held; ln -s "$PWD/mine" "$REPO/out"; gcl dibs exclude "$REPO/build"`)
	a := w.agent("claude", "other")
	a.cwd = w.path("mine")
	for command, denied := range map[string]bool{
		"cd ../nest/held && touch f": true, "(cd ../nest/held); touch f": false, "touch a b file": true, "touch dangling": true,
		"touch dir/../f": true, "rm file dir": false, "rm ../nest/held/out": true, "touch ../nest/held/out/f": false,
		"sed -i s/a/b/ dir/a": true, "git -C dir pull": true, "cd dir; git apply p": true, "cd dir; git stash": true,
		"cd dir; npm i": true, "sh -c 'rm dir/a'": true, "echo `touch dir/f`": true, "if :; then rm dir/a; fi": true,
		"tee f <dir/a": false, "touch ~/held/f": true, "rm -rf ../nest": true, "mv ../nest ../moved": true, "rm -f ../nest/*.log": false,
		"touch new/a new/../../nest/held/x/y": true, "mkdir -p new/a dangling/x/y": true,
		"rm -rf ../*": true, "rm -r ../nest/h*": true, "sed -i s/a/b/ ../nest/*/sub/a": true, "rm ../*/other/*": false,
		"for d in ../nest/*/; do git -C $d pull; done": true, "find ../nest -name '*.o' -delete": true,
		"rm -rf ../nest/": true, "mv ../nest/ ../moved": true, "mv -t .. ../nest": true, "rm -rf up/": true, "rm -rf up": false,
		"mv f ../nest": false, "mv f ../nest/": false, "mv -t ../nest f": false, "ln -s f ../nest": false, "mv f ../nest/held": true,
		`python3 -c 'import shutil; shutil.rmtree("../nest")'`: true, `rm -rf "../nest/$(cat name)"`: false,
		"pwsh -c 'Remove-Item -Recurse ../nest/*'": true, "pwsh -c 'Remove-Item ../nest/*.log'": false,
		"mkdir ../nest/held/build": false, "mkdir ../nest/held/build ../nest/held/built": true,
	} {
		isDenied := a.runs(command) != ""
		w.Expect(isDenied).To(Equal(denied), command)
	}
	patch := "*** Begin Patch\r\n*** Update File: own\r\n*** Move to: dir/b\r\n*** End Patch\r\n"
	for _, c := range []struct {
		kind, tool string
		input      any
	}{
		{"claude", "Edit", hookFields{"file_path": w.path("mine/file")}},
		{"claude", "MultiEdit", hookFields{"files": []hookFields{{"path": "own"}, {"path": "~/held/f"}}}},
		{"claude", "NotebookEdit", hookFields{"notebook_path": "dir/n.ipynb"}},
		{"claude", "PowerShell", hookFields{"command": "Set-Content -Path dir/f -Value 1"}},
		{"codex", "apply_patch", patch},
		{"codex", "Bash", hookFields{"command": "touch f", "workdir": "dir"}},
		{"gemini", "replace", hookFields{"file_path": "file"}},
		{"gemini", "run_shell_command", hookFields{"command": "touch f", "dir_path": "dir"}},
		{"cursor", "Delete", hookFields{"path": "dir/a"}},
		{"cursor", "Shell", hookFields{"command": "touch f", "working_directory": w.repo}},
		{"opencode", "apply_patch", hookFields{"patchText": patch}},
		{"opencode", "edit", hookFields{"workdir": w.repo}},
	} {
		a.kind = c.kind
		w.Expect(a.send(a.says().before, c.tool, "id", c.input)).To(ContainSubstring("held by claude"), "%v", c)
	}
	w.Expect(a.send(a.says().before, "read", "id", hookFields{"filePath": "dir/a"})).To(BeEmpty())
}

func TestHookLetsPatternsPassAHiddenWorktree(t *testing.T) {
	w := newHookWorld(t, "r")
	w.shell(`git -C "$REPO" worktree add -q .trees/theirs`)
	holder, a := w.agent("claude", "holder"), w.agent("claude", "s")
	holder.obeys("gcl dibs claim .trees/theirs --session holder --description work")
	w.Expect(a.runs("rm -rf * && rg -l a | xargs sed -i s/a/b/")).To(BeEmpty())
	w.Expect(a.runs("rm -rf .trees/*")).To(ContainSubstring("work: work"))
}

func TestHookTellsANewConversationHowToEndTheDibsOfTheLast(t *testing.T) {
	w := newHookWorld(t, "r")
	a := w.holder("work")
	a.session = "next"
	advice := proposed(a.writes("f"))
	w.Expect(advice).To(HaveLen(2))
	a.obeys(advice[1])
	w.Expect(a.writes("f")).To(BeEmpty())
}

func TestHookKnowsOnlyTheHolderForTheHolder(t *testing.T) {
	w := newHookWorld(t, "r").exclusive()
	const seat = "DIBS_OWNER=seat"
	holder := w.agent("claude", "first", seat, "DIBS_DESCRIPTION=work")
	w.Expect(holder.writes("f")).To(BeEmpty())
	subagent, sibling := holder, holder
	subagent.subagent = "helper"
	sibling.session, sibling.hookEnv = "second", []string{holder.hookEnv[0], "DIBS_DESCRIPTION=more"}
	w.Expect(subagent.writes("f")).To(BeEmpty())
	for name, a := range map[string]hookAgent{
		"no session": w.agent("claude", ""), "same owner, other agent": w.agent("gemini", "g", seat), "same process": sibling,
	} {
		w.Expect(a.writes("f")).To(ContainSubstring("held by claude"), name)
		a.ends(a.says().exit, "")
	}
	resumed := w.agent("claude", "resumed", seat)
	w.Expect(resumed.writes("f")).To(BeEmpty())
	holder.die()
	w.Expect(w.dibs()).To(ContainSubstring("[alive]"))
}

func TestHookInExclusiveModeProposesAClaimThatLasts(t *testing.T) {
	forEachHookAgent(t, func(t *testing.T, kind string) {
		w := newHookWorld(t, awkwardName).exclusive()
		a, other := w.agent(kind, "-session's $(touch injected)"), w.agent(kind, "other")
		w.Expect(a.runs("ls >/tmp/listing; git log")).To(BeEmpty())
		reason := a.writes("f")
		w.Expect(reason).To(ContainSubstring("no dibs registered for you"))
		a.obeys(strings.Replace(proposed(reason)[0], "NAME THE CHANGE", "rename a flag", 1))
		// The shell that claimed has ended, and the agent has not written yet.
		reason = other.writes("f")
		w.Expect(reason).To(MatchRegexp(`held by %s \(pid %d\).*work: rename a flag`, kind, a.process.Process.Pid))
		w.Expect(a.writes("f")).To(BeEmpty())
		w.Expect(a.runs("git add -A")).To(BeEmpty())
		other.obeys(proposed(reason)...)
		w.Expect(other.inWorktree().writes("f")).To(BeEmpty())

		a.ends(a.says().turnEnd, "")
		other.ends(a.says().exit, "")
		w.Expect(w.dibs()).To(ContainSubstring("[alive]"))
		a.ends(a.says().exit, "")
		w.Expect(w.dibs()).To(HavePrefix("free"))
	})
}

func TestHookRebindsAClaimOfWhichItHeardNothing(t *testing.T) {
	w := newHookWorld(t, "r").exclusive()
	a := w.agent("claude", "s")
	w.shell(proposed(a.writes("f"))[0])
	w.Expect(a.writes("f")).To(BeEmpty())
	w.Expect(w.dibs()).To(MatchRegexp(`pid %d\).*NAME THE CHANGE \[alive\]`, a.process.Process.Pid))
}

func TestHookClaimsForOneOfManyAgentsWithADescription(t *testing.T) {
	w := newHookWorld(t, "r").exclusive()
	agents, answers := make([]hookAgent, 8), make([]string, 8)
	for i := range agents {
		// Half of them are conversations in one editor.
		if agents[i] = w.agent("cursor", fmt.Sprint("s", i), "DIBS_DESCRIPTION=work"); i%2 == 0 {
			agents[i].hookEnv = agents[0].hookEnv
		}
	}
	for range 3 {
		var all sync.WaitGroup
		for i, a := range agents {
			all.Go(func() {
				answers[i], _, _ = a.run(a.payload("preToolUse", "Write", "id", hookFields{"path": "f"}), "cursor")
			})
		}
		all.Wait()
		var winners, losers []string
		w.Expect(answers).To(ContainElement(BeEmpty(), &winners))
		w.Expect(answers).To(ContainElement(ContainSubstring("held by cursor"), &losers))
		w.Expect([]int{len(winners), len(losers)}).To(Equal([]int{1, len(agents) - 1}))
		for _, a := range agents {
			a.ends("sessionEnd", "")
		}
	}
}

func TestHookClaimsNothingForACallThatItDenies(t *testing.T) {
	w := newHookWorld(t, "r")
	w.holder("work")
	w.shell(`git init -q free; git -C free config gcl.mode exclusive`)
	w.Expect(w.agent("claude", "s", "DIBS_DESCRIPTION=work").runs("touch ../free/f f")).To(ContainSubstring("held by"))
	w.Expect(w.shell("gcl dibs check free")).To(HavePrefix("free"))
}

func TestHookOutsideGitGoesByTheUsersSettings(t *testing.T) {
	w := newHookWorld(t, "r")
	w.env = append(w.env, "GIT_CONFIG_GLOBAL="+w.path("home/config"))
	w.shell("mkdir notes; git config --global gcl.mode exclusive")
	a, other := w.agent("claude", "s", "DIBS_DESCRIPTION=work"), w.agent("claude", "other")
	w.Expect(a.writes("../notes/f")).To(BeEmpty())
	w.Expect(other.runs("touch /f /tmp/f")).To(BeEmpty())
	w.Expect(w.shell(proposed(other.writes("../notes/f"))[0])).To(ContainSubstring("work: work"))

	codex := w.agent("codex", "c")
	codex.cwd = "/tmp"
	codex.obeys(proposed(codex.runs("false && touch f || :"))...)
}

func TestHookKeepsCodexFromClaimingADirectoryThatItOnlyGuesses(t *testing.T) {
	w := newHookWorld(t, "r")
	a := w.agent("codex", "s", "DIBS_DESCRIPTION=work")
	w.Expect(a.runs("touch f")).To(BeEmpty())
	w.exclusive()
	w.Expect(a.runs("tee /tmp/f <in.txt")).To(BeEmpty())
	for _, command := range []string{"touch f", "git pull", "npm ci", `touch "$(name)"`} {
		w.Expect(a.runs(command)).To(ContainSubstring("workdir"), command)
	}
	w.Expect(w.dibs()).To(HavePrefix("free"))
	a.obeys(proposed(a.runs("touch f"))...)
	w.Expect(a.runs("touch f")).To(BeEmpty())
	a.ends("SessionEnd", "")
	w.Expect(a.runs("cd " + w.repo + ` && touch f "$(name)"`)).To(BeEmpty())
	w.Expect(w.dibs()).To(ContainSubstring("held by codex"))
}

func TestHookFindsItsAgentAndClaimsForCodexsSandbox(t *testing.T) {
	w := newHookWorld(t, "r").exclusive()
	a := w.agent("codex", "s")
	claim := a.payload("PreToolUse", "Bash", "id", hookFields{"command": proposed(a.writes("f"))[0]})
	write := a.payload("PreToolUse", "apply_patch", "id", hookFields{"command": "*** Add File: f"})
	w.env = append(w.env, "CLAIM="+string(claim), "WRITE="+string(write), "DIBS_DESCRIPTION=work")
	// The first is known by its name, and the second for being the first ancestor that is no `sh -c`.
	for name, payload := range map[string]string{"codex": "$CLAIM", "editor": "$WRITE"} {
		script := `echo "` + payload + `" | sh -c 'git commit-lock hook codex; :'; gcl dibs check "$REPO" | grep "(pid $$)"; gcl dibs release "$REPO"`
		w.Expect(os.WriteFile(w.path("script"), []byte(script), 0o666)).To(Succeed())
		w.Expect(w.shell(`ln -s "$BASH" bin/` + name + "; " + name + " -e script")).To(ContainSubstring("[alive]"))
	}
}

func TestHookRequiresAWorktreeWhereToldTo(t *testing.T) {
	w := newHookWorld(t, awkwardName)
	w.env = append(w.env, "GIT_CONFIG_GLOBAL="+w.path("home/config"))
	w.shell("git config --global laicluse.requireWorktree yes")
	a := w.agent("claude", "s")
	w.holder("work")
	w.Expect(a.writes("f")).To(ContainSubstring("held by claude"))
	w.shell(`gcl dibs exclude "$PWD"`)
	reason := a.writes("f")
	w.Expect(reason).To(HavePrefix("[dibs/worktree-required]"))
	a.obeys(proposed(reason)...)
	w.Expect(a.inWorktree().writes("f")).To(BeEmpty())
	w.Expect(a.writes("../f")).To(BeEmpty())
	w.shell(`git -C "$REPO" config laicluse.requireWorktree false`)
	w.Expect(a.writes("f")).To(BeEmpty())
}

func TestHookWithOccupancyOffLeavesDibsAlone(t *testing.T) {
	w := newHookWorld(t, "r").exclusive()
	w.shell(`git -C "$REPO" config laicluse.requireWorktree true`)
	holder, a := w.holder("work"), w.agent("codex", "s", "DIBS_OCCUPANCY=off")
	w.Expect(a.runs("touch f")).To(BeEmpty())
	w.Expect(a.runs("git reset --hard")).To(ContainSubstring("held by claude"))
	w.Expect(a.runs("npm ci &")).To(ContainSubstring("guard run"))
	holder.hookEnv = append(holder.hookEnv, "DIBS_OCCUPANCY=off")
	holder.ends("SessionEnd", "")
	w.Expect(w.dibs()).To(ContainSubstring("[alive]"))
}

func TestHookDeniesWholeTreeCommandsWithoutDibs(t *testing.T) {
	w := newHookWorld(t, "it's a repository")
	a := w.agent("claude", "s")
	commands := []string{"git add -A", "git commit -am x", "git stash", "git reset --hard", "git restore .", "git clean -fd", "gcl run -- git add ."}
	for _, command := range commands {
		w.Expect(a.runs(command)).To(ContainSubstring("git commit-lock commit -m"), command)
	}
	for _, command := range []string{"git add sub/a", "git stash list", "git init new && cd new && git add -A", "cd .. && git add -A"} {
		w.Expect(a.runs(command)).To(BeEmpty(), command)
	}
	w.shell(`cd "$REPO"; echo mine >sub/b; echo mistake >sub/a; echo theirs >c`)
	advice := proposed(a.runs("cd sub && git reset --hard"))
	w.Expect(advice).To(HaveLen(3))
	a.obeys(strings.Replace(advice[0], "PATH...", "b", 1), strings.Replace(advice[1], "PATH...", "a", 1))
	w.Expect(w.shell(`cd "$REPO"; git status --short; git show --format= --name-only`)).To(Equal("?? c\nsub/b\n"))
	a.obeys(advice[2])
	for _, command := range commands {
		w.Expect(a.runs(command)).To(BeEmpty(), command)
	}
}

func TestHookKeepsAHoldersTextAsText(t *testing.T) {
	w := newHookWorld(t, "r")
	w.holder("work")
	locks, _ := os.ReadDir(w.path("home/.laicluse/locks"))
	w.Expect(locks).To(HaveLen(1))
	record := `{"pid":1,"hostname":"far","realpath":"\n    touch injected","agent":"\u001b[2J\u202e","description":"\n    touch injected` +
		strings.Repeat("é", 100_000) + `"}`
	w.Expect(os.WriteFile(w.path("home/.laicluse/locks/"+locks[0].Name()), []byte(record), 0o666)).To(Succeed())
	reason := w.agent("claude", "s").writes("f")
	w.Expect(proposed(reason)).To(ConsistOf(HavePrefix("git -C")))
	w.Expect(reason).NotTo(MatchRegexp("[\x1b\u202e]"))
	w.Expect(len(reason)).To(BeNumerically("<", 2000))
}
