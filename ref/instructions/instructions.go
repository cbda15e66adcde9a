// Package instructions keeps a block that tells coding agents how to commit in a checkout's AGENTS.md, CLAUDE.md or
// GEMINI.md. Removing the block leaves the file as it was before, byte for byte.
package instructions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

const sharedFile = "AGENTS.md"

// Home returns the directory in which agents look for their instructions: the top of the current checkout.
func Home(ctx context.Context) (string, error) {
	top, err := gitdir.WorkTree(ctx)
	if err != nil {
		return "", fmt.Errorf("git finds no working tree here: %w", err)
	}
	return top, nil
}

// filesOf returns the files that an agent reads, the usual one first. No agent stands for all of them.
func filesOf(agent string) []string {
	switch agent {
	case "":
		return slices.Concat([]string{sharedFile}, filesOf("claude"), filesOf("gemini"))
	case "claude":
		return []string{"CLAUDE.md", ".claude/CLAUDE.md"}
	case "gemini":
		return []string{"GEMINI.md"}
	}
	return []string{sharedFile}
}

// Action is what became of the block in one file.
type Action string

// The actions, each of which reads well after a file's name.
const (
	Added     Action = "added the instructions"
	Updated   Action = "updated the instructions"
	Unchanged Action = "the instructions are up to date"
	Removed   Action = "removed the instructions"
	Deleted   Action = "deleted, since it had only the instructions"
)

// A Change is what was done to one file.
type Change struct {
	// Path is that of the file itself, not of a link to it.
	Path   string
	Action Action
}

// Install puts the block in each of the agent's files that exists in the directory, or else in a new one. A file that
// links to another or imports AGENTS.md gets it from there. If any file cannot be read or has damaged markers, none is
// changed.
func Install(dir, agent string) ([]Change, error) {
	files, err := readFiles(dir, agent, false)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, f := range files {
		raw, action := f.encode(f.text.withBlock(f.block, f.Info == nil)), Added
		if raw == f.Content {
			action = Unchanged
		} else if f.block.to > 0 {
			action = Updated
		}
		if action != Unchanged {
			if err := f.Write(raw); err != nil {
				return changes, err
			}
		}
		changes = append(changes, Change{f.Path, action})
	}
	return changes, nil
}

// Remove undoes Install, but for files that the staying agents read too. It deletes no file through a link.
func Remove(dir, agent string, staying ...string) ([]Change, error) {
	files, err := readFiles(dir, agent, true)
	if err != nil {
		return nil, err
	}
	for _, other := range staying {
		needed, _ := readFiles(dir, other, true) // A file that cannot be read is none of the above.
		files = slices.DeleteFunc(files, func(f *file) bool { return slices.ContainsFunc(needed, f.isSame) })
	}
	var changes []Change
	for _, f := range files {
		rest, action := f.text.withoutBlock(f.block), Removed
		if len(rest.lines) == 0 && f.block.note == newFileNote && !f.linked {
			action, err = Deleted, osfile.Remove(f.Path)
		} else {
			err = f.Write(f.encode(rest))
		}
		if err != nil {
			return changes, err
		}
		changes = append(changes, Change{f.Path, action})
	}
	return changes, nil
}

// Installed tells whether any instruction file in the directory has the block.
func Installed(dir string) bool {
	files, _ := readFiles(dir, "", true)
	return len(files) > 0
}

// readFiles returns the files that should have the block, or only those that do, each once.
func readFiles(dir, agent string, withBlock bool) ([]*file, error) {
	names := slices.DeleteFunc(filesOf(agent), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err != nil
	})
	if len(names) == 0 {
		names = filesOf(agent)[:1]
	}
	var files []*file
	for i := 0; i < len(names); i++ {
		name := names[i]
		f, err := readFile(filepath.Join(dir, name))
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", name, err)
		}
		// Where git cannot make symbolic links, it checks one out as a file that holds the target.
		shared := strings.Repeat("../", strings.Count(name, "/")) + sharedFile
		delegates := name != sharedFile && (f.text.imports(shared) || strings.TrimPrefix(f.Content, "./") == shared)
		if delegates {
			names = append(names, sharedFile)
		}
		if (f.block.to > 0 || !withBlock && !delegates) && !slices.ContainsFunc(files, f.isSame) {
			files = append(files, f)
		}
	}
	return files, nil
}
