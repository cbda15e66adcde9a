// Package profile reads and changes profiles.toml, which says whether the mutex command reaches the database by itself
// or through a pooling server.
package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/ref/internal/osfile"
	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

// Mode is how a profile reaches the database.
type Mode string

// The modes.
const (
	Direct Mode = "direct"
	Server Mode = "server"
)

const defaultBindAddress = "localhost:5625"

// Profile is one section of the file.
type Profile struct {
	Name    string
	Mode    Mode
	Default bool
	// BindAddress and WorkingDir are set in server mode only.
	BindAddress, WorkingDir string
	// SSLNegotiation is "postgres", "direct" or empty.
	SSLNegotiation string

	// defaultAt is where the value of "default" starts in the file's text.
	defaultAt int
}

// BindsLoopback tells whether only this machine can reach the profile's server.
func (p Profile) BindsLoopback() bool {
	host, _, _ := net.SplitHostPort(p.BindAddress)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// File is a profiles file in which every section is valid. It need not have exactly one default, so that SetDefault can
// mend that.
type File struct {
	Path     string
	Profiles []Profile
	text     []byte
	// found is set by Load.
	found userfile.File
}

// Path returns where the user's profiles file belongs.
func Path() (string, error) {
	base := os.Getenv("XDG_CONFIG_HOME")
	if base == "" {
		home, err := homeDir()
		if err != nil {
			return "", fmt.Errorf("neither XDG_CONFIG_HOME nor a home directory is set: %w", fs.ErrNotExist)
		}
		base = filepath.Join(home, ".config")
	}
	return filepath.Abs(filepath.Join(base, "releasetools-mutex", "profiles.toml"))
}

// homeDir asks the account when the environment is silent, as it is under cron and some service managers.
func homeDir() (string, error) {
	if home, err := os.UserHomeDir(); err == nil {
		return home, nil
	}
	account, err := user.Current()
	if err != nil {
		return "", err
	}
	return account.HomeDir, nil
}

// Load reads a profiles file. If there is none, the error is fs.ErrNotExist.
func Load(path string) (*File, error) {
	found, err := userfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if found.Info == nil {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	file, err := parse(path, []byte(found.Content))
	if err == nil {
		file.found = found
	}
	return file, err
}

// Create writes a first profiles file, whose default is a server on loopback, and makes the directories that it needs.
// A file that has appeared since the caller looked is returned as it is.
func Create(path, workingDir string) (*File, error) {
	found, err := userfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	} else if found.Info != nil {
		return Load(path)
	}
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(workingDir); err != nil {
		return nil, err
	}
	file, err := parse(path, fmt.Appendf(nil,
		"[server]\nmode = %q\ndefault = true\nbind_address = %q\nworking_dir = %s\n[direct]\nmode = %q\ndefault = false\n",
		Server, defaultBindAddress, quoted.Bytes(), Direct))
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{filepath.Dir(path), workingDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	return file, osfile.Replace(found.Path, file.text, 0o600)
}

// Text returns the file's contents.
func (f *File) Text() string { return string(f.text) }

// Default returns the default profile, or an error unless there is exactly one.
func (f *File) Default() (Profile, error) {
	var defaults []Profile
	for _, p := range f.Profiles {
		if p.Default {
			defaults = append(defaults, p)
		}
	}
	if len(defaults) != 1 {
		return Profile{}, fmt.Errorf("%s must define exactly one default profile; found %d", f.Path, len(defaults))
	}
	return defaults[0], nil
}

// Named returns a profile, or an error that lists those there are.
func (f *File) Named(name string) (Profile, error) {
	var names []string
	for _, p := range f.Profiles {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return Profile{}, fmt.Errorf("profile '%s' is not defined in %s, which has: %s", name, f.Path, strings.Join(names, ", "))
}

// SetDefault makes a profile the only default, in one write that changes no other byte of the file. A file that is
// linked into place stays linked, and one that a service reads stays readable.
func (f *File) SetDefault(name string) error {
	// The file may have been edited while the menu was open.
	now, err := Load(f.Path)
	if err != nil {
		return err
	}
	if _, err := now.Named(name); err != nil {
		return err
	}
	var text []byte
	copied := 0
	for _, p := range now.Profiles {
		text = strconv.AppendBool(append(text, now.text[copied:p.defaultAt]...), p.Name == name)
		copied = p.defaultAt + len(strconv.FormatBool(p.Default))
	}
	changed, err := parse(f.Path, append(text, now.text[copied:]...))
	if err != nil {
		return err
	}
	if err := osfile.Revise(now.found.Path, changed.text, now.found.Info.Mode()); err != nil {
		return err
	}
	*f = *changed
	return nil
}
