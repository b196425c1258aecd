package mux

import (
	"context"
	"io"
	"net"
	"sync"

	"github.com/hashicorp/yamux"
	"golang.org/x/sync/semaphore"
)

// maxStreams is how many streams each side may open, and so how many keys can
// have bytes in flight at once. It is twice the terminals that a node allows.
const maxStreams = 64

// Receiver takes what arrives on a session. Its methods are called from one
// goroutine for each stream.
type Receiver interface {
	// Receive reads a message to its last frame, and passes it on. The sender
	// counts it as delivered once this returns. An error ends the session.
	Receive(ctx context.Context, message *Incoming) error
	// Heard is called as the bytes of a message arrive.
	Heard()
}

// Session is a link after its handshake. A stream carries frames from the side
// that opened it, and receipts back. Streams are reused and never closed.
type Session struct {
	ctx       context.Context
	cancel    context.CancelCauseFunc
	transport *transport
	streams   *yamux.Session
	receiver  Receiver
	pacer     *pacer
	running   sync.WaitGroup

	streamSlots *semaphore.Weighted // one is held for each stream in busy

	mu   sync.Mutex
	busy map[string]*outbound // by key
	free []*outbound
}

// StartNode runs the node's side on conn, which the session then owns.
func StartNode(conn net.Conn, receiver Receiver) (*Session, error) {
	return start(yamux.Client, conn, receiver)
}

// StartRelay runs the relay's side on conn, which the session then owns.
func StartRelay(conn net.Conn, receiver Receiver) (*Session, error) {
	return start(yamux.Server, conn, receiver)
}

func start(side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), conn net.Conn, receiver Receiver) (*Session, error) {
	s := &Session{
		receiver:    receiver,
		streamSlots: semaphore.NewWeighted(maxStreams),
		busy:        map[string]*outbound{},
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.transport = &transport{conn: conn, fail: s.Fail}
	streams, err := side(s.transport, &yamux.Config{
		AcceptBacklog:          maxStreams + 1, // so that accept sees the one too many
		KeepAliveInterval:      stallTimeout,   // demanded, though keep-alives are off
		ConnectionWriteTimeout: stallTimeout,
		MaxStreamWindowSize:    2 * maxWindowBytes, // yamux refills its window when half is used
		LogOutput:              io.Discard,
	})
	if err != nil {
		return nil, s.Fail(err)
	}
	s.streams = streams
	s.pacer = newPacer(func() { _ = s.Fail(ErrStalled) })
	s.running.Go(func() {
		<-s.ctx.Done()
		_ = s.streams.Close()
		s.pacer.stallTimer.Stop()
		// A spawn that saw the session running has counted its goroutine by the
		// time that this lock is free, so Wait cannot miss it.
		s.mu.Lock()
		defer s.mu.Unlock()
	})
	s.spawn(s.accept)
	return s, nil
}

// spawn runs a loop whose end is the end of the session.
func (s *Session) spawn(loop func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.running.Go(func() { _ = s.Fail(loop()) })
	}
}

func (s *Session) accept() error {
	for accepted := 0; ; accepted++ {
		stream, err := s.streams.AcceptStream()
		if err != nil {
			return err
		}
		if accepted == maxStreams {
			return violation("too many streams")
		}
		s.spawn(func() error { return s.receive(stream) })
	}
}

// Fail ends the session without waiting, and returns the first cause given.
func (s *Session) Fail(cause error) error {
	s.cancel(linkError(cause))
	return context.Cause(s.ctx)
}

// Context ends with the session, and has its cause.
func (s *Session) Context() context.Context { return s.ctx }

// Wait returns the session's cause once it has ended and its Receiver is idle.
func (s *Session) Wait() error {
	s.running.Wait()
	return context.Cause(s.ctx)
}
