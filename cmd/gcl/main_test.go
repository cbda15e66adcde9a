package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// binDir has gcl and git-commit-lock, built as users get them. It is first on the PATH of every test.
var binDir string

func TestMain(m *testing.M) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

func prepare() (err error) {
	if binDir, err = os.MkdirTemp("", "gcl-bin"); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-o", binDir+string(filepath.Separator), ".", "../git-commit-lock")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building gcl: %w\n%s", err, output)
	}
	// A background job or nohup has these ignored, which children would inherit. One that is caught they do not.
	for _, ending := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(ending) {
			signal.Notify(make(chan os.Signal, 1), ending)
		}
	}
	// The tests may themselves be running in a git hook, or under the lock.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "AGENT_LOCK_") {
			os.Unsetenv(name)
		}
	}
	for name, value := range gitEnvironment {
		os.Setenv(name, value)
	}
	return os.Setenv("PATH", binDir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// gitEnvironment keeps the user's own git configuration out of the tests.
var gitEnvironment = map[string]string{
	"GIT_CONFIG_GLOBAL":   os.DevNull,
	"GIT_CONFIG_NOSYSTEM": "1",
	"GIT_AUTHOR_NAME":     "agent",
	"GIT_AUTHOR_EMAIL":    "agent@example.invalid",
	"GIT_COMMITTER_NAME":  "agent",
	"GIT_COMMITTER_EMAIL": "agent@example.invalid",
}
