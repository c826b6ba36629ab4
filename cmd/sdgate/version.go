package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// stamped is set for a release, with -ldflags "-X main.stamped=v1.2.3".
var stamped string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(stamped, info.Main.Version)
	}
	return stamped
}

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Println("sdgate", version())
	return nil
}
