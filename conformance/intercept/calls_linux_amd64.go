package intercept

import (
	"maps"

	"golang.org/x/sys/unix"
)

const auditArch = unix.AUDIT_ARCH_X86_64

// This architecture also has the older calls, which take no directory.
func init() {
	maps.Copy(signatures, map[int32]signature{
		unix.SYS_OPEN:   {op: Read},
		unix.SYS_STAT:   {op: Stat},
		unix.SYS_LSTAT:  {op: Stat},
		unix.SYS_UTIME:  {op: Touch},
		unix.SYS_UTIMES: {op: Touch},
		unix.SYS_RENAME: {op: Rename},
		unix.SYS_UNLINK: {op: Remove},
	})
}
