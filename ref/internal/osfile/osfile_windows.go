package osfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// HasFlock tells whether this system has flock(2).
const HasFlock = false

const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

// open differs from os.OpenFile in sharing delete, without which a reader would make the holder's release fail.
func open(path string, flag int) (*os.File, error) {
	access := uint32(windows.GENERIC_READ)
	switch {
	case flag&os.O_APPEND != 0:
		access |= windows.FILE_APPEND_DATA
	case flag&(os.O_WRONLY|os.O_RDWR) != 0:
		access |= windows.GENERIC_WRITE
	}
	disposition := uint32(windows.OPEN_EXISTING)
	switch {
	case flag&os.O_EXCL != 0:
		disposition = windows.CREATE_NEW
	case flag&os.O_CREATE != 0:
		disposition = windows.OPEN_ALWAYS
	}
	handle, err := openHandle(path, access, disposition, windows.FILE_ATTRIBUTE_NORMAL|windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err == nil {
		return os.NewFile(uintptr(handle), path), nil
	}
	// Windows also denies access when the name is a directory's.
	if disposition == windows.CREATE_NEW && IsTransient(err) {
		if _, err := os.Lstat(path); err == nil {
			return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrExist}
		}
	}
	return nil, err
}

// openHandle takes paths of any length, since Go's runtime lifts the limit for the whole process.
func openHandle(path string, access, disposition, attributes uint32) (handle windows.Handle, err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		handle, err = windows.CreateFile(name, access, shareAll, nil, disposition, attributes, 0)
	}
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return handle, nil
}

// Remove deletes a file. Unlike os.Remove it never deletes a directory.
func Remove(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return &fs.PathError{Op: "remove", Path: path, Err: syscall.EISDIR}
	}
	// A deleted name can stay taken for as long as a reader, perhaps a stopped one, has the file open.
	aside := Sibling(path)
	if err := os.Rename(path, aside); err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: errors.Unwrap(err)}
	}
	_ = Persist(func() error { return os.Remove(aside) }) // The name is free either way.
	return nil
}

// TryRename moves a file over any that is in the way. Through a root, NTFS replaces even one that a peer is reading.
func TryRename(from, to string) error {
	dir := filepath.Dir(to)
	if filepath.Dir(from) != dir {
		return os.Rename(from, to)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Rename(filepath.Base(from), filepath.Base(to))
}

// IsTransient tells whether an error may be the system's refusing a name for a moment: while a scanner or a reader has
// the file open, or its deletion is pending.
func IsTransient(err error) bool {
	return errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) ||
		errors.Is(err, windows.ERROR_DELETE_PENDING)
}

// RealPath spells an absolute path as git does: in the letter case on disk, and without short names, links, junctions
// or substituted drives.
func RealPath(path string) (string, error) {
	handle, err := openHandle(path, 0, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err != nil {
		return "", err
	}
	defer closeHandle(handle)
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(handle, &buffer[0], uint32(len(buffer)), 0); err != nil {
		return "", &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	resolved := windows.UTF16ToString(buffer)
	if share, found := strings.CutPrefix(resolved, `\\?\UNC\`); found {
		return `\\` + share, nil
	}
	return strings.TrimPrefix(resolved, `\\?\`), nil
}

// WorkingDir returns the real path of the current directory.
func WorkingDir() (string, error) { return RealPath(".") }

// SetModTime sets the mtime of an open file.
func SetModTime(file *os.File, when time.Time) error {
	stamp := windows.NsecToFiletime(when.UnixNano())
	return windows.SetFileTime(windows.Handle(file.Fd()), nil, nil, &stamp)
}

// Writable returns nil: on Windows only creating a file tells.
func Writable(string) error { return nil }

// Identity names an open file, with its information, on this machine for as long as anybody has it open.
func Identity(file *os.File, _ fs.FileInfo) string {
	var about windows.ByHandleFileInformation
	_ = control(file, func(handle uintptr) error { return windows.GetFileInformationByHandle(windows.Handle(handle), &about) })
	return fmt.Sprintf("%d:%d", about.VolumeSerialNumber, uint64(about.FileIndexHigh)<<32|uint64(about.FileIndexLow))
}

// KernelIdentity names the system whose byte-range locks all its processes share. Windows documents no id for a boot,
// and none is needed: a lock from before a restart is free, and its holder dead.
func KernelIdentity() string {
	name, err := windows.ComputerName()
	if err != nil {
		return ""
	}
	return "windows-" + name
}

// Device is the same for every file, as in git's own search for a repository on Windows.
func Device(fs.FileInfo) uint64 { return 0 }

// IsOurs tells whether the file with this path and information belongs to the user that this process runs as, or to
// Administrators if it is elevated.
func IsOurs(path string, _ fs.FileInfo) bool {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	if err != nil || owner == nil {
		return false
	}
	if owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) {
		return windows.GetCurrentProcessToken().IsElevated()
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	return err == nil && owner.Equals(user.User.Sid)
}

// ShareFlock does nothing; see HasFlock.
func ShareFlock(*os.File) (refused bool) { return false }

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }
