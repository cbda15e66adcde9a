package proc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
)

func gitArguments(pid int) []string { return withoutProgram(commandLine(pid)) }

// worksElsewhere relies on git moving to the top of the checkout, unless it was told where the repository is.
func worksElsewhere(pid int, args []string, checkout Checkout) bool {
	cwd := procFile(pid, "cwd")
	dir, err := os.Readlink(cwd)
	if errors.Is(err, fs.ErrNotExist) {
		// It has ended since it was listed.
		return true
	}
	if err != nil || isWithin(dir, checkout.GitDir) ||
		osfile.SameFile(cwd, checkout.Top) || osfile.SameFile(cwd, checkout.GitDir) {
		return false
	}
	words := slices.Concat(args, strings.Split(string(environment(pid)), "\x00"))
	for i, word := range words {
		name, place, _ := strings.Cut(word, "=")
		if word == "--git-dir" && i+1 < len(words) {
			place = words[i+1]
		}
		if name != "--git-dir" && name != "GIT_DIR" && name != "GIT_INDEX_FILE" {
			continue
		}
		if name == "GIT_INDEX_FILE" {
			place = filepath.Dir(place)
		}
		if !filepath.IsAbs(place) {
			place = cwd + "/" + place
		}
		if info, err := os.Stat(place); err != nil || !info.IsDir() || osfile.SameFile(place, checkout.GitDir) {
			return false
		}
	}
	return true
}

func isWithin(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

// seesBackTo tells whether a process that acted at the moment would be among those listed. It is false in an agent's
// sandbox, which shares the checkout with the outside, and in any pid namespace that is younger than the moment. A
// container that was already running is taken to hold everybody who works there.
func seesBackTo(all []Process, moment time.Time) bool {
	if procIsOuter() || slices.ContainsFunc(all, func(p Process) bool { return p.PID == 1 && p.Name == "bwrap" }) {
		return false
	}
	var sinceBoot unix.Timespec
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return false
	}
	before := time.Duration(sinceBoot.Nano()) - time.Since(moment)
	// Nothing from before the last boot is still running.
	return before < 0 || slices.ContainsFunc(all, func(p Process) bool { return time.Duration(p.Started)*clockTick <= before })
}

// IsOpen tells whether a process is known to have the file open.
func IsOpen(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path, _ = filepath.EvalSymlinks(absolute) // That is how /proc spells it.
	}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, err := os.Readlink(descriptor)
		return err == nil && target == path
	})
}
