package process

import (
	"fmt"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	ntdll            = windows.NewLazySystemDLL("ntdll.dll")
	ntSuspendProcess = ntdll.NewProc("NtSuspendProcess")
	ntResumeProcess  = ntdll.NewProc("NtResumeProcess")
)

// tree is a job object, which also ends its processes when this one dies.
type tree struct{ job windows.Handle }

// The process starts suspended, or it could spawn a child before it is in the job.
func attributes(Spec) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
}

func adopt(pid int, _ string) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job: %w", err)
	}
	t := &tree{job: job}
	if err := t.admit(pid); err != nil {
		t.close()
		return nil, fmt.Errorf("put process %d in a job: %w", pid, err)
	}
	return t, nil
}

func (t *tree) admit(pid int) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // nothing to do about it
	if err := windows.AssignProcessToJobObject(t.job, handle); err != nil {
		return err
	}
	return control(ntResumeProcess, pid)
}

func control(call *windows.LazyProc, pid int) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // nothing to do about it
	if status, _, _ := call.Call(uintptr(handle)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) members() []int {
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		ids              [1024]uintptr
	}
	// A list that is too short is still filled.
	_ = windows.QueryInformationJobObject(t.job, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	var pids []int
	for _, id := range list.ids[:list.listed] {
		if Alive(int(id)) {
			pids = append(pids, int(id))
		}
	}
	return pids
}

func (t *tree) kill() {
	_ = windows.TerminateJobObject(t.job, 128+uint32(syscall.SIGKILL))
	for end := time.Now().Add(5 * time.Second); len(t.members()) > 0 && time.Now().Before(end); {
		time.Sleep(2 * time.Millisecond)
	}
}

func (t *tree) rootReaped() {}

func (t *tree) close() { _ = windows.CloseHandle(t.job) }

func (t *tree) controlAll(call *windows.LazyProc) error {
	for _, pid := range t.members() {
		if err := control(call, pid); err != nil && Alive(pid) {
			return err
		}
	}
	return nil
}

// Suspend stops every process in the tree.
func (p *Process) Suspend() error { return p.tree.controlAll(ntSuspendProcess) }

// Resume continues every process in the tree.
func (p *Process) Resume() error { return p.tree.controlAll(ntResumeProcess) }

// SuspendOne stops a process, but not its children.
func SuspendOne(pid int) error { return control(ntSuspendProcess, pid) }

// ResumeOne continues a process.
func ResumeOne(pid int) error { return control(ntResumeProcess, pid) }

// Alive reports whether a process exists and has not exited.
func Alive(pid int) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // nothing to do about it
	event, _ := windows.WaitForSingleObject(handle, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}
