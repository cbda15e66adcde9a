//go:build !linux

package race

import (
	"errors"
	"os/exec"
)

func startIsolated(*exec.Cmd) error { return errors.ErrUnsupported }

func finishIsolation() error { return nil }
