package doctor

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// networkFileSystem describes the directory's drive, if that is not local.
func networkFileSystem(dir string) string {
	root, err := windows.UTF16PtrFromString(filepath.VolumeName(dir) + `\`)
	if err != nil || windows.GetDriveType(root) != windows.DRIVE_REMOTE {
		return ""
	}
	return "a remote drive"
}
