package commitlock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gcl-lock/gcl/ref/commitlock"
)

// Run a command under the lock. A real program would get its Config from ConfigFromEnv, to share the lock of the
// current checkout with every other implementation.
func Example() {
	config, cleanUp := scratchConfig()
	defer cleanUp()
	ctx := context.Background()

	hold, err := commitlock.Acquire(ctx, config)
	if err != nil {
		fmt.Println("not acquired:", err)
		return
	}
	cmd := exec.Command("git", "stripspace")
	runErr := hold.Run(ctx, cmd)
	// The work counts only if the release says that the lock was ours throughout.
	fmt.Println(errors.Join(runErr, hold.Release(ctx)))
	// Output: <nil>
}

// A waiter that gives up learns who was in the way.
func ExampleAcquire_busy() {
	config, cleanUp := scratchConfig()
	defer cleanUp()
	ctx := context.Background()

	config.Reason = "regenerate the parser"
	first, err := commitlock.Acquire(ctx, config)
	if err != nil {
		fmt.Println("not acquired:", err)
		return
	}

	config.MaxWait = -1
	_, err = commitlock.Acquire(ctx, config)
	if timeout, ok := errors.AsType[*commitlock.TimeoutError](err); ok {
		fmt.Println("busy:", timeout.Last.Holder.Reason)
	}
	fmt.Println(first.Release(ctx))
	// Output:
	// busy: regenerate the parser
	// <nil>
}

// Work that is not a command watches Lost, and stops when the lock is taken away.
func ExampleHold_Lost() {
	config, cleanUp := scratchConfig()
	defer cleanUp()
	ctx := context.Background()

	hold, err := commitlock.Acquire(ctx, config)
	if err != nil {
		fmt.Println("not acquired:", err)
		return
	}
	os.Remove(config.Path)
	<-hold.Lost()
	fmt.Println(errors.Is(hold.Release(ctx), commitlock.ErrLost))
	// Output: true
}

func scratchConfig() (config commitlock.Config, cleanUp func()) {
	dir, err := os.MkdirTemp("", "commitlock")
	if err != nil {
		log.Fatal(err)
	}
	return commitlock.Config{Path: filepath.Join(dir, "commit.lock")}, func() { os.RemoveAll(dir) }
}
