package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/proc"
)

// A kept hold has these files, in a directory beside the lock. Each is named by the token and a suffix.
const (
	// postSuffix names the owner and the keeper, who has its first byte locked. It is removed after the outcome is written.
	postSuffix = ".held"
	// requestSuffix is empty. It asks the keeper to release.
	requestSuffix = ".release"
	// outcomeSuffix says how the hold ended.
	outcomeSuffix = ".ended"
)

const (
	directorySuffix = ".kept"
	tokenLimit      = 200
	// fileLimit is more than the warnings of any hold.
	fileLimit = 1 << 20
	// retention is how long the files of a hold that nobody released are kept.
	retention = 7 * 24 * time.Hour
	// watchlessPoll is how often a keeper looks for a request when the system cannot tell it of one.
	watchlessPoll = 50 * time.Millisecond
	watchedPoll   = time.Second
)

// ErrNotAToken means that a text cannot be what acquire printed.
var ErrNotAToken = errors.New("is not a token; pass the line that acquire printed")

// A mailbox is where a keeper and a releaser meet.
type mailbox struct {
	// stem is the path of its files, but for their suffixes.
	stem string
	post *os.File
}

type post struct {
	Owner, Keeper Owner
	// Locked is false where there are no byte-range locks, and the keeper's pid has to tell whether it lives.
	Locked bool
}

func mailboxOf(lockPath, token string) (*mailbox, error) {
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`/\:*?"<>|`, r) }
	if !strings.HasPrefix(token, "tok.") || len(token) > tokenLimit || strings.ContainsFunc(token, isOdd) {
		return nil, fmt.Errorf("%.*q %w", tokenLimit, token, ErrNotAToken)
	}
	return &mailbox{stem: lockPath + directorySuffix + string(filepath.Separator) + token}, nil
}

func openMailbox(lockPath, token string, owner Owner) (*mailbox, error) {
	box, err := mailboxOf(lockPath, token)
	if err != nil {
		return nil, err
	}
	if err := osfile.MakeShared(lockPath + directorySuffix); err != nil {
		return nil, err
	}
	go prune(lockPath)
	if box.post, _, err = osfile.Open(box.stem+postSuffix, os.O_RDWR|os.O_CREATE|os.O_EXCL); err != nil {
		return nil, err
	}
	self, _ := proc.Lookup(os.Getpid())
	locked, _ := osfile.TryLock(box.post, 0, true)
	if err := json.NewEncoder(box.post).Encode(post{Owner: owner, Keeper: ownerOf(self), Locked: locked}); err != nil {
		box.close()
		return nil, err
	}
	return box, nil
}

// prune removes the old files of holds whose keepers are gone.
func prune(lockPath string) {
	entries, _ := os.ReadDir(lockPath + directorySuffix)
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		box, err := mailboxOf(lockPath, strings.TrimSuffix(entry.Name(), suffix))
		if err != nil || !slices.Contains([]string{postSuffix, requestSuffix, outcomeSuffix}, suffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > retention && !box.isKept() {
			_ = osfile.Remove(box.stem + suffix)
		}
	}
}

func (m *mailbox) awaitRequest() {
	wake, pause := make(chan struct{}, 1), watchlessPoll
	if stop, err := osfile.Watch(m.stem+requestSuffix, wake); err == nil {
		defer stop()
		pause = watchedPoll
	}
	for !m.has(requestSuffix) {
		select {
		case <-wake:
		case <-time.After(pause):
		}
	}
}

// leave writes the result and closes the mailbox. Without a result, the releaser goes by the log.
func (m *mailbox) leave(result outcome) {
	content, _ := json.Marshal(result)
	_ = osfile.Create(m.stem+outcomeSuffix, string(content))
	m.close()
}

// close unlocks last, since a post that is not locked is that of a keeper that was killed.
func (m *mailbox) close() {
	m.remove(postSuffix, requestSuffix)
	m.post.Close()
}

func (m *mailbox) remove(suffixes ...string) {
	for _, suffix := range suffixes {
		_ = osfile.Remove(m.stem + suffix)
	}
}

func (m *mailbox) has(suffix string) bool { return osfile.Exists(m.stem + suffix) }

// isKept tells whether the keeper has yet to finish.
func (m *mailbox) isKept() bool {
	post, found := m.readPost()
	if !found || !post.Locked {
		return found && post.Keeper.process().Lives()
	}
	file, _, err := osfile.Open(m.stem+postSuffix, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	_, locked, _ := osfile.Probe(file, 0, 1)
	return locked
}

func (m *mailbox) readPost() (found post, valid bool) {
	valid = m.read(postSuffix, &found)
	return found, valid
}

func (m *mailbox) read(suffix string, into any) bool {
	file, info, err := osfile.Open(m.stem+suffix, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	content, _ := osfile.ReadAt(file, 0, min(info.Size(), fileLimit))
	return json.Unmarshal(content, into) == nil
}
