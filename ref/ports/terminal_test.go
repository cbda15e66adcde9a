//go:build unix

package ports_test

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

const patience = time.Minute

// tidier stands for a hook that cleans up after a signal, below a shell that dies of that signal at once.
// It cleans up until the test lets it finish, and then tells what it saw.
const tidier = `
trap 'signals=$((signals + 1))' HUP INT TERM
signals=0
echo ready
while [ $signals = 0 ]; do sleep 0.05; done
echo tidying
until [ -e finish ]; do sleep 0.05; done
test -e lock && state=held || state=free
echo "signals=$signals lock=$state" >report
`

// A session is a port that runs a shell script on a terminal of its own.
type session struct {
	t        *testing.T
	dir      string
	wrapper  *exec.Cmd
	terminal *os.File
	screen   *bufio.Reader
}

func forEachPort(t *testing.T, script string, test func(*testing.T, *session)) {
	// A test that was started with these ignored would hand that on to the ports.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP)
	t.Cleanup(func() { signal.Reset(syscall.SIGINT, syscall.SIGHUP) })
	port := filepath.Join(portsDir(t), "git-commit-lock")
	for name, argv := range map[string][]string{
		"bash": {"bash", port + ".sh", "run", "sh", "-c", "sh script; exit $?"},
		"pwsh": {"pwsh", "-NoProfile", "-File", port + ".ps1", "run", "sh -c 'sh script; exit $?'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, argv, script))
		})
	}
}

func start(t *testing.T, argv []string, script string) *session {
	s := &session{t: t, dir: t.TempDir(), wrapper: exec.Command(argv[0], argv[1:]...)}
	s.write("script", script)
	s.wrapper.Dir = s.dir
	s.wrapper.Env = append(os.Environ(), "AGENT_LOCK_PATH=lock", "AGENT_LOCK_LOG=log", "TERM=dumb",
		// PowerShell processes that share a start-up cache can corrupt it.
		"XDG_CACHE_HOME="+t.TempDir())
	var err error
	if s.terminal, err = pty.Start(s.wrapper); err != nil {
		t.Fatal(err)
	}
	s.screen = bufio.NewReader(s.terminal)
	killAll := func() { _ = syscall.Kill(-s.wrapper.Process.Pid, syscall.SIGKILL) }
	watchdog := time.AfterFunc(patience, killAll)
	t.Cleanup(func() {
		if watchdog.Stop() && t.Failed() {
			killAll()
		}
		s.terminal.Close()
	})
	return s
}

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) write(name, text string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666))
}

func (s *session) press(keys string) {
	_, err := s.terminal.WriteString(keys)
	s.must(err)
}

func (s *session) expect(text string) {
	s.t.Helper()
	for shown := ""; !strings.Contains(shown, text); {
		line, err := s.screen.ReadString('\n')
		if shown += line; err != nil {
			s.t.Fatalf("want %q on the terminal, got %q and %v", text, shown, err)
		}
	}
}

// expectExit wants the lock released, and the code that a shell would report.
func (s *session) expectExit(want int) {
	s.t.Helper()
	go func() { _, _ = io.Copy(io.Discard, s.screen) }()
	_ = s.wrapper.Wait() // The status says it all.
	status := s.wrapper.ProcessState.Sys().(syscall.WaitStatus)
	code := status.ExitStatus()
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	if code != want {
		s.t.Errorf("exit code %d, want %d", code, want)
	}
	if _, err := os.Lstat(filepath.Join(s.dir, "lock")); !errors.Is(err, fs.ErrNotExist) {
		s.t.Errorf("the lock was not released: %v", err)
	}
}

func TestCommandCanPrompt(t *testing.T) {
	const script = `echo name; read a; echo password; read b </dev/tty; test -t 1 && echo "got $a $b"; exit 7`
	forEachPort(t, script, func(_ *testing.T, s *session) {
		s.expect("name")
		s.press("ada\n")
		s.expect("password")
		s.press("secret\n")
		s.expect("got ada secret")
		s.expectExit(7)
	})
}

func TestGrandchildIsSignalledOnceAndEndsUnderTheLock(t *testing.T) {
	for name, c := range map[string]struct {
		signal syscall.Signal
		keys   string
	}{
		"Ctrl-C":     {syscall.SIGINT, "\x03"},
		"INT alone":  {signal: syscall.SIGINT},
		"TERM alone": {signal: syscall.SIGTERM},
		"HUP alone":  {signal: syscall.SIGHUP},
	} {
		t.Run(name, func(t *testing.T) {
			forEachPort(t, tidier, func(t *testing.T, s *session) {
				s.expect("ready")
				if c.keys != "" {
					s.press(c.keys)
				} else {
					s.must(s.wrapper.Process.Signal(c.signal))
				}
				s.expect("tidying")
				// No event marks what must not happen: this is the time for a second signal or an early release.
				time.Sleep(500 * time.Millisecond)
				s.write("finish", "")
				s.expectExit(128 + int(c.signal))
				report, err := os.ReadFile(filepath.Join(s.dir, "report"))
				if want := "signals=1 lock=held\n"; string(report) != want {
					t.Errorf("the grandchild reported %q (%v), want %q", report, err, want)
				}
			})
		})
	}
}
