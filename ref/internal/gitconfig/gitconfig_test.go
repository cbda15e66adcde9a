package gitconfig

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	key       = "gcl.mode"
	exclusive = "[gcl]\n\tmode = exclusive\n"
	shared    = "[gcl]\n\tmode = shared\n"
)

// TestMain fixes the seed of the property test. -rapid.seed=0 picks a new one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// newHome returns a home directory with a repository in r, and makes it all that git sees.
func newHome(t *testing.T) (home, gitDir string) {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || name == "XDG_CONFIG_HOME" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_SYSTEM", filepath.Join(home, "system"))
	if output, err := exec.Command("git", "init", "-q", "--template=", filepath.Join(home, "r")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return home, filepath.Join(home, "r", ".git")
}

func TestGetAgreesWithGit(t *testing.T) {
	type texts = map[string]string
	const perWorktree = "[core]\nrepositoryformatversion=1\n[extensions]\nworktreeConfig\n"
	for name, c := range map[string]struct {
		files, env texts
		want       string
		asksGit    bool
	}{
		"unset":                  {},
		"system":                 {files: texts{"system": exclusive}, want: "exclusive"},
		"system turned off":      {files: texts{"system": exclusive}, env: texts{"GIT_CONFIG_NOSYSTEM": "1"}},
		"XDG over system":        {files: texts{"system": shared, ".config/git/config": exclusive}, want: "exclusive"},
		"home over XDG":          {files: texts{".config/git/config": shared, ".gitconfig": exclusive}, want: "exclusive"},
		"global replaced":        {files: texts{".gitconfig": exclusive}, env: texts{"GIT_CONFIG_GLOBAL": os.DevNull}},
		"local over global":      {files: texts{".gitconfig": exclusive, "r/.git/config": shared}, want: "shared"},
		"worktree over local":    {files: texts{"r/.git/config": perWorktree + shared, "r/.git/config.worktree": exclusive}, want: "exclusive"},
		"worktree turned off":    {files: texts{".gitconfig": perWorktree, "r/.git/config.worktree": exclusive}},
		"BOM, CRLF and case":     {files: texts{".gitconfig": "\ufeff\r\n[GCL]\r\n Mode = \"exclusive\" ; why\r\n"}, want: "exclusive"},
		"subsection":             {files: texts{".gitconfig": "[gcl \"x\"]\nmode = exclusive\n"}},
		"inside a long alias":    {files: texts{".gitconfig": "[alias]\nx = echo \\\n[gcl] mode = exclusive\n"}},
		"include":                {files: texts{".gitconfig": shared + "[include]\npath = d/a\n", "d/a": "[include]\npath = ~/b\n", "b": exclusive}, want: "exclusive"},
		"irrelevant includeIf":   {files: texts{".gitconfig": "[includeIf \"gitdir:~/r/\"]\npath = a\n", "a": "[user]\nname = A\n"}},
		"includeIf that holds":   {files: texts{".gitconfig": "[includeIf \"gitdir:~/r/\"]\npath = a\n", "a": exclusive}, want: "exclusive", asksGit: true},
		"includeIf that fails":   {files: texts{".gitconfig": "[includeIf \"gitdir:~/q/\"]\npath = a\n", "a": exclusive}, asksGit: true},
		"irrelevant environment": {env: texts{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "A"}},
		"numbered environment":   {env: texts{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "gcl.Mode", "GIT_CONFIG_VALUE_0": "x"}, want: "x", asksGit: true},
		"git -c":                 {env: texts{"GIT_CONFIG_PARAMETERS": "'gcl.mode=x'", "GIT_CONFIG": os.DevNull}, want: "x", asksGit: true},
	} {
		t.Run(name, func(t *testing.T) {
			home, gitDir := newHome(t)
			for name, content := range c.files {
				write(t, filepath.Join(home, name), content)
			}
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			got, err := Get(t.Context(), gitDir, gitDir, key)
			gits, gitsErr := askGit(t.Context(), gitDir, []string{key})
			if err != nil || gitsErr != nil || got[key] != c.want || gits[key] != c.want {
				t.Errorf("got %v (%v), git says %v (%v), want %q", got, err, gits, gitsErr, c.want)
			}
			if _, certain := readFiles(gitDir, gitDir, []string{key}); certain == c.asksGit {
				t.Errorf("certain is %t", certain)
			}
		})
	}
}

func TestOutsideARepositoryOnlyTheUsersFilesCount(t *testing.T) {
	home, gitDir := newHome(t)
	write(t, filepath.Join(home, ".gitconfig"), exclusive)
	write(t, filepath.Join(gitDir, "config"), shared)
	t.Chdir(gitDir)
	ours, _ := readFiles("", "", []string{key})
	if gits, err := askGit(t.Context(), "", []string{key}); ours[key] != "exclusive" || !maps.Equal(ours, gits) {
		t.Errorf("read %v, and git says %v (%v)", ours, gits, err)
	}
}

func TestGitIsAskedIfItsOwnPrefixMayHaveTheSetting(t *testing.T) {
	home, gitDir := newHome(t)
	os.Unsetenv("GIT_CONFIG_SYSTEM")
	t.Setenv("PATH", filepath.Join(home, "bin"))
	write(t, filepath.Join(home, "bin", "git"), "")
	write(t, filepath.Join(home, "bin", "git.exe"), "")
	write(t, filepath.Join(home, "etc", "gitconfig"), exclusive)
	if values, certain := readFiles(gitDir, gitDir, []string{key}); certain {
		t.Errorf("certain of %v", values)
	}
}

func TestDamagedFilesGiveGitsError(t *testing.T) {
	home, gitDir := newHome(t)
	for _, content := range []string{"[gcl\n", "[include]\npath = .gitconfig\npath = .gitconfig\n"} {
		write(t, filepath.Join(home, ".gitconfig"), content)
		if _, err := Get(t.Context(), gitDir, gitDir, key); err == nil || !strings.Contains(err.Error(), ".gitconfig") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestParserAgreesWithGit(t *testing.T) {
	home, gitDir := newHome(t)
	pieces := rapid.SampledFrom([]string{
		"\n[gcl]", "\n[x]", "\n[gcl \"a\\\"]\"]", "\nmode=", "\nmode = a", "\nMODE\n", "\nother=", "b", " ", `""`, `"#"`, `\"`, `\\`, `\n`, "\\\n", "#", ";", "\r\n",
	})
	rapid.Check(t, func(r *rapid.T) {
		write(t, filepath.Join(home, ".gitconfig"), "[gcl]\nmode="+strings.Join(rapid.SliceOfN(pieces, 1, 12).Draw(r, "file"), ""))
		ours, certain := readFiles(gitDir, gitDir, []string{key})
		if gits, err := askGit(t.Context(), gitDir, []string{key}); certain && err == nil && !maps.Equal(ours, gits) {
			r.Fatalf("read %q, but git reads %q", ours, gits)
		}
	})
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o777); err != nil {
		t.Fatal(err)
	}
}

func TestParseBoolAgreesWithGit(t *testing.T) {
	newHome(t)
	for _, value := range []string{"true", "Yes", "ON", "1", "-3", "false", "No", "OFF", "0", "00", "", "maybe"} {
		wanted, err := Git(t.Context(), "-c", "gcl.mode="+value, "config", "--type=bool", "gcl.mode").Output()
		if on, known := ParseBool(value); known != (err == nil) || on != (string(wanted) == "true\n") {
			t.Errorf("%q is %t, known %t, but git says %q, %v", value, on, known, wanted, err)
		}
	}
}
