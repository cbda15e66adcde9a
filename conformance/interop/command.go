package interop

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/gcl-lock/gcl/conformance/helper"
)

// The command that runs under the lock calls the runner, says the secret that it was given, and then answers each line
// that it is sent with one line. So one clock times everything, and the command cannot outlive the runner.
const (
	commandMode = "interop-command"

	orderPing   = "ping"
	orderCommit = "commit" // and an id
	orderExit   = "exit"
	replyDone   = "done"
)

func init() { helper.Register(commandMode, obey) }

func obey(args []string) int {
	address, secret := args[0], args[1]
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return helper.Fail(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, secret)
	for orders := bufio.NewScanner(conn); orders.Scan(); {
		order, id, _ := strings.Cut(orders.Text(), " ")
		reply := replyDone
		if order == orderCommit {
			if err := commit(id); err != nil {
				reply = strings.Join(strings.Fields(err.Error()), " ")
			}
		}
		fmt.Fprintln(conn, reply)
		if order == orderExit {
			return 0
		}
	}
	return helper.Fail(fmt.Errorf("the runner at %s hung up", address))
}

func committedFile(id string) string { return "holds/" + id }

// commit commits the whole index, as agents do. Without the lock, that takes in what a rival has staged.
func commit(id string) error {
	file := committedFile(id)
	if err := os.MkdirAll(path.Dir(file), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(file, []byte(id+"\n"), 0o666); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"add", "--", file},
		{"-c", "maintenance.auto=false", "-c", "gc.auto=0", "commit", "-q", "-m", id},
	} {
		if output, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("git: %w: %.1000s", err, output)
		}
	}
	return nil
}
