package freeport

import (
	"net"
	"runtime"
	"testing"

	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestAReservedPortIsGivenToNobodyElse(t *testing.T) {
	address, err := Reserve()
	sdtest.Must(t, err)
	runtime.GC()
	if hold(address.String()) == nil {
		t.Errorf("%s was reserved twice", address)
	}
	listener, err := net.Listen("tcp", address.String())
	sdtest.Must(t, err)
	sdtest.Must(t, listener.Close())
}
