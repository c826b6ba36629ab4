//go:build !linux

package dump

import "os"

// isOpenForWriting cannot be told here.
func isOpenForWriting(*os.File) bool { return false }
