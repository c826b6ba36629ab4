//go:build !(linux || darwin || freebsd)

package bridge

import "math"

func freeSpace(string) int64 { return math.MaxInt64 }
