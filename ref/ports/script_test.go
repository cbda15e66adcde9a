//go:build unix

package ports_test

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func portsDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs(".")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestScripts(t *testing.T) {
	dir := portsDir(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PORTS", dir)
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("AGENT_LOCK_PATH", filepath.Join(env.WorkDir, "lock"))
			env.Setenv("AGENT_LOCK_LOG", filepath.Join(env.WorkDir, "log"))
			return nil
		},
	})
}
