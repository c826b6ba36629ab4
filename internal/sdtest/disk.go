package sdtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Disk is a file system of 64 MiB.
type Disk struct {
	Dir string
	t   testing.TB
}

// MountDisk mounts one for as long as the test lasts. That takes Linux, and the right to mount.
func MountDisk(t testing.TB) (*Disk, error) {
	d := &Disk{t.TempDir(), t}
	if err := exec.Command("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", d.Dir).Run(); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = exec.Command("umount", "-l", d.Dir).Run() })
	return d, nil
}

// Fill takes all the room that is left, until free is called.
func (d *Disk) Fill() (free func()) {
	ballast := filepath.Join(d.Dir, "ballast")
	if os.WriteFile(ballast, make([]byte, 65<<20), 0o600) == nil {
		d.t.Fatal("the disk is not full")
	}
	return func() { Must(d.t, os.Remove(ballast)) }
}
