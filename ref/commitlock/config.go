package commitlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gcl-lock/gcl/ref/internal/gitdir"
	"github.com/gcl-lock/gcl/ref/printable"
)

const (
	pathVariable       = "AGENT_LOCK_PATH"
	logVariable        = "AGENT_LOCK_LOG"
	staleVariable      = "AGENT_LOCK_STALE_SECS"
	claimStaleVariable = "AGENT_LOCK_CLAIM_STALE_SECS"
	pollVariable       = "AGENT_LOCK_POLL_SECS"
	maxWaitVariable    = "AGENT_LOCK_MAX_WAIT"
	heldVariable       = "AGENT_LOCK_HELD"

	defaultStale      = 300 * time.Second
	defaultClaimStale = 60 * time.Second
	defaultPoll       = 2 * time.Second
	defaultMaxWait    = 420 * time.Second

	// forever stands in for any longer time, so that sums of settings cannot overflow (SET-4).
	forever = 50 * 365 * 24 * time.Hour
)

// ReasonLimit is the most bytes that Config.Reason may have. It keeps a record within what readers read.
const ReasonLimit = 2000

// Config says where the lock is and how to wait for it. Only Path is required; a zero duration means the default.
type Config struct {
	// Path is the lock file, and Log the log file. Nothing is logged if Log is empty.
	Path, Log string
	// GitDir is the repository whose gcl.lease applies, if any.
	GitDir string

	// Stale is the age at which a lock that declares no lease is stolen: 300 s by default.
	Stale time.Duration
	// ClaimStale is the age at which another waiter's claim is cleared: 60 s by default.
	ClaimStale time.Duration
	// Poll is the longest time between looks at the lock, for the first waiter in line: 2 s by default.
	Poll time.Duration
	// MaxWait is how long to wait; a negative value means one attempt. The default is 420 s, and up to 30 minutes
	// more behind a slow holder that is within its lease or still working.
	MaxWait time.Duration
	// Lease declares for how long the hold is safe from every waiter, and after which it is not.
	Lease time.Duration

	// Reason tells waiters what the hold is for.
	Reason string
	// Held lists the tokens of the holds that this process runs under.
	Held []string

	// Warn, if not nil, receives one line about each thing that the user should know but that is not an error.
	Warn func(message string)
	// OnBusy, if not nil, is called once if the first attempt fails.
	OnBusy func()
	// OnWait, if not nil, is called after a second of waiting, and each second after that while it returns true.
	OnWait func(Status) (again bool)
}

// ConfigFromEnv reads the AGENT_LOCK_* variables and finds the git dir of the current directory, as every
// implementation does. It fails only with ErrNoRepository. warn becomes Config.Warn, and may be nil.
func ConfigFromEnv(ctx context.Context, warn func(message string)) (Config, error) {
	config := Config{Warn: warn, Held: strings.Fields(os.Getenv(heldVariable))}
	config.Stale = config.setting(staleVariable, defaultStale, false)
	config.ClaimStale = config.setting(claimStaleVariable, defaultClaimStale, false)
	config.Poll = config.setting(pollVariable, defaultPoll, true)
	config.MaxWait = config.setting(maxWaitVariable, defaultMaxWait, false)
	config.Lease = config.Stale

	recovery := cmp.Or(config.Stale, defaultStale) + cmp.Or(config.ClaimStale, defaultClaimStale)
	if os.Getenv(maxWaitVariable) == "" && defaultMaxWait <= recovery {
		config.warn("%s (%.0f by default) is not above %s + %s (%.0f), so waiters may give up before a crashed holder "+
			"can be replaced; raise %[1]s too", maxWaitVariable, defaultMaxWait.Seconds(), staleVariable,
			claimStaleVariable, recovery.Seconds())
	}

	gitDir, err := gitdir.Find(ctx)
	if err != nil && os.Getenv(pathVariable) == "" {
		return Config{}, fmt.Errorf("%w: %w", ErrNoRepository, err)
	}
	config.GitDir = gitDir
	config.Path = cmp.Or(os.Getenv(pathVariable), filepath.Join(gitDir, "commit.lock"))
	config.Log = cmp.Or(os.Getenv(logVariable), filepath.Join(gitDir, "git-commit-lock.log"))
	return config, nil
}

// setting returns zero for a variable that is unset or invalid.
func (c Config) setting(variable string, fallback time.Duration, decimal bool) time.Duration {
	text := os.Getenv(variable)
	if text == "" {
		return 0
	}
	form := "a whole number"
	if decimal {
		form = "a number"
	}
	value, valid := parseSeconds(text)
	if !valid || value == 0 || !decimal && strings.Contains(text, ".") {
		c.warn("ignoring invalid %s='%s' (it must be %s of seconds above zero); using the default, %.0f",
			variable, text, form, fallback.Seconds())
		return 0
	}
	return value
}

// ParseDuration reads a time as users write it in flags and in git's configuration: a number of seconds, or numbers
// with units, as in 90s, 10m or 1h30m.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if value, valid := parseSeconds(text); valid {
		return value, nil
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return 0, errors.New("expected a time such as 90, 90s, 10m or 1h30m")
	}
	return min(value, forever), nil
}

// parseSeconds accepts digits with at most one point, and none of the other forms that strconv does.
func parseSeconds(text string) (time.Duration, bool) {
	seconds, err := strconv.ParseFloat(text, 64)
	if strings.Trim(text, "0123456789.") != "" || errors.Is(err, strconv.ErrSyntax) {
		return 0, false
	}
	if seconds == 0 {
		return 0, true
	}
	return max(time.Duration(min(seconds, forever.Seconds())*float64(time.Second)), time.Millisecond), true
}

// resolved returns the configuration with absolute paths (PATH-5) and with defaults filled in, but for MaxWait and
// Lease, whose absence has a meaning.
func (c Config) resolved() (Config, error) {
	if c.Path == "" {
		return c, fmt.Errorf("%w: no path was given", ErrUnusable)
	}
	if len(c.Reason) > ReasonLimit {
		return c, fmt.Errorf("%w: the reason has %d bytes, and the limit is %d", ErrUnusable, len(c.Reason), ReasonLimit)
	}
	for _, path := range []*string{&c.Path, &c.Log} {
		var err error
		if *path, err = absolute(*path); err != nil {
			return c, fmt.Errorf("%w: %w", ErrUnusable, err)
		}
	}
	c.Reason = strings.TrimSpace(printable.Line(c.Reason))
	c.Stale = cmp.Or(c.Stale, defaultStale)
	c.ClaimStale = cmp.Or(c.ClaimStale, defaultClaimStale)
	c.Poll = cmp.Or(c.Poll, defaultPoll)
	return c, nil
}

// absolute means the same file as path does to a shell. filepath.Abs does not: it takes "symlink/.." away as text.
func absolute(path string) (string, error) {
	if path == "" || path == os.DevNull || filepath.IsAbs(path) {
		return path, nil
	}
	if !strings.Contains(path, "..") || filepath.Separator != '/' {
		return filepath.Abs(path)
	}
	dir, err := os.Getwd()
	return dir + "/" + path, err
}

// directory is filepath.Dir without its cleaning, for the same reason.
func (c Config) directory() string {
	dir, _ := filepath.Split(c.Path)
	return dir
}

func (c Config) claimPath() string { return c.Path + ".next" }
func (c Config) queuePath() string { return c.Path + ".queue" }

func (c Config) warn(format string, arguments ...any) {
	if c.Warn != nil {
		c.Warn(printable.Line(fmt.Sprintf(format, arguments...)))
	}
}
