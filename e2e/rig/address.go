package rig

import (
	"net/netip"
	"testing"

	"github.com/sdgate/sdgate/e2e/internal/freeport"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// Reserve returns an address on loopback that stays free, also while its server is down.
func Reserve(t testing.TB) netip.AddrPort {
	t.Helper()
	address, err := freeport.Reserve()
	sdtest.Must(t, err)
	return address
}
