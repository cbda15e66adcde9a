package helper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func init() { Register("do", do) }

// Do returns the command line of a helper that takes the given steps in order, such as "touch", "a", "exit", "3".
// docs/conformance.md lists the steps.
func Do(steps ...string) []string { return Command("do", steps...) }

// lifetime bounds the steps that wait, in case the runner is killed before it can end them.
const lifetime = 15 * time.Minute

// allRemaining is the arity of a step that takes the rest of the command line.
const allRemaining = -1

type step struct {
	arity int
	run   func(args []string) error
}

// exitError ends the steps with a code.
type exitError int

func (e exitError) Error() string { return "exit code " + strconv.Itoa(int(e)) }

var steps = map[string]step{
	"touch":  {1, func(a []string) error { return appendTo(a[0], "") }},
	"append": {2, func(a []string) error { return appendTo(a[0], a[1]+"\n") }},
	"create": {1, create},
	"read":   {1, read},
	"remove": {1, func(a []string) error { return os.Remove(a[0]) }},
	"copy":   {2, copyFile},
	"mark":   {1, mark},
	"await":  {1, func(a []string) error { return await(a[0], 10*time.Millisecond) }},
	"spin":   {1, func(a []string) error { return await(a[0], 0) }},
	"sleep":  {1, sleep},
	"hang":   {0, func([]string) error { time.Sleep(lifetime); return nil }},
	"echo":   {1, func(a []string) error { _, err := fmt.Println(a[0]); return err }},
	"warn":   {1, func(a []string) error { _, err := fmt.Fprintln(os.Stderr, a[0]); return err }},
	"getenv": {1, func(a []string) error { _, err := fmt.Println(os.Getenv(a[0])); return err }},
	"cat":    {0, func([]string) error { _, err := io.Copy(os.Stdout, os.Stdin); return err }},
	"ask":    {1, ask},
	"cd":     {1, func(a []string) error { return os.Chdir(a[0]) }},
	"catch":  {1, catch},
	"exit":   {1, exit},
	"args":   {allRemaining, func(a []string) error { _, err := fmt.Printf("%q\n", a); return err }},
	"exec":   {allRemaining, execute},
	"call":   {1, func(a []string) error { return execute(strings.Fields(a[0])) }},
	"spawn":  {1, func(a []string) error { return spawn(a[0], nil) }},
	"daemon": {1, func(a []string) error { return spawn(a[0], detached()) }},
}

func do(args []string) int {
	for len(args) > 0 {
		name, operands := args[0], args[1:]
		s, known := steps[name]
		if !known || len(operands) < s.arity {
			return Fail(fmt.Errorf("unknown or incomplete step at %q", args))
		}
		if args = nil; s.arity != allRemaining {
			operands, args = operands[:s.arity], operands[s.arity:]
		}
		var code exitError
		if err := s.run(operands); errors.As(err, &code) {
			return int(code)
		} else if err != nil {
			return Fail(fmt.Errorf("%s: %w", name, err))
		}
	}
	return 0
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// create fails if the file exists, which makes it the door of a critical section.
func create(args []string) error {
	file, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

// read only checks that a file can be opened.
func read(args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	return file.Close()
}

// publish writes a file so that whoever sees it sees all of it.
func publish(path string, data []byte) error {
	if err := os.WriteFile(path+".part", data, 0o666); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func copyFile(args []string) error {
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	return publish(args[1], data)
}

func mark(args []string) error {
	return publish(args[0], fmt.Appendf(nil, "%d %d\n", os.Getpid(), time.Now().UnixNano()))
}

// ReadMark returns who wrote a file with the step "mark", and when.
func ReadMark(path string) (pid int, at time.Time, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, time.Time{}, err
	}
	var nanoseconds int64
	_, err = fmt.Sscan(string(data), &pid, &nanoseconds)
	return pid, time.Unix(0, nanoseconds), err
}

func await(path string, pause time.Duration) error {
	for end := time.Now().Add(lifetime); time.Now().Before(end); time.Sleep(pause) {
		if _, err := os.Lstat(path); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s never appeared", path)
}

func sleep(args []string) error {
	duration, err := time.ParseDuration(args[0])
	time.Sleep(duration)
	return err
}

// ask saves a word typed at the controlling terminal, as a prompt for a passphrase would read it.
func ask(args []string) error {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return err
	}
	defer terminal.Close()
	var answer string
	if _, err := fmt.Fscan(terminal, &answer); err != nil {
		return err
	}
	return publish(args[0], []byte(answer+"\n"))
}

// catch survives INT, TERM and HUP from here on, and appends the name of each to a file.
func catch(args []string) error {
	names := map[os.Signal]string{syscall.SIGINT: "INT", syscall.SIGTERM: "TERM", syscall.SIGHUP: "HUP"}
	caught := make(chan os.Signal, 8)
	for s := range names {
		signal.Notify(caught, s)
	}
	go func() {
		for s := range caught {
			if err := appendTo(args[0], names[s]+"\n"); err != nil {
				os.Exit(Fail(err))
			}
		}
	}()
	return nil
}

func exit(args []string) error {
	code, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	return exitError(code)
}

func execute(argv []string) error {
	if len(argv) == 0 {
		return errors.New("no program")
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	var failed *exec.ExitError
	err := cmd.Run()
	if errors.As(err, &failed) {
		return exitError(failed.ExitCode())
	}
	return err
}

// spawn starts a helper that takes the given steps, separated by spaces, and does not wait for it.
func spawn(childSteps string, attributes *syscall.SysProcAttr) error {
	argv := Do(strings.Fields(childSteps)...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = attributes
	return cmd.Start()
}
