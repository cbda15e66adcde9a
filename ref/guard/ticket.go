package guard

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

// A ticket is the file through which an agent's hooks reach the keeper of one call. Its name has digests of the
// session, the subagent and the call, and the keeper's process. Hooks append news to it, and the keeper removes it.
type ticket string

// What a hook can tell a keeper.
const (
	// newsOther is that the session has begun another shell call.
	newsOther = "o"
	// newsSuccessor is that the same agent wants the guard for another call, so that this one was probably refused.
	newsSuccessor = "s"
	// newsEnded is that the call is over.
	newsEnded = "e"
)

// ticketDirs returns where tickets may be. The cache comes first, because no other user can take a name there.
func ticketDirs() []string {
	fallback := filepath.Join(os.TempDir(), "gcl-guard-calls-"+strconv.Itoa(os.Geteuid()))
	if cache, err := os.UserCacheDir(); err == nil {
		return []string{filepath.Join(cache, "gcl", "guard-calls"), fallback}
	}
	return []string{fallback}
}

func (c Call) sessionPrefix() string {
	return digest(cmp.Or(c.Session, strconv.Itoa(c.AgentPID))) + "."
}
func (c Call) agentPrefix() string { return c.sessionPrefix() + digest(c.Subagent) + "." }
func (c Call) callPrefix() string  { return c.agentPrefix() + digest(c.ID) + "." }

func issueTicket(call Call) (ticket, error) {
	self := findProcess(os.Getpid())
	name := fmt.Sprintf("%s%d.%d", call.callPrefix(), self.PID, self.Started)
	var failures []error
	for _, dir := range ticketDirs() {
		err := os.MkdirAll(dir, 0o700)
		if err == nil && !isOwnDir(dir) {
			err = fmt.Errorf("%s is not a directory of ours", dir)
		}
		if err == nil {
			err = osfile.Create(filepath.Join(dir, name), "")
		}
		if err == nil {
			return ticket(filepath.Join(dir, name)), nil
		}
		failures = append(failures, err)
	}
	return "", fmt.Errorf("%w: %w", ErrUnusable, errors.Join(failures...))
}

func isOwnDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && isOurs(info)
}

// listTickets is on the path of every hook call.
func listTickets() (tickets []ticket) {
	for _, dir := range ticketDirs() {
		entries, _ := os.ReadDir(dir)
		if len(entries) == 0 || !isOwnDir(dir) {
			continue
		}
		for _, entry := range entries {
			if t := ticket(filepath.Join(dir, entry.Name())); t.keeper().PID > 0 {
				tickets = append(tickets, t)
			}
		}
	}
	return tickets
}

func (t ticket) hasPrefix(prefix string) bool {
	return strings.HasPrefix(filepath.Base(string(t)), prefix)
}

// keeper is blank if the name is not a ticket's.
func (t ticket) keeper() (keeper process) {
	const digests, numbers = 3, 2
	if parts := strings.Split(filepath.Base(string(t)), "."); len(parts) == digests+numbers {
		keeper.PID, _ = strconv.Atoi(parts[digests])
		keeper.Started, _ = strconv.ParseUint(parts[digests+1], 10, 64)
	}
	return keeper
}

// tell fails only if the keeper has gone. It repeats nothing, so a ticket stays small.
func (t ticket) tell(news string) {
	if !strings.Contains(t.news(), news) {
		if file, _, err := osfile.Open(string(t), os.O_WRONLY|os.O_APPEND); err == nil {
			_, _ = file.WriteString(news)
			file.Close()
		}
	}
}

// news takes a ticket that is gone for the end of the call.
func (t ticket) news() string {
	news, err := osfile.ReadLine(string(t))
	if err != nil && !osfile.Exists(string(t)) {
		return newsEnded
	}
	return news
}

func (t ticket) remove() { _ = osfile.Remove(string(t)) }
