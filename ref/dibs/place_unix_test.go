//go:build unix

package dibs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func link(t *testing.T, target, path string) {
	t.Helper()
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

// tree has a repository, a plain directory, and links between them.
func tree(t *testing.T) string {
	top := must(LocateDir(t.TempDir())).Path
	for _, file := range []string{"repo/.git", "repo/src/file", "plain/file"} {
		write(t, filepath.Join(top, file), "")
	}
	for path, target := range map[string]string{
		"plain/src": "../repo/src", "plain/dangling": top + "/repo/new/file", "plain/chain": "dangling", "repo/out": top + "/plain",
		"loop": "loop",
	} {
		link(t, target, filepath.Join(top, path))
	}
	return top
}

func TestLocateGoesWhereAWriteWould(t *testing.T) {
	top := tree(t)
	t.Chdir(top)
	for path, root := range map[string]string{
		"repo/src/file": "repo", "repo/new/deep/file": "repo", "repo/src/file/below": "repo", "plain/file": "plain",
		"plain/new/file": "plain", "plain/src/file": "repo", "plain/dangling": "repo", "plain/chain": "repo",
		"plain/src/../file": "repo", "repo/out/file": "plain", "plain/new/../src/file": "repo",
	} {
		if place := must(Locate(path)); place.Root != filepath.Join(top, root) {
			t.Errorf("%s has the root %s, want %s", path, place.Root, root)
		}
	}
	if _, err := Locate("loop/file"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop gives %v", err)
	}
	if _, err := Locate(strings.Repeat("a/", maxPath)); err == nil {
		t.Error("an endless path is accepted")
	}
}

func TestResolveAgreesWithTheSystem(t *testing.T) {
	top := tree(t)
	names := rapid.SampledFrom([]string{"repo", "src", "plain", "out", "file", "..", ".", ""})
	rapid.Check(t, func(t *rapid.T) {
		path := top + "/plain/" + strings.Join(rapid.SliceOfN(names, 0, 5).Draw(t, "names"), "/")
		if wanted, err := filepath.EvalSymlinks(path); err == nil && must(resolve(path)) != wanted {
			t.Fatalf("%s is %s, want %s", path, must(resolve(path)), wanted)
		}
	})
}

func TestExcludeKeepsALinkedFileAndItsMode(t *testing.T) {
	s, place := newStore(t)
	dotfile := filepath.Join(place.Root, "excludes")
	if err := errors.Join(os.WriteFile(dotfile, nil, 0o600), os.Mkdir(filepath.Dir(s.ExcludesFile()), 0o777)); err != nil {
		t.Fatal(err)
	}
	link(t, dotfile, s.ExcludesFile())
	must(s.Exclude(t.Context(), "/srv"))
	if content, mode := string(must(os.ReadFile(dotfile))), must(os.Stat(dotfile)).Mode(); content != "/srv\n" || mode != 0o600 {
		t.Errorf("%q, %v", content, mode)
	}
}

func TestAFIFOIsNeitherWaitedForNorReplaced(t *testing.T) {
	s, place := newStore(t)
	if err := errors.Join(os.MkdirAll(s.Dir(), 0o777), syscall.Mkfifo(s.LockPath(place.Root), 0o666)); err != nil {
		t.Fatal(err)
	}
	_, err := s.Claim(t.Context(), place, Request{Holder: Holder{PID: 1}, Description: "work"})
	if err == nil || !strings.Contains(err.Error(), "FIFO") {
		t.Error(err)
	}
}

func TestExcludesKeepTheirMode(t *testing.T) {
	const shared = 0o666
	s, place := newStore(t)
	write(t, s.ExcludesFile(), "")
	if err := os.Chmod(s.ExcludesFile(), shared); err != nil {
		t.Fatal(err)
	}
	must(s.Exclude(t.Context(), place.Root))
	if info := must(os.Stat(s.ExcludesFile())); info.Size() == 0 || info.Mode().Perm() != shared {
		t.Errorf("%d bytes, with mode %v", info.Size(), info.Mode())
	}
}
