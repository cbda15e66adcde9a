//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// commitFile returns the tool's way to commit one file: gcl's own command, or else git's two under the lock.
func (b *bench) commitFile(t tool, r repository, file string) *exec.Cmd {
	if t.name == b.gcl.name {
		return r.command(t.prefix[0], "commit", "--message", file, "--", file)
	}
	return t.addAndCommit(r, file)
}

func (r repository) addHook() {
	check(os.WriteFile(r.path(".git/hooks/pre-commit"), []byte("#!/bin/sh\n"), 0o777))
}

func commitFleet(b *bench) {
	tools := []tool{b.flock, b.gcl}
	for _, hooked := range []bool{false, true} {
		if hooked {
			fmt.Println("  The same with an empty pre-commit hook.")
		} else {
			fmt.Println("  32 agents make 4 commits each with `gcl commit`. Goal: at most 1.1x flock around git.")
		}
		results := inTurns(tools, 7, func(t tool) samples {
			r := b.newRepository()
			if hooked {
				r.addHook()
			}
			return samples{r.commitAsFleet(func(file string) *exec.Cmd { return b.commitFile(t, r, file) })}
		})
		for i, t := range tools {
			printRow(t.name, results[i], results[0], "")
		}
	}
}

func commitSizes(b *bench) {
	fmt.Println("  One commit of one file. Goal on 100,000 files: at most 1.2x plain git without hooks, 2x with one.")
	tools := []tool{{name: "git", prefix: []string{must(exec.LookPath("env"))}}, b.gcl}
	for _, files := range []int{100, 100_000} {
		r := b.newRepository()
		r.fill(files)
		edits := 0
		measure := func(t tool) samples {
			edits++
			file := filledPath(edits * 37 % files)
			check(os.WriteFile(r.path(file), fmt.Appendln(nil, "edit", edits), 0o666))
			cmd := b.commitFile(t, r, file)
			return samples{timed(func() { check(cmd.Run()) })}
		}
		for _, hooks := range []string{"no hooks", "a hook"} {
			results := inTurns(tools, 21, measure)
			for i, t := range tools {
				printRow(fmt.Sprintf("%s, %d files, %s", t.name, files, hooks), results[i], results[0], "")
			}
			r.addHook()
		}
	}
}

func filledPath(n int) string { return fmt.Sprintf("part-%d/package-%d/file-%d.txt", n/2500, n/50, n) }

// fill commits a tree of small files, fifty to a directory.
func (r repository) fill(files int) {
	for n := range files {
		path := r.path(filledPath(n))
		check(os.MkdirAll(filepath.Dir(path), 0o777))
		check(os.WriteFile(path, fmt.Appendln(nil, n%100), 0o666))
		// Git reads a file again and again while it is as new as the index.
		check(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	r.git("add", "--all")
	r.git("commit", "--quiet", "--message", "Fill")
}
