//go:build !linux

package rig

import "syscall"

// diesWithParent is possible only on Linux.
func diesWithParent() *syscall.SysProcAttr { return nil }
