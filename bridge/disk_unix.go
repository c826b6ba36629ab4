//go:build linux || darwin || freebsd

package bridge

import (
	"math"
	"syscall"
)

// freeSpace returns the bytes that may yet be written in a folder, or a great many if it cannot tell.
func freeSpace(dir string) int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // their types differ between systems
}
