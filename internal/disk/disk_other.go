//go:build !(linux || darwin || freebsd)

package disk

// Of cannot tell on this system.
func Of(string) Space { return Space{} }
