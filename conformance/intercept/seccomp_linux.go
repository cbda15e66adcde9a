//go:build amd64 || arm64

package intercept

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id         uint64
	pid, _     uint32
	number, _  int32
	_          uint64
	parameters [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// signature says how to read a system call. One that takes a directory has it first, and then the path. An open has its
// flags after the path, and they decide its operation.
type signature struct {
	op       Op
	takesDir bool
}

var signatures = map[int32]signature{
	unix.SYS_OPENAT:     {Read, true},
	unix.SYS_NEWFSTATAT: {Stat, true},
	unix.SYS_STATX:      {Stat, true},
	unix.SYS_UTIMENSAT:  {Touch, true},
	unix.SYS_RENAMEAT:   {Rename, true},
	unix.SYS_RENAMEAT2:  {Rename, true},
	unix.SYS_UNLINKAT:   {Remove, true},
}

// attach sends the calls of the current thread, and of every process started from it, to handle.
func attach(fills bool, handle func(Request)) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("seccomp is not available: %w", err)
	}
	program := filter(fills)
	// Without the second flag (Linux 5.19), a signal would restart a paused call.
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return fmt.Errorf("seccomp notification (Linux 5.19) is not available: %w", errno)
	}
	// From Linux 6.6 this keeps a caller and its server on one core. Without it, calls only take longer.
	_ = unix.IoctlSetInt(int(listener), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go serve(int(listener), handle)
	return nil
}

func filter(fills bool) []unix.SockFilter {
	const (
		load, jumpIfEqual, verdict = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		numberOffset, archOffset   = 0, 4
		jumpIfAbove, lengthOffset  = unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, 32
		statFlagsOffset            = 40
		// Go's runtime wakes its poller with a write of 8 bytes, from a state in which it cannot wait for our answer.
		wakeUpLength = 8
	)
	program := []unix.SockFilter{
		{Code: load, K: archOffset},
		{Code: jumpIfEqual, K: auditArch, Jt: 1},
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
		{Code: load, K: numberOffset},
		// glibc's fstat is a stat of an empty path. It is a third of a shell's calls, and never about a name.
		{Code: jumpIfEqual, K: unix.SYS_NEWFSTATAT, Jf: 4},
		{Code: load, K: statFlagsOffset},
		{Code: jumpIfEqual, K: unix.AT_EMPTY_PATH, Jf: 1},
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
		{Code: load, K: numberOffset},
	}
	for number := range signatures {
		program = append(program,
			unix.SockFilter{Code: jumpIfEqual, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: verdict, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	if fills {
		program = append(program,
			unix.SockFilter{Code: jumpIfEqual, K: unix.SYS_WRITE, Jt: 1},
			unix.SockFilter{Code: jumpIfEqual, K: unix.SYS_PWRITE64, Jf: 3},
			unix.SockFilter{Code: load, K: lengthOffset},
			unix.SockFilter{Code: jumpIfAbove, K: wakeUpLength, Jf: 1},
			unix.SockFilter{Code: verdict, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	return append(program, unix.SockFilter{Code: verdict, K: unix.SECCOMP_RET_ALLOW})
}

// serve answers until the last process under the filter has gone.
func serve(listener int, handle func(Request)) {
	file := os.NewFile(uintptr(listener), "seccomp") // Late answers go through it, and fail once it is closed.
	defer file.Close()
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var n notification
		if ioctl(file, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != nil {
			continue // The caller was killed or interrupted.
		}
		handle(Request{Call: n.call(), Pid: int(n.pid), Answer: func(errno syscall.Errno) {
			r := response{id: n.id, errno: -int32(errno)}
			if errno == 0 {
				r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
			}
			// It fails otherwise only if the caller has died.
			for errors.Is(ioctl(file, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)), unix.EINTR) {
				continue
			}
		}})
	}
}

func ioctl(file *os.File, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (n *notification) call() Call {
	s, p := signatures[n.number], n.parameters
	if n.number == unix.SYS_WRITE || n.number == unix.SYS_PWRITE64 {
		return Call{Op: Fill, Path: n.resolve(int32(p[0]), "")}
	}
	dir, address, flags := int32(unix.AT_FDCWD), p[0], p[1]
	if s.takesDir {
		dir, address, flags = int32(p[0]), p[1], p[2]
	}
	name := n.text(address)
	switch {
	case name == "" && s.op != Touch:
		return Call{} // It is about a descriptor, whatever the path now holds.
	case n.number == unix.SYS_UNLINKAT && flags&unix.AT_REMOVEDIR != 0:
		return Call{} // Go follows every failed unlink with this.
	case n.number == unix.SYS_RENAMEAT2 && p[4]&unix.RENAME_NOREPLACE != 0:
		if _, err := os.Lstat(n.resolve(int32(p[2]), n.text(p[3]))); err == nil {
			s.op = Probe
		}
	case s.op == Read:
		s.op = opOfOpen(flags)
	}
	return Call{Op: s.op, Path: n.resolve(dir, name)}
}

func (n *notification) resolve(dir int32, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	link := fmt.Sprintf("/proc/%d/fd/%d", n.pid, dir)
	if dir == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", n.pid)
	}
	base, _ := os.Readlink(link)
	return filepath.Join(base, name)
}

func opOfOpen(flags uint64) Op {
	switch {
	case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
		return Create
	case flags&unix.O_CREAT != 0:
		return Clobber
	case flags&unix.O_ACCMODE != unix.O_RDONLY:
		return Write
	}
	return Read
}

// text reads a C string from the caller's memory.
func (n *notification) text(address uint64) string {
	buffer := make([]byte, unix.PathMax)
	size, _ := unix.ProcessVMReadv(int(n.pid), []unix.Iovec{{Base: &buffer[0], Len: unix.PathMax}},
		[]unix.RemoteIovec{{Base: uintptr(address), Len: unix.PathMax}}, 0)
	text, _, _ := bytes.Cut(buffer[:max(size, 0)], []byte{0})
	return string(text)
}
