package interop

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// toy is just enough of the core protocol to pass these cases, with one fault or none.
type toy struct{ fault, lock, claim, record string }

func init() { helper.Register("toy", runToy) }

func newToy(fault string) *adapter.Impl {
	argv := helper.Command("toy", fault)
	return &adapter.Impl{Name: fault, Program: argv[0], Args: argv[1:]}
}

func runToy(args []string) int {
	t := toy{fault: args[0], lock: ".git/commit.lock", claim: ".git/commit.lock.next", record: "tok." + rand.Text() + "\n"}
	switch t.fault {
	case "other-path":
		t.lock = ".git/other.lock"
	case "other-claim":
		t.claim = ".git/commit.lock.claim"
	case "hangs":
		time.Sleep(time.Hour)
	case "floods":
		for {
			fmt.Printf("%4096s", "")
		}
	}
	if !t.acquire() {
		return 97
	}
	command := exec.Command(args[3], args[4:]...)
	if command.Run() != nil {
		return 1
	}
	return t.release()
}

func (t toy) acquire() bool {
	maxWait, _ := strconv.Atoi(os.Getenv("AGENT_LOCK_MAX_WAIT"))
	deadline := time.Now().Add(time.Duration(maxWait) * time.Second)
	for first := true; t.fault != "no-lock"; first = false {
		if t.create(t.lock) || t.fault == "barges" || t.stale(t.lock) && t.steal() {
			break
		}
		if log, err := os.OpenFile(".git/git-commit-lock.log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
			if first {
				fmt.Fprintf(log, "[pid=%d] WAITING for lock\n", os.Getpid())
			}
			log.Close()
		}
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

func (t toy) create(path string) bool {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.WriteString(t.record)
	return err == nil
}

func (t toy) stale(path string) bool {
	limits := map[string]time.Duration{"steals-early": time.Minute, "steals-at-once": 1, "never-steals": time.Hour}
	if t.fault == "keeps-claims" && path == t.claim {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) >= cmp.Or(limits[t.fault], 300*time.Second)
}

func (t toy) steal() bool {
	if !t.create(t.claim) {
		if t.stale(t.claim) {
			os.Remove(t.claim)
		}
		return false
	}
	if t.stale(t.lock) && os.Rename(t.claim, t.lock) == nil {
		return true
	}
	os.Remove(t.claim)
	return false
}

func (t toy) release() int {
	ours := sandbox.Read(t.lock) == t.record
	if ours && t.fault == "undoes-commit" {
		_ = exec.Command("git", "reset", "-q", "--hard", "HEAD~").Run() // There may be no commit before.
	}
	if ours && t.fault != "never-releases" || t.fault == "deletes-thief" {
		os.Remove(t.lock)
	}
	if ours || t.fault == "silent-loss" || t.fault == "no-lock" {
		return 0
	}
	return 98
}
