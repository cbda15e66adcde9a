package interop

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/helper"
	"github.com/gcl-lock/gcl/conformance/history"
	"github.com/gcl-lock/gcl/conformance/process"
)

// actor is one `IMPL run` whose command does as the runner says. One goroutine uses it at a time.
type actor struct {
	*history.Hold
	stage    *stage
	wrapper  *process.Process
	listener net.Listener
	secret   string
	conn     net.Conn
	replies  *bufio.Reader
}

func violation(requirements, expected, actual string, args ...any) *history.Violation {
	return &history.Violation{Requirements: strings.Fields(requirements), Expected: expected, Actual: fmt.Sprintf(actual, args...)}
}

// start starts a wrapper. The stage ends it, if nobody does so sooner.
func (s *stage) start(impl *adapter.Impl, lane, name string, settings ...string) (*actor, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	a := &actor{stage: s, listener: listener, secret: rand.Text(), Hold: &history.Hold{
		Name: name, Lane: lane, Beacon: impl.Claims("beacon"), Fence: impl.Claims("fence"), Started: s.now(),
	}}
	// STALE stays at its default, since setting it would declare a lease. No limit here runs out by itself during a
	// case, however slow the machine: files go stale when the runner sets their mtime back.
	defaults := []string{
		"AGENT_LOCK_POLL_SECS=0.05", "AGENT_LOCK_MAX_WAIT=86400", "AGENT_LOCK_CLAIM_STALE_SECS=300",
		"TMPDIR=" + s.temp, "TMP=" + s.temp, "TEMP=" + s.temp,
	}
	a.wrapper, err = process.Start(process.Spec{
		Argv: impl.Run(helper.Command(commandMode, listener.Addr().String(), a.secret)),
		Dir:  s.repo,
		Env:  impl.Environ(append(defaults, settings...)...),
	})
	if err != nil {
		listener.Close()
		return nil, err
	}
	go func() {
		select {
		case <-a.wrapper.Done():
		case <-s.ctx.Done():
		}
		listener.Close()
	}()
	s.enrol(a)
	return a, nil
}

// enters waits for the command to start, and reports false if the wrapper exits or the stage stalls first.
func (a *actor) enters() bool {
	defer a.listener.Close()
	for {
		conn, err := a.listener.Accept()
		if err != nil {
			return false
		}
		_ = conn.SetDeadline(time.Now().Add(a.stage.options.Timeout))
		greeting := make([]byte, len(a.secret)+1)
		if _, err := io.ReadFull(conn, greeting); err != nil || string(greeting) != a.secret+"\n" {
			conn.Close() // Anyone on this machine can reach the port.
			continue
		}
		_ = conn.SetDeadline(time.Time{})
		a.conn, a.replies = conn, bufio.NewReader(conn)
		a.Entered = a.stage.now()
		a.Left = a.Entered
		a.stage.progressed()
		return true
	}
}

// mustEnter is enters for an actor that has every right to the lock.
func (a *actor) mustEnter(requirements, lock string) error {
	if a.enters() {
		return nil
	}
	expected := fmt.Sprintf("%s takes %s and runs its command", a.Name, lock)
	if err := a.awaitExit(requirements, expected); err != nil {
		return err
	}
	return violation(requirements, expected, "%s exited %d without running it", a.Name, a.Exit)
}

// order has the command do something, and reports what it said against that. A command that has been stopped says
// nothing: the history shows it, and the model judges it.
func (a *actor) order(order string) (complaint string) {
	defer context.AfterFunc(a.stage.ctx, func() { a.conn.Close() })()
	asked := a.stage.now()
	fmt.Fprintln(a.conn, order)
	reply, err := a.replies.ReadString('\n')
	if err != nil {
		a.Stopped = true
		return ""
	}
	a.Left = asked
	return strings.TrimPrefix(strings.TrimSpace(reply), replyDone)
}

// awaitExit waits for the wrapper, and ends whatever it leaves running.
func (a *actor) awaitExit(requirements, expected string) error {
	exit, err := a.wrapper.Wait(a.stage.ctx)
	if errors.Is(err, process.ErrHung) {
		return violation(requirements, expected, "%s was still running when %v", a.Name, context.Cause(a.stage.ctx))
	}
	a.Exited, a.Exit = a.stage.now(), exit.Code
	a.close()
	a.stage.progressed()
	if err != nil {
		return violation("CLI-3", expected, "%s %v", a.Name, err)
	}
	return nil
}

// finish lets the command end. The model judges the wrapper's exit code.
func (a *actor) finish() error {
	a.order(orderExit)
	return a.awaitExit("CLI-1", a.Name+" releases and exits once its command has ended")
}

// finishRobbed ends a hung hold after another command has started. A wrapper with a fence has to end it unasked.
func (a *actor) finishRobbed() error {
	if !a.Fence || a.Expired == 0 {
		return a.finish()
	}
	a.order(orderPing)
	return a.awaitExit("FENCE-1", a.Name+" stops its command and exits once it is robbed")
}

// kill ends the wrapper and its command without warning.
func (a *actor) kill() {
	a.Killed = a.stage.now()
	a.close()
}

// expire makes the actor's lock stale until stop is called. Once is not enough, as a holder may still be renewing it
// for the work that its command has just done.
func (a *actor) expire(record string) (stop func() error) {
	a.Expired = a.stage.now()
	stopped, result := make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			err := setAge(a.stage.lock, record, staleAge)
			select {
			case <-stopped:
				result <- err
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
	return func() error {
		close(stopped)
		return <-result
	}
}

func (a *actor) close() {
	a.wrapper.Close()
	if a.conn != nil {
		a.conn.Close()
	}
}
