package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// networkFileSystem returns the type of the directory's file system, if that is not local.
func networkFileSystem(dir string) string {
	mounts, _ := os.ReadFile("/proc/self/mounts")
	dir, _ = filepath.EvalSymlinks(dir)
	return networkMount(string(mounts), dir)
}

// networkMount goes by the mount table because, unlike statfs, that tells one FUSE file system from another.
func networkMount(mounts, dir string) string {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var kind, deepest string
	for line := range strings.Lines(mounts) {
		fields := strings.Fields(line)
		if len(fields) < 3 {
			continue
		}
		// Of two mounts at one place, the later is on top.
		point := strings.TrimSuffix(unescape.Replace(fields[1]), "/") + "/"
		if strings.HasPrefix(dir+"/", point) && len(point) >= len(deepest) {
			kind, deepest = fields[2], point
		}
	}
	if slices.Contains([]string{
		"nfs", "nfs4", "cifs", "smb3", "smbfs", "9p", "afs", "ceph", "glusterfs", "lustre", "gpfs", "beegfs", "vboxsf",
		"sshfs", "rclone", "s3fs", "gcsfuse", "gvfsd-fuse", "vmhgfs-fuse", "ceph-fuse",
	}, strings.TrimPrefix(kind, "fuse.")) {
		return kind
	}
	return ""
}
