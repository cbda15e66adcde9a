package commit

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/gcl-lock/gcl/ref/commitlock"
	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/proc"
	"github.com/gcl-lock/gcl/ref/internal/sleep"
)

// BusyError reports an index.lock that stayed for too long and could not be proven an orphan.
type BusyError struct {
	Path string
	Age  time.Duration
	// Gits are the ids of the git processes that may own the file.
	Gits []int
}

func (e *BusyError) Error() string {
	seen := fmt.Sprintf("%s is %s old and blocks the index", e.Path, e.Age.Round(time.Second))
	if len(e.Gits) > 0 {
		return fmt.Sprintf("%s, and git is still running (process %d); try again when that has finished", seen, e.Gits[0])
	}
	return seen + "; if no git is running in this checkout, in any sandbox, remove that file and try again"
}

const (
	// idlePatience is how long another program's index.lock is waited for, and workPatience how long while a git that
	// may own it is seen. Both are far below a lease.
	idlePatience = 10 * time.Second
	workPatience = time.Minute
	// longestPoll is short, because a status loop leaves only brief gaps.
	longestPoll = 4 * time.Millisecond
)

// patience bounds a wait for index.lock.
type patience struct {
	limit time.Duration
	// top tells the checkout's gits from others. If it is empty, git is asked once the wait has grown long.
	top string
}

// patienceOf lets a caller who asked for a short wait have one.
func patienceOf(config commitlock.Config, limit time.Duration, top string) patience {
	if config.MaxWait != 0 {
		limit = min(limit, max(config.MaxWait, time.Second))
	}
	return patience{limit, top}
}

// until repeats try while index.lock is in its way.
func (p patience) until(ctx context.Context, gitDir string, try func() (done bool, err error)) error {
	start, due := time.Now(), min(p.limit, idlePatience)
	for pause := longestPoll / 16; ; pause = min(2*pause, longestPoll) {
		if done, err := try(); done || err != nil {
			return err
		}
		if waited := time.Since(start); waited >= due {
			if p.top == "" {
				p.top, _ = gitdir.WorkTree(ctx)
			}
			busy := describeBusy(proc.Checkout{GitDir: gitDir, Top: p.top})
			if busy != nil && (len(busy.Gits) == 0 || waited >= p.limit) {
				return busy
			}
			due += time.Second
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}

// untilFree waits for there to be no index.lock.
func (p patience) untilFree(ctx context.Context, gitDir string) error {
	return p.until(ctx, gitDir, func() (bool, error) { return !osfile.Exists(indexLockPath(gitDir)), nil })
}

func describeBusy(checkout proc.Checkout) *BusyError {
	path := indexLockPath(checkout.GitDir)
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	busy := &BusyError{Path: path, Age: time.Since(info.ModTime())}
	gits, _ := proc.Gits(checkout, info.ModTime())
	for _, git := range gits {
		busy.Gits = append(busy.Gits, git.PID)
	}
	return busy
}
