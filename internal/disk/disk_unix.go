//go:build linux || darwin || freebsd

package disk

import "syscall"

// Of returns the space of the disk that a folder is on.
func Of(dir string) Space {
	var d syscall.Statfs_t
	if syscall.Statfs(dir, &d) != nil {
		return Space{}
	}
	return Space{int64(d.Blocks) * int64(d.Bsize), int64(d.Bavail) * int64(d.Bsize)} //nolint:unconvert // their types differ between systems
}
