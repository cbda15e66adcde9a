package doctor

import "golang.org/x/sys/unix"

// networkFileSystem returns the type of the directory's file system, if that is not local.
func networkFileSystem(dir string) string {
	var mount unix.Statfs_t
	if unix.Statfs(dir, &mount) != nil || mount.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(mount.Fstypename[:])
}
