// Package adapter turns an IMPL argument into the command lines that run that implementation.
package adapter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/process"
)

// Shell names the shell into which an implementation can be loaded as a library.
type Shell string

// The shells. A PowerShell script also takes its command as text.
const (
	NoShell    Shell = "none"
	Bash       Shell = "bash"
	PowerShell Shell = "powershell"
)

// Impl is an implementation under test. All its paths are absolute.
type Impl struct {
	// Name labels it in reports.
	Name string
	// Path is the IMPL argument as it was given.
	Path string
	// Interpreter runs Program, and is empty for an executable.
	Interpreter []string
	Program     string
	// After is the second of a pair of hooks, and is run like Program.
	After string
	// Args come before the protocol's own arguments.
	Args  []string
	Shell Shell
	// Env holds the adapter's NAME=value entries.
	Env []string
	// Capabilities are the extensions that it claims.
	Capabilities []string
}

// probeLimit bounds `IMPL capabilities`.
const probeLimit = 20 * time.Second

// ErrUnresponsive marks an implementation that exists, but hung or flooded its output when asked what it claims.
var ErrUnresponsive = errors.New("did not answer")

// CoreProtocol is the protocol whose commands a program such as gcl takes directly. It has a subcommand for each other.
const CoreProtocol = "commit-lock"

// Resolve finds the implementation of a protocol at a path (an executable, a script or a TOML adapter) and asks it what
// it claims. Beside ErrUnresponsive it returns a usable Impl that claims nothing.
func Resolve(ctx context.Context, protocol, implPath string) (*Impl, error) {
	absolute, err := filepath.Abs(implPath)
	if err != nil {
		return nil, err
	}
	description := adapterFile{Program: absolute}
	if strings.EqualFold(filepath.Ext(implPath), ".toml") {
		if description, err = readAdapterFile(absolute); err != nil {
			return nil, fmt.Errorf("%s: %w", implPath, err)
		}
	}
	impl, err := description.resolve()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", implPath, err)
	}
	impl.Path = implPath
	if impl.Name == "" {
		impl.Name = filepath.Base(implPath)
	}
	if description.Capabilities != nil {
		impl.Capabilities = *description.Capabilities
		return impl, nil
	}
	if protocol != CoreProtocol {
		subcommand := *impl
		subcommand.Args = append(slices.Clone(impl.Args), protocol)
		if err := subcommand.askCapabilities(ctx); err != nil || len(subcommand.Capabilities) > 0 {
			return &subcommand, err
		}
	}
	return impl, impl.askCapabilities(ctx)
}

func (impl *Impl) askCapabilities(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "gcl-conformance-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	result, err := process.Run(ctx, process.Spec{Argv: impl.Command("capabilities"), Dir: dir, Env: impl.Environ()})
	switch {
	case errors.Is(err, process.ErrHung), errors.Is(err, process.ErrFlood):
		return fmt.Errorf("%s %w `capabilities`: %w", impl.Path, ErrUnresponsive, err)
	case err != nil:
		return fmt.Errorf("%s cannot be started: %w", impl.Path, err)
	case result.Code == 0:
		impl.Capabilities = strings.Fields(result.Stdout)
	}
	return nil
}

// Claims reports whether the implementation claims an extension.
func (impl *Impl) Claims(capability string) bool {
	return slices.Contains(impl.Capabilities, capability)
}

// Command returns the command line that passes args to the implementation.
func (impl *Impl) Command(args ...string) []string {
	return slices.Concat(impl.interpret(impl.Program), impl.Args, args)
}

// Run returns the command line that runs a program under the lock, with options for `run` if there are any.
func (impl *Impl) Run(argv []string, options ...string) []string {
	if impl.Shell == PowerShell {
		return impl.Command(slices.Concat([]string{"run"}, options, []string{powerShellCall(argv)})...)
	}
	return impl.Command(slices.Concat([]string{"run"}, options, []string{"--"}, argv)...)
}

// Script returns the command line that runs another script in the implementation's interpreter.
func (impl *Impl) Script(script string, args ...string) []string {
	return append(impl.interpret(script), args...)
}

func (impl *Impl) interpret(script string) []string {
	switch {
	case impl.Shell == PowerShell:
		return slices.Concat(impl.Interpreter,
			[]string{"-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", script})
	case len(impl.Interpreter) > 0:
		return slices.Concat(impl.Interpreter, []string{impl.Portable(script)})
	}
	return []string{script}
}

// Portable spells a path for the implementation's interpreter. Git Bash splits paths at slashes only.
func (impl *Impl) Portable(path string) string {
	if impl.Shell == PowerShell {
		return path
	}
	return filepath.ToSlash(path)
}

// PowerShell takes typographic single quotes for quotes too.
var powerShellQuotes = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")

// powerShellCall returns the PowerShell text that runs a program.
func powerShellCall(argv []string) string {
	text := "&"
	for _, arg := range argv {
		text += " '" + powerShellQuotes.Replace(arg) + "'"
	}
	return text
}

// Environ returns this process's environment without the variables that steer git or a lock, then the adapter's
// entries, then the given ones. So a run from inside a hook or a hold cannot reach the caller's repository.
func (impl *Impl) Environ(entries ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name := strings.ToUpper(entry)
		return strings.HasPrefix(name, "AGENT_LOCK_") ||
			strings.HasPrefix(name, "GIT_") && !strings.HasPrefix(name, "GIT_EXEC_PATH=")
	})
	quiet := []string{
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_EnableDiagnostics=0",
		// PowerShell processes that run side by side corrupt their shared start-up profile, and later ones crash on it
		// (PowerShell issue 26528). The first of these turns that profile off. The others save the CPU that a short process
		// would spend on compiling its code a second time.
		"DOTNET_MultiCoreJitMinNumCpus=ffff", "DOTNET_TieredPGO=0", "DOTNET_TC_CallCountingDelayMs=2710",
	}
	return slices.Concat(inherited, quiet, impl.Env, entries)
}

// defaultInterpreter returns the program that runs a script, going by its name and first line, or "" for an executable.
func defaultInterpreter(program string) (string, error) {
	switch strings.ToLower(filepath.Ext(program)) {
	case ".ps1":
		return "pwsh", nil
	case ".sh", ".bash":
		return shebang(program)
	}
	return "", nil
}

// shebang returns the name of the shell on a script's first line, or else bash. The shell is then found on PATH, since
// Windows has no /bin.
func shebang(script string) (string, error) {
	file, err := os.Open(script)
	if err != nil {
		return "", err
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	if line, found := strings.CutPrefix(line, "#!"); found {
		for word := range strings.FieldsSeq(line) {
			if name := path.Base(word); name != "env" && !strings.HasPrefix(name, "-") {
				return name, nil
			}
		}
	}
	return "bash", nil
}

func shellOf(interpreter string) Shell {
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(interpreter)), ".exe") {
	case "bash":
		return Bash
	case "pwsh", "powershell":
		return PowerShell
	}
	return NoShell
}

func findExecutable(name string) (string, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(found)
}
