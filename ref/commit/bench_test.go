package commit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/gcl-lock/gcl/ref/commit"
	"github.com/gcl-lock/gcl/ref/commitlock"
)

// BenchmarkCommit times the commit of one changed file, beside plain git under no lock.
func BenchmarkCommit(b *testing.B) {
	for _, files := range []int{100, 10_000} {
		for name, commitFile := range map[string]func(context.Context, string) error{"gcl": withLibrary, "git": withGit} {
			b.Run(fmt.Sprintf("%d-files/%s", files, name), func(b *testing.B) {
				enterRepository(b, files)
				for i := 0; b.Loop(); i++ {
					if err := errors.Join(os.WriteFile("0", []byte(strconv.Itoa(i)), 0o666), commitFile(b.Context(), "0")); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func withLibrary(ctx context.Context, path string) error {
	config, err := commitlock.ConfigFromEnv(ctx, nil)
	if err != nil {
		return err
	}
	pending, err := commit.Prepare(ctx, config, commit.Request{Paths: []string{path}, Message: []byte("Change")})
	if err != nil {
		return err
	}
	defer pending.Close()
	hold, err := commitlock.Acquire(ctx, config)
	if err != nil {
		return err
	}
	defer pending.Maintain()
	_, err = pending.Commit(ctx, hold)
	return errors.Join(err, hold.Release(ctx))
}

func withGit(ctx context.Context, path string) error {
	return errors.Join(git(ctx, "add", "--", path), git(ctx, "commit", "-m", "Change"))
}

func git(ctx context.Context, args ...string) error {
	if output, err := exec.CommandContext(ctx, "git", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], err, output)
	}
	return nil
}

func enterRepository(b *testing.B, files int) {
	b.Chdir(b.TempDir())
	b.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	ctx := b.Context()
	err := errors.Join(git(ctx, "init"), git(ctx, "config", "gc.auto", "0"),
		git(ctx, "config", "user.name", "agent"), git(ctx, "config", "user.email", "agent@example.invalid"))
	for i := range files {
		err = errors.Join(err, os.WriteFile(strconv.Itoa(i), nil, 0o666))
	}
	if err = errors.Join(err, withGit(ctx, ".")); err != nil {
		b.Fatal(err)
	}
}
