// Package disk tells how much room a folder has.
package disk

import "math"

// Space is that of one disk, in bytes. It is zero if it cannot be told.
type Space struct {
	Size int64 `json:"size"`
	Free int64 `json:"free"`
}

// Free returns the bytes that may yet be written in a folder, or a great many if it cannot tell.
func Free(dir string) int64 {
	if space := Of(dir); space.Size > 0 {
		return space.Free
	}
	return math.MaxInt64
}
