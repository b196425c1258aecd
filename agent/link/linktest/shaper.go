// Package linktest puts a slow, distant or failing network between two programs
// on loopback.
package linktest

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// queueBytes is what one direction of a connection holds beyond the bytes in
// flight. It is a home router's oversized buffer: a second at 2 Mbit/s.
const queueBytes = 256 << 10

// Shape describes a network. The zero Shape only forwards.
type Shape struct {
	// Up and Down are bits per second from and to the side that dials, for each
	// connection. Zero is no limit.
	Up, Down int
	// RoundTrip is the delay there and back.
	RoundTrip time.Duration
}

// Link is a TCP forwarder with a Shape.
type Link struct {
	shape    Shape
	target   string
	listener net.Listener
	running  sync.WaitGroup
	up, down atomic.Int64

	mu    sync.Mutex
	paths map[*path]struct{} // nil once closed
}

// New forwards connections to target, a HOST:PORT, until the test ends.
func New(tb testing.TB, target string, shape Shape) *Link {
	tb.Helper()
	l, err := Listen(target, shape)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(l.Close)
	return l
}

// Listen is New for a program that is not a test.
func Listen(target string, shape Shape) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{shape: shape, target: target, listener: listener, paths: map[*path]struct{}{}}
	l.running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.running.Go(func() { l.forward(near) })
		}
	})
	return l, nil
}

// Addr is the HOST:PORT to dial in place of the target.
func (l *Link) Addr() string { return l.listener.Addr().String() }

// BytesUp counts the bytes delivered to the target so far.
func (l *Link) BytesUp() int64 { return l.up.Load() }

// BytesDown counts the bytes delivered from the target so far.
func (l *Link) BytesDown() int64 { return l.down.Load() }

// Cut closes the present connections and drops what they have in flight. New
// ones still work.
func (l *Link) Cut() { l.each((*path).cut) }

// Stall makes the present connections go silent without closing, as after a
// change of network. New ones still work.
func (l *Link) Stall() { l.each(func(p *path) { p.stalled.Store(true) }) }

// Close cuts the link for good.
func (l *Link) Close() {
	_ = l.listener.Close()
	l.mu.Lock()
	for p := range l.paths {
		p.cut()
	}
	l.paths = nil
	l.mu.Unlock()
	l.running.Wait()
}

func (l *Link) each(do func(*path)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := range l.paths {
		do(p)
	}
}

func (l *Link) forward(near net.Conn) {
	far, err := net.Dial("tcp", l.target)
	if err != nil {
		_ = near.Close()
		return
	}
	p := &path{near: near.(*net.TCPConn), far: far.(*net.TCPConn), gone: make(chan struct{})}
	defer p.cut()
	l.mu.Lock()
	if l.paths == nil {
		l.mu.Unlock()
		return
	}
	l.paths[p] = struct{}{}
	l.mu.Unlock()

	var directions sync.WaitGroup
	directions.Go(func() { p.carry(p.near, p.far, l.shape.Up, l.shape.RoundTrip/2, &l.up) })
	directions.Go(func() { p.carry(p.far, p.near, l.shape.Down, l.shape.RoundTrip/2, &l.down) })
	directions.Wait()

	l.mu.Lock()
	delete(l.paths, p)
	l.mu.Unlock()
}
