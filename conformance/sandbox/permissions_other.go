//go:build !linux

package sandbox

// obeyPermissions can do nothing about root here; needPermissions finds that out.
func obeyPermissions() error { return nil }
