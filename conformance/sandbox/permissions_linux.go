package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// obeyPermissions takes from programs that this thread starts the capabilities by which root ignores file modes. They
// stay root, so they still own the case's files and can reach an implementation in root's home.
func obeyPermissions() error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, capability := range []uintptr{unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH} {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return fmt.Errorf("root cannot be made to obey file permissions: %w", err)
		}
	}
	return nil
}
