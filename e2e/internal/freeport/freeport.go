// Package freeport finds ports on loopback for programs that open their own, perhaps seconds later
// or again after a restart.
package freeport

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

var tokens struct {
	sync.Mutex
	held []net.PacketConn // the garbage collector would close them
}

// Reserve returns an address that stays free until this process ends. Its port lies below those
// that the system hands out, and the UDP port of that number keeps other callers off it, in any process.
func Reserve() (address netip.AddrPort, err error) {
	for range 100 {
		address = netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), 20000+rand.N[uint16](10000))
		err = hold(address.String())
		if err == nil {
			return address, nil
		}
	}
	return netip.AddrPort{}, fmt.Errorf("no port is free: %w", err)
}

func hold(address string) error {
	token, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	tokens.Lock()
	defer tokens.Unlock()
	tokens.held = append(tokens.held, token)
	trial, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return trial.Close()
}
