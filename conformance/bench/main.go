//go:build linux

// Command bench times gcl and other implementations beside flock(1), as whole processes and in one run.
//
//	bench [-only NAME,...] GCL [PEER...]
//
// A PEER is another program with the same `run` command, such as a script. `make bench` builds and runs this.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A scenario measures one kind of work and prints its figures.
type scenario struct {
	name string
	run  func(*bench)
}

var scenarios = []scenario{
	{"uncontended", uncontended},
	{"hand-off", handOff},
	{"fleet", fleet},
	{"commit-fleet", commitFleet},
	{"commit-sizes", commitSizes},
	{"recovery", recovery},
	{"courtesy", courtesy},
	{"crowd", crowd},
	{"source-tree", sourceTree},
}

// A bench is one run: its tools, and the directory for its repositories.
type bench struct {
	flock, gcl tool
	peers      []tool
	scratch    string
}

func main() {
	only := flag.String("only", "", "run only these scenarios, separated by commas")
	flag.Parse()
	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return *only != "" && !slices.Contains(strings.Split(*only, ","), s.name)
	})
	if flag.NArg() == 0 || len(chosen) == 0 {
		fmt.Fprint(os.Stderr, "usage: bench [-only NAME,...] GCL [PEER...]\nscenarios:")
		for _, s := range scenarios {
			fmt.Fprint(os.Stderr, " ", s.name)
		}
		fmt.Fprintln(os.Stderr)
		os.Exit(2)
	}
	isolateGit()
	b := &bench{flock: flockTool(), gcl: protocolTool(flag.Arg(0)), scratch: must(os.MkdirTemp("", "gcl-bench"))}
	for _, path := range flag.Args()[1:] {
		b.peers = append(b.peers, protocolTool(path))
	}
	defer os.RemoveAll(b.scratch)
	defer killStarted()
	for _, s := range chosen {
		fmt.Printf("\n%s\n", s.name)
		s.run(b)
	}
}

// all returns the tools with flock, the floor, first.
func (b *bench) all() []tool { return append([]tool{b.flock, b.gcl}, b.peers...) }

func isolateGit() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "AGENT_LOCK_") {
			check(os.Unsetenv(name))
		}
	}
	check(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull))
	check(os.Setenv("GIT_CONFIG_NOSYSTEM", "1"))
}

// A repository is the path of a scratch checkout.
type repository string

func (b *bench) newRepository() repository {
	r := repository(must(os.MkdirTemp(b.scratch, "repository")))
	r.git("init", "--quiet")
	r.git("config", "user.name", "agent")
	r.git("config", "user.email", "agent@example.invalid")
	r.git("config", "gc.auto", "0")
	r.git("commit", "--quiet", "--allow-empty", "--message", "Start")
	return r
}

func (r repository) path(name string) string { return filepath.Join(string(r), name) }

func (r repository) git(args ...string) string {
	output, err := r.command("git", args...).CombinedOutput()
	if err != nil {
		panic(fmt.Errorf("git %v: %w\n%s", args, err, output))
	}
	return strings.TrimSpace(string(output))
}

// check and must end the run: a benchmark that went wrong has no figure to report.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
