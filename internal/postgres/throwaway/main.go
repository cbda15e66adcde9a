// Throwaway runs a PostgreSQL server until it is interrupted, and prints how to reach it. Given a command, it runs
// the server for as long as that does.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/gcl-lock/gcl/internal/postgres"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "throwaway:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := postgres.Start(ctx, postgres.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	url := server.URL(postgres.Superuser, "postgres")
	if len(os.Args) > 1 {
		cmd := exec.CommandContext(ctx, os.Args[1], os.Args[2:]...)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), postgres.ThrowawayVariable+"="+url), os.Stdout, os.Stderr
		return cmd.Run()
	}
	fmt.Fprintln(os.Stderr, "A throwaway PostgreSQL is running. Ctrl-C stops it and deletes its data. In another terminal:")
	fmt.Printf("export MUTEX_DATABASE_URL=%s\n", url)
	<-ctx.Done()
	return nil
}
