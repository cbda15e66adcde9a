package process

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gcl-lock/gcl/conformance/helper"
)

func TestMain(m *testing.M) {
	helper.Register("flood", func([]string) int {
		for chunk := make([]byte, 4096); ; {
			_, _ = os.Stderr.Write(chunk)
		}
	})
	// The child keeps both pipes open after its parent has gone.
	helper.Register("share-pipes", func([]string) int {
		argv := helper.Do("hang")
		if _, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}); err != nil {
			return helper.Fail(err)
		}
		_, _ = os.Stdout.WriteString("last words")
		return 0
	})
	helper.Dispatch()
	m.Run()
}

func TestRunReturnsOutputAndCode(t *testing.T) {
	got, err := Run(t.Context(), Spec{Argv: helper.Do("getenv", "A", "warn", "err", "exit", "7"), Env: []string{"A=first", "A=out"}})
	if want := (Result{Exit: Exit{Code: 7}, Stdout: "out\n", Stderr: "err\n"}); got != want || err != nil {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestOutputIsCompleteWhileAChildHoldsThePipe(t *testing.T) {
	if got, err := Run(t.Context(), Spec{Argv: helper.Command("share-pipes")}); got.Stdout != "last words" || err != nil {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestHang(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Run(ctx, Spec{Argv: helper.Do("hang")}); !errors.Is(err, ErrHung) {
		t.Errorf("got %v", err)
	}
}

func TestFlood(t *testing.T) {
	if got, err := Run(t.Context(), Spec{Argv: helper.Command("flood")}); !errors.Is(err, ErrFlood) || len(got.Stderr) > 2*OutputLimit {
		t.Errorf("got %d bytes, %v", len(got.Stderr), err)
	}
}

func TestCloseEndsOrphansAndDaemonsOfItsOwnTreeOnly(t *testing.T) {
	start := func() (*Process, []int) {
		dir := t.TempDir()
		p, err := Start(Spec{Dir: dir, Argv: helper.Do("spawn", "mark child hang", "daemon", "mark daemon hang", "await", "child", "await", "daemon")})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(p.Close)
		<-p.Done()
		var pids []int
		for _, name := range []string{"child", "daemon"} {
			pid, _, err := helper.ReadMark(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			pids = append(pids, pid)
		}
		return p, pids
	}
	closed, ended := start()
	_, spared := start()
	closed.Close()
	for i := range ended {
		if Alive(ended[i]) || !Alive(spared[i]) {
			t.Errorf("descendant %d: alive in the closed tree: %v; in the other: %v", i, Alive(ended[i]), Alive(spared[i]))
		}
	}
}
