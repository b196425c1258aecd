package server

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
)

const (
	maxLinks = 512
	// maxPeerLinks leaves room for an office behind one address, and half for others.
	maxPeerLinks = 256
	// maxPeerHandshakes is how many of a peer's links may be strangers at once;
	// more wait. So strangers hold few of the relay's and the Gateway's places.
	maxPeerHandshakes = 16
	// peerPrefixBits is what one IPv6 subscriber is given.
	peerPrefixBits = 64
)

// door counts links, and chooses the address under which the Gateway sees each.
type door struct {
	mu    sync.Mutex
	peers map[netip.Prefix]*peer
	links int
	// standIns marks the stand-in addresses in use.
	standIns [maxLinks]bool
}

type peer struct {
	links      int
	handshakes chan struct{}
}

// pass is one link's place.
type pass struct {
	// address goes into X-Forwarded-For. It is never loopback.
	address  netip.Addr
	admitted func()
	leave    func()
}

func (d *door) enter(ctx context.Context, remote net.Addr) (*pass, error) {
	addressAndPort, _ := netip.ParseAddrPort(remote.String()) // invalid if unknown
	address := addressAndPort.Addr().Unmap().WithZone("")
	network := networkOf(address)

	p, err := d.join(network)
	if err != nil {
		return nil, err
	}
	select {
	case p.handshakes <- struct{}{}:
	case <-ctx.Done():
		d.part(network)
		return nil, fmt.Errorf("this address has %d unfinished handshakes", maxPeerHandshakes)
	}
	admitted := sync.OnceFunc(func() { <-p.handshakes })

	address, vacate, err := d.seat(address)
	if err != nil {
		admitted()
		d.part(network)
		return nil, err
	}
	return &pass{address, admitted, func() { vacate(); admitted(); d.part(network) }}, nil
}

// networkOf gives the addresses that count as one peer.
func networkOf(address netip.Addr) netip.Prefix {
	network, _ := address.Prefix(min(address.BitLen(), peerPrefixBits))
	return network
}

func (d *door) join(network netip.Prefix) (*peer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.peers[network]
	if p == nil {
		p = &peer{handshakes: make(chan struct{}, maxPeerHandshakes)}
		d.peers[network] = p
	}
	if p.links == maxPeerLinks {
		return nil, fmt.Errorf("this address already has %d links", maxPeerLinks)
	}
	p.links++
	return p, nil
}

func (d *door) part(network netip.Prefix) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.peers[network].links--; d.peers[network].links == 0 {
		delete(d.peers, network)
	}
}

// seat takes one of the relay's places. A peer on loopback, as behind an SSH
// tunnel, gets the lowest stand-in that is free. So links that are open together
// do not share a lockout, and one that guesses at the secret meets its own
// lockout again when it redials.
func (d *door) seat(address netip.Addr) (seen netip.Addr, vacate func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.links == maxLinks {
		return address, nil, fmt.Errorf("the relay already has %d links", maxLinks)
	}
	d.links++
	taken := -1
	if !address.IsValid() || address.IsLoopback() || address.IsUnspecified() {
		taken = slices.Index(d.standIns[:], false)
		d.standIns[taken], address = true, standIn(taken)
	}
	return address, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.links--
		if taken >= 0 {
			d.standIns[taken] = false
		}
	}, nil
}

// standIn counts up from 198.18.0.1, in a range that is reserved and never routed.
func standIn(index int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte((index + 1) >> 8), byte(index + 1)})
}
