//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// agentsPerPeer work beside the fleet, through each peer.
	agentsPerPeer = 4
	hungLease     = "3"

	// Each command writes when it begins and ends. One that is stopped writes its end as it goes.
	journalled    = `echo "begin $1" >>.git/journal; trap 'echo "end $1" >>.git/journal' EXIT; trap exit TERM; `
	commitScript  = journalled + `git add -- "$1" && git commit --quiet --message "$1"`
	hangingScript = journalled + `sleep 600 & wait`
)

// sourceTree is the main job on real input, with an audit: a fleet commits to the Go distribution's src tree through
// gcl and the peers at once, while one holder is killed and one hangs.
func sourceTree(b *bench) {
	r := b.newRepository()
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	check(os.CopyFS(string(r), os.DirFS(must(filepath.EvalSymlinks(filepath.Join(root, "src"))))))
	r.git("add", "--all")
	r.git("commit", "--quiet", "--message", "Import")
	base := r.git("rev-parse", "HEAD")
	sources := strings.Split(r.git("ls-files", "*.go"), "\n")

	agents := slices.Repeat([]tool{b.gcl}, fleetAgents)
	for _, peer := range b.peers {
		agents = append(agents, slices.Repeat([]tool{peer}, agentsPerPeer)...)
	}
	var files []string
	for i := range len(agents) * fleetCommits {
		files = append(files, sources[i*len(sources)/(len(agents)*fleetCommits)])
	}
	fmt.Printf("  Go's src tree, %d files: %d agents use gcl and %d use peers, %d commits each.\n",
		strings.Count(r.git("ls-files"), "\n")+1, fleetAgents, len(agents)-fleetAgents, fleetCommits)

	began := time.Now()
	finished := make([]time.Duration, len(agents))
	var working sync.WaitGroup
	for i, t := range agents {
		working.Go(func() {
			for _, file := range files[i*fleetCommits:][:fleetCommits] {
				check(os.WriteFile(r.path(file), append(must(os.ReadFile(r.path(file))), "// edited\n"...), 0o666))
				check(t.command(r, "sh", "-c", commitScript, "sh", file).Run())
			}
			finished[i] = time.Since(began)
		})
	}
	recovered := r.killHolder(b.gcl)
	hungFor := r.hangHolder(b.gcl)
	working.Wait()

	holds := r.auditJournal()
	r.auditCommits(base, files)
	r.git("fsck", "--strict")
	fmt.Printf("  gcl's agents were done after %.1f s, and all after %.1f s.\n",
		slices.Max(finished[:fleetAgents]).Seconds(), slices.Max(finished).Seconds())
	fmt.Printf("  The next command began %s after the kill. The hung holder (lease %s s) exited 98 after %.2f s.\n",
		milliseconds(recovered), hungLease, hungFor.Seconds())
	fmt.Printf("  %d holds and none overlapped; %d commits, each once and with its own file; git fsck is clean.\n",
		holds, len(files))
}

func (r repository) journal() string {
	content, _ := os.ReadFile(r.path(".git/journal"))
	return string(content)
}

// killHolder returns the time from the kill to the start of the next command.
func (r repository) killHolder(t tool) time.Duration {
	until(func() bool { return strings.Count(r.journal(), "end ") >= fleetAgents/2 })
	victim := start(t.command(r, "sh", "-c", `echo killed >>.git/journal; exec sleep 600`))
	until(func() bool { return strings.Contains(r.journal(), "killed\n") })
	recovered := timed(func() {
		if !strings.HasSuffix(r.journal(), "killed\n") {
			panic("a command began while the holder that was to be killed still lived")
		}
		kill(victim)
		until(func() bool { return !strings.HasSuffix(r.journal(), "killed\n") })
	})
	_ = wait(victim)
	return recovered
}

// hangHolder returns the time from the start of the hung command to its wrapper's exit.
func (r repository) hangHolder(t tool) time.Duration {
	hung := t.command(r, "sh", "-c", hangingScript, "sh", "hung")
	hung.Env = append(hung.Environ(), "AGENT_LOCK_STALE_SECS="+hungLease)
	start(hung)
	until(func() bool { return strings.Contains(r.journal(), "begin hung\n") })
	return timed(func() {
		if exited, ok := errors.AsType[*exec.ExitError](wait(hung)); !ok || exited.ExitCode() != 98 {
			panic("the hung holder did not exit 98")
		}
	})
}

// auditJournal returns the number of holds, having checked that each ended before the next began.
func (r repository) auditJournal() (holds int) {
	open := ""
	for entry := range strings.Lines(r.journal()) {
		verb, name, _ := strings.Cut(strings.TrimSpace(entry), " ")
		switch {
		case verb == "end" && name == open:
			open = ""
		case verb != "end" && open == "":
			open = name
			holds++
		default:
			panic(fmt.Sprintf("holds overlap: %q while %q was running", entry, open))
		}
	}
	return holds
}

// auditCommits checks that each file was committed once, alone, and under its own message.
func (r repository) auditCommits(base string, files []string) {
	var want []string
	for _, file := range files {
		want = append(want, file+"\n\n"+file)
	}
	var got []string
	for commit := range strings.SplitSeq(r.git("log", "--name-only", "--format=%x00%s", base+"..")[1:], "\x00") {
		got = append(got, strings.TrimSpace(commit))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		panic(fmt.Sprintf("the history is not one commit for each file:\n%s", strings.Join(got, "\n--\n")))
	}
}
