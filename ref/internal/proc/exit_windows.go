package proc

import "golang.org/x/sys/windows"

func awaitExit(p Process) {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(p.PID))
	if err != nil {
		return
	}
	defer closeHandle(handle)
	// The pid may have been reused before it was opened.
	if p.Lives() {
		_, _ = windows.WaitForSingleObject(handle, windows.INFINITE)
	}
}
