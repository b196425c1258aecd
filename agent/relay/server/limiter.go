package server

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	maxLinks = 512
	// maxPeerLinks is enough for an office behind one address, and leaves half for others.
	maxPeerLinks = 256
	// maxPeerHandshakes is how many of a peer's links may be in their handshake at
	// once; more wait. So strangers hold few of the relay's and the Gateway's connections.
	maxPeerHandshakes = 16
	// peerPrefixBits is what one IPv6 subscriber is given.
	peerPrefixBits = 64
)

// limiter counts links, and chooses the address under which the Gateway sees each.
type limiter struct {
	mu    sync.Mutex
	peers map[netip.Prefix]*peer
	links int // those that wait to begin their handshake are not counted
	// substitutes marks the substitute addresses that are in use.
	substitutes [maxLinks]bool
}

// peer is one IPv4 address or IPv6 network.
type peer struct {
	network    netip.Prefix
	links      int
	handshakes *semaphore.Weighted
}

// slot is what one link holds of the limits.
type slot struct {
	// address goes into X-Forwarded-For. It is never loopback.
	address netip.Addr
	// endHandshake lets the peer begin another handshake.
	endHandshake func()

	limiter    *limiter
	peer       *peer
	substitute int // an index into limiter.substitutes, or -1
}

func newLimiter() *limiter { return &limiter{peers: map[netip.Prefix]*peer{}} }

// acquire waits until a connection from remote may begin its handshake.
func (l *limiter) acquire(ctx context.Context, remote net.Addr) (*slot, error) {
	addressAndPort, _ := netip.ParseAddrPort(remote.String()) // invalid if unknown
	address := addressAndPort.Addr().Unmap().WithZone("")
	network, _ := address.Prefix(min(address.BitLen(), peerPrefixBits))

	p, err := l.addPeerLink(network)
	if err != nil {
		return nil, err
	}
	if p.handshakes.Acquire(ctx, 1) != nil {
		l.removePeerLink(p)
		return nil, fmt.Errorf("this address has %d unfinished handshakes", maxPeerHandshakes)
	}
	s := &slot{address: address, limiter: l, peer: p, substitute: -1}
	s.endHandshake = sync.OnceFunc(func() { p.handshakes.Release(1) })
	if err := l.addLink(s); err != nil {
		s.endHandshake()
		l.removePeerLink(p)
		return nil, err
	}
	return s, nil
}

func (s *slot) release() {
	s.limiter.removeLink(s)
	s.endHandshake()
	s.limiter.removePeerLink(s.peer)
}

func (l *limiter) addPeerLink(network netip.Prefix) (*peer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peers[network]
	if p == nil {
		p = &peer{network: network, handshakes: semaphore.NewWeighted(maxPeerHandshakes)}
		l.peers[network] = p
	}
	if p.links == maxPeerLinks {
		return nil, fmt.Errorf("this address already has %d links", maxPeerLinks)
	}
	p.links++
	return p, nil
}

func (l *limiter) removePeerLink(p *peer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p.links--
	if p.links == 0 {
		delete(l.peers, p.network)
	}
}

// addLink counts a link against the relay's total. A peer on loopback, as behind
// an SSH tunnel, gets the lowest substitute address that is free. So links that
// are open together do not share a lockout at the Gateway, and one that guesses
// at the secret meets its own lockout again when it redials.
func (l *limiter) addLink(s *slot) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.links == maxLinks {
		return fmt.Errorf("the relay already has %d links", maxLinks)
	}
	l.links++
	if !s.address.IsValid() || s.address.IsLoopback() || s.address.IsUnspecified() {
		s.substitute = slices.Index(l.substitutes[:], false)
		l.substitutes[s.substitute] = true
		s.address = substituteAddress(s.substitute)
	}
	return nil
}

func (l *limiter) removeLink(s *slot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.links--
	if s.substitute >= 0 {
		l.substitutes[s.substitute] = false
	}
}

// substituteAddress counts up from 198.18.0.1, in a range that is reserved and never routed.
func substituteAddress(index int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte((index + 1) >> 8), byte(index + 1)})
}
