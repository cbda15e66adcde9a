package commit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/printable"
)

// The directories of scripts in a work directory.
const (
	// hooksDir stands in for the repository's hooks, and calls them.
	hooksDir = "hooks"
	// binDir comes first on the PATH of the hooks that run before the commit.
	binDir = "bin"
)

// The hooks that git commit runs.
var (
	hooksBefore = []string{"pre-commit", "prepare-commit-msg", "commit-msg"}
	hooksAfter  = []string{"post-commit", "post-rewrite"}
)

const refHook = "reference-transaction"

func (p *Pending) hasHooks() bool {
	return p.settings.hooks || slices.ContainsFunc(slices.Concat(hooksBefore, hooksAfter, []string{refHook}),
		func(name string) bool { return p.hook(name) != "" })
}

// hook returns the file that git would run for a hook, if any.
func (p *Pending) hook(name string) string {
	path := filepath.Join(p.hooks, name)
	if slices.Contains(p.request.Flags, "--no-verify") && (name == "pre-commit" || name == "commit-msg") {
		return ""
	}
	if isRunnable(path) {
		return path
	}
	if runtime.GOOS == "windows" && osfile.Exists(path+".exe") {
		return path + ".exe"
	}
	return ""
}

func isRunnable(path string) bool {
	if runtime.GOOS == "windows" {
		return osfile.Exists(path)
	}
	_, err := exec.LookPath(path)
	return err == nil
}

// binOnPath returns a name for binDir that PATH can hold, and the function that gives the name up.
func (p *Pending) binOnPath() (bin string, remove func(), err error) {
	splits := func(path string) bool { return strings.Contains(path[len(filepath.VolumeName(path)):], ":") }
	bin = p.work.path(binDir)
	if !splits(bin) || !slices.ContainsFunc(hooksBefore, func(name string) bool { return p.hook(name) != "" }) {
		return bin, func() {}, nil
	}
	dir, err := os.MkdirTemp("", "gcl-")
	if err == nil {
		link := filepath.Join(dir, binDir)
		remove = func() { _ = os.RemoveAll(dir) }
		if splits(link) {
			err = fmt.Errorf("%s has one too", os.TempDir())
		} else if err = os.Symlink(bin, link); err == nil {
			return link, remove, nil
		}
		remove()
	}
	return "", nil, &UnusableError{fmt.Errorf("hooks need a directory on PATH, which cannot name %s because of its "+
		"colon; set TMPDIR to a writable directory without one: %w", p.gitDir, err)}
}

// writeHooks writes the scripts, and returns the configuration with which git commit uses them.
func (p *Pending) writeHooks(bin string) (config []string, err error) {
	if len(p.request.Helper) == 0 {
		return nil, errors.New("the request has no Helper")
	}
	if p.settings.sparse {
		// Or git would clear the skip-worktree flag of every file that is present.
		config = []string{"core.sparseCheckout=false", "index.sparse=false"}
	}
	step := shellWords(append(slices.Clone(p.request.Helper), p.work.path())...)
	// After the commit, hooks get what they would under plain git.
	plain := restoreConfig() + export("GIT_INDEX_FILE", p.sharedIndex())
	scripts := map[string]string{filepath.Join(hooksDir, refHook): plain + p.refHookScript(step)}
	for _, name := range hooksAfter {
		if hook := p.hook(name); hook != "" {
			scripts[filepath.Join(hooksDir, name)] = plain + "exec " + shellWords(hook) + ` "$@"`
		}
	}
	for _, name := range hooksBefore {
		if hook := p.hook(name); hook != "" {
			scripts[filepath.Join(hooksDir, name)] = restoreConfig(config...) +
				fmt.Sprintf("PATH=%s:$PATH\nexec %s \"$@\"", pathElement(bin), shellWords(hook))
			scripts[filepath.Join(binDir, "git")] = p.gitScript(step)
		}
	}
	if err := errors.Join(os.Mkdir(p.work.path(hooksDir), 0o777), os.Mkdir(p.work.path(binDir), 0o777)); err != nil {
		return nil, err
	}
	if err := p.addNodeScript(scripts); err != nil {
		return nil, err
	}
	for name, script := range scripts {
		if err := os.WriteFile(p.work.path(name), []byte("#!/bin/sh\n"+script+"\n"), 0o777); err != nil {
			return nil, err
		}
	}
	if !isRunnable(p.work.path(hooksDir, refHook)) {
		return nil, &UnusableError{fmt.Errorf("programs in %s cannot be run, so git would skip its hooks", p.gitDir)}
	}
	return append(config, "core.hooksPath="+p.work.path(hooksDir)), nil
}

// pathElement is the shell's word for a directory on PATH. On Windows, only pwd knows the form that PATH needs.
func pathElement(dir string) string {
	if runtime.GOOS == "windows" {
		return "$(cd " + shellWords(dir) + " && pwd)"
	}
	return shellWords(dir)
}

// refHookScript calls Step last before the branch moves, and first afterwards. It reads its input without cat, since
// each process is time under the lock. In a UTF-8 locale, bash would lose a line that ends in a Latin-1 letter.
func (p *Pending) refHookScript(step string) string {
	own := ":"
	if hook := p.hook(refHook); hook != "" {
		own = `printf '%s\n' "$updates" | ` + shellWords(hook) + ` "$@"`
	}
	return fmt.Sprintf(`updates=
while IFS= LC_ALL=C read -r line; do updates=${updates:+$updates
}$line; done
step() { [ -e %s ] || %s "$1" "$updates"; }
[ "$1" != committed ] || step %s
%s || exit
[ "$1" != prepared ] || step %s`, shellWords(p.work.path(landedFile)), step, stepLand, own, stepApprove)
}

// gitScript sends the commands that stepGit cares about to it.
func (p *Pending) gitScript(step string) string {
	return fmt.Sprintf(`[ "${GIT_INDEX_FILE-}" != %s ] || for word do
	case $word in %s|clean|stash) exec %s %s "$@" ;; esac
done
exec %s "$@"`, printable.ShellQuoted(p.work.index(hookIndex)), strings.Join(stagingCommands, "|"),
		step, stepGit, shellWords(p.program))
}

// addNodeScript keeps lint-staged from going round gitScript. It looks for git beside node before it tries PATH.
func (p *Pending) addNodeScript(scripts map[string]string) error {
	node, err := exec.LookPath("node")
	program, linkErr := filepath.EvalSymlinks(node)
	if err != nil || linkErr != nil || !osfile.Exists(filepath.Join(filepath.Dir(program), "git")) {
		return nil
	}
	preload := p.work.path(binDir, "preload.cjs")
	scripts[filepath.Join(binDir, "node")] = fmt.Sprintf(`case ${1-} in *lint-staged*) set -- --require %s "$@" ;; esac
exec %s "$@"`, shellWords(preload), shellWords(node))
	return os.WriteFile(preload, []byte("process.execPath = __dirname + '/node'\n"), 0o666)
}

// restoreConfig takes back the -c options that were meant for git commit alone, except for the given ones.
func restoreConfig(kept ...string) string {
	const variable = "GIT_CONFIG_PARAMETERS"
	value := os.Getenv(variable)
	for _, setting := range kept {
		value = strings.TrimSpace(value + " " + printable.ShellQuoted(setting))
	}
	if value == "" {
		return "unset " + variable + "\n"
	}
	return export(variable, value)
}

func export(variable, value string) string {
	return "export " + variable + "=" + printable.ShellQuoted(value) + "\n"
}

// shellWords quotes paths and arguments for the sh that git runs hooks with.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = printable.ShellQuoted(filepath.ToSlash(word))
	}
	return strings.Join(quoted, " ")
}
