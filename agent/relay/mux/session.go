package mux

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/yamux"
)

const (
	// maxTerminals is well above the 24 that a Gateway holds.
	maxTerminals = 64
	// maxTransfers is how many large messages one side sends at once.
	maxTransfers = 8
	// maxStreams adds the sender's receipts and control streams.
	maxStreams = maxTerminals + maxTransfers + 2
)

// Receiver takes what arrives on a session. Its methods are called from one
// goroutine for each stream, and an error from them ends the session.
type Receiver interface {
	// Deliver passes on a whole message: any Part frames, then the last one.
	// The sender counts the message as delivered once this returns.
	Deliver(ctx context.Context, frames []Frame) error
}

// NodeEnd is the Receiver at the node.
type NodeEnd interface {
	Receiver
	// Heard is called as the bytes of a message arrive.
	Heard()
}

// RelayEnd is the Receiver at the relay, which is only ever given a single
// Message frame.
type RelayEnd interface {
	Receiver
	// Reserve waits until the relay can hold size more bytes for this node.
	Reserve(ctx context.Context, size int) (release func(), err error)
	// Borrow accounts for size bytes that were sent without a grant. These cannot
	// wait for room, so it fails if there are too many.
	Borrow(size int) (release func(), err error)
}

// Session is a link after its handshake. Every stream carries data one way,
// from the side that opened it.
type Session struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	streams *yamux.Session
	running sync.WaitGroup

	// One of these two is set.
	node  NodeEnd
	relay RelayEnd
	valve *valve // at the relay

	pacer                *pacer
	receipts             *yamux.Stream
	control              *outbound
	terminals, transfers chan struct{} // a token for each open stream
	grants               sync.Map      // stream id to chan struct{}
	accepted             atomic.Int32
}

// StartNode runs the node's side on conn, which the session then owns.
func StartNode(conn net.Conn, node NodeEnd) (*Session, error) {
	s := newSession()
	s.node = node
	return s, s.start(yamux.Client, conn, conn)
}

// StartRelay runs the relay's side on conn, which the session then owns.
func StartRelay(conn net.Conn, relay RelayEnd) (*Session, error) {
	s := newSession()
	s.relay, s.valve = relay, &valve{ctx: s.ctx, conn: conn, drained: make(chan struct{}, 1)}
	return s, s.start(yamux.Server, conn, s.valve)
}

func newSession() *Session {
	s := &Session{terminals: make(chan struct{}, maxTerminals), transfers: make(chan struct{}, maxTransfers)}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.pacer = newPacer(func() { _ = s.Fail(ErrStalled) })
	return s
}

func (s *Session) start(side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), conn net.Conn, from io.Reader) error {
	socket := conn
	if encrypted, ok := conn.(*tls.Conn); ok {
		socket = encrypted.NetConn() // TLS's goodbye can block for seconds
	}
	var err error
	s.streams, err = side(&carrier{Reader: from, conn: conn, hangUp: socket.Close}, &yamux.Config{
		AcceptBacklog:          maxStreams + 1, // so that accept sees the one too many
		KeepAliveInterval:      stallTimeout,   // demanded, though keep-alives are off
		ConnectionWriteTimeout: stallTimeout,
		MaxStreamWindowSize:    2 * maxWindowBytes, // yamux refills a window when half is used
		LogOutput:              io.Discard,
	})
	if err != nil {
		return err
	}
	s.running.Go(func() {
		<-s.ctx.Done()
		_ = s.streams.Close()
		s.pacer.watchdog.Stop()
	})
	if s.receipts, err = s.streams.OpenStream(); err == nil {
		s.control, err = s.open()
	}
	if err != nil {
		_ = s.Fail(err)
		return s.Wait()
	}
	s.running.Go(func() { _ = s.Fail(s.accept()) })
	return nil
}

func (s *Session) accept() error {
	for {
		stream, err := s.streams.AcceptStream()
		if err != nil {
			return err
		}
		if s.accepted.Add(1) > maxStreams {
			return violation("too many streams")
		}
		s.running.Go(func() {
			if err := (&inbound{session: s, stream: stream}).run(); err != nil {
				_ = s.Fail(err)
				return
			}
			s.accepted.Add(-1) // before the close, which lets the peer open another
			_ = stream.Close()
		})
	}
}

// Fail ends the session without waiting, and returns the first cause given.
func (s *Session) Fail(cause error) error {
	s.cancel(cutShort(cause))
	return context.Cause(s.ctx)
}

// Context ends with the session, and has its cause.
func (s *Session) Context() context.Context { return s.ctx }

// Wait returns the session's cause once it has ended and its Receiver is idle.
func (s *Session) Wait() error {
	s.running.Wait()
	return context.Cause(s.ctx)
}
