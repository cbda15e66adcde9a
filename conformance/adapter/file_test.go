package adapter

import (
	"path/filepath"
	"slices"
	"testing"
)

func FuzzAdapter(f *testing.F) {
	f.Add([]byte("\ufeffprogram = 'a.py'\r\ninterpreter = ['{dir}/python']\nshell = 'NONE'\n[env]\nA = '{dir}'\n"))
	f.Add([]byte("program = 'a'\ninterpreter = []\ncapabilities = []\nunknown.key = 1\n"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		parsed, err := parseAdapter(content, dir)
		if err == nil && (!filepath.IsAbs(parsed.Program) || !slices.Contains([]Shell{"", NoShell, Bash, PowerShell}, parsed.Shell)) {
			t.Errorf("accepted as %+v", parsed)
		}
	})
}
