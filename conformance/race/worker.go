package race

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/process"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// Each schedule is played by a process of its own, in a pid namespace where the system allows one. That is for speed:
// an implementation may read the process table, every file that it opens for that is a call to be answered, and with
// all schedules in one table those would be most of the calls.
const (
	workerMode    = "race-schedule"
	isolationMode = "race-isolation"
)

func init() {
	helper.Register(workerMode, func(args []string) int { return exitCode(work(args[0])) })
	helper.Register(isolationMode, func([]string) int { return exitCode(finishIsolation()) })
}

func exitCode(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return helper.ExitBroken
	}
	return 0
}

// work plays a schedule in the current directory, and prints the outcome.
func work(encoded string) error {
	var plan schedule
	if err := errors.Join(finishIsolation(), json.Unmarshal([]byte(encoded), &plan)); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // The kernel names a descriptor's file without links.
	}
	if err != nil {
		return err
	}
	played, err := plan.play(dir)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(played)
}

// launcher starts a worker.
type launcher func(*exec.Cmd) error

func bestLauncher(ctx context.Context) launcher {
	tried, err := process.Run(ctx, process.Spec{Argv: helper.Command(isolationMode), Env: os.Environ(), Launch: startIsolated})
	if err != nil || tried.Code != 0 {
		return (*exec.Cmd).Start
	}
	return startIsolated
}

// play has a worker play a schedule.
func (launch launcher) play(ctx context.Context, plan schedule) (played outcome, err error) {
	encoded, err := json.Marshal(plan)
	if err != nil {
		return played, err
	}
	dir, err := os.MkdirTemp("", "gcl-race-")
	if err != nil {
		return played, err
	}
	defer func() { _ = sandbox.Remove(dir) }() // No fault of an implementation, and no reason to lose the verdict.
	worker, err := process.Run(ctx, process.Spec{
		Argv: helper.Command(workerMode, string(encoded)), Dir: dir, Env: os.Environ(), Launch: launch,
	})
	switch {
	case err != nil:
		return played, err
	case worker.Code != 0:
		return played, fmt.Errorf("a schedule cannot be played (%v): %s", worker.Exit, strings.TrimSpace(worker.Stderr))
	}
	err = json.Unmarshal([]byte(worker.Stdout), &played)
	return played, err
}
