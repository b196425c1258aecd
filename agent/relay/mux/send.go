package mux

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/hashicorp/yamux"
)

// maxControlBytes is the largest frame for the control stream, where a frame
// is written in one piece.
const maxControlBytes = 4 << 10

// outbound is one of our streams.
type outbound struct {
	stream *yamux.Stream
	mu     sync.Mutex // keeps the pacer's record in the order of writing
}

func (s *Session) open() (*outbound, error) {
	stream, err := s.streams.OpenStream()
	return &outbound{stream: stream}, err
}

// Lane sends frames that must arrive in order. Lanes with different names share
// the link fairly and may overtake each other. One goroutine at a time uses a
// name. Any error ends the session.
type Lane struct {
	session  *Session
	name     string
	terminal bool
	own      *outbound // the terminal's stream, or that of a large message under way
}

// Lane returns a lane that puts small messages on the control stream and gives
// each large one a stream of its own.
func (s *Session) Lane(name string) *Lane { return &Lane{session: s, name: name} }

// TerminalLane returns a lane with one stream for all its messages. End it.
func (s *Session) TerminalLane(name string) *Lane {
	return &Lane{session: s, name: name, terminal: true}
}

// Midway reports whether the lane has sent a Part and not yet its Message.
func (l *Lane) Midway() bool { return l.own != nil }

func (l *Lane) fitsControl(frame Packed) bool {
	return !l.terminal && l.own == nil && frame.kind() != Part && len(frame) <= maxControlBytes
}

// TrySend sends frame if that means no waiting for the link.
func (l *Lane) TrySend(frame Packed) (sent bool, err error) {
	if !l.fitsControl(frame) || !l.session.pacer.tryAdmit(l.name, len(frame)) {
		return false, nil
	}
	return true, l.failing(l.write(l.session.control, frame))
}

// Send returns once the frame is on its way or, if it ends a large message,
// once the peer has passed that on.
func (l *Lane) Send(frame Packed) error {
	if l.fitsControl(frame) {
		return l.failing(l.pace(l.session.control, frame))
	}
	if l.own == nil {
		if err := l.openOwn(); err != nil {
			return l.failing(err)
		}
	}
	if err := l.sendInPieces(frame); err != nil || l.terminal || frame.kind() == Part {
		return l.failing(err)
	}
	return l.End()
}

// End releases the lane's own stream, once the peer has passed on all of it.
func (l *Lane) End() error {
	if l.own == nil {
		return nil
	}
	_ = l.own.stream.Close() // never fails
	_, err := l.own.stream.Read(make([]byte, 1))
	l.own = nil
	<-l.tokens()
	if !errors.Is(err, io.EOF) {
		return l.session.Fail(violation("data against a stream's direction"))
	}
	if l.session.streams.IsClosed() { // which reads as io.EOF too
		<-l.session.ctx.Done()
	}
	return context.Cause(l.session.ctx)
}

func (l *Lane) tokens() chan struct{} {
	if l.terminal {
		return l.session.terminals
	}
	return l.session.transfers
}

func (l *Lane) openOwn() error {
	s := l.session
	// Streams are read independently, so the new one could overtake control.
	if err := s.pacer.drain(s.ctx, l.name); err != nil {
		return err
	}
	select {
	case l.tokens() <- struct{}{}:
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
	own, err := s.open()
	if err == nil {
		l.own = own
	}
	return err
}

func (l *Lane) sendInPieces(frame Packed) error {
	s := l.session
	if s.relay != nil || len(frame) <= ungrantedBytes {
		return l.paceAll(frame)
	}
	granted := make(chan struct{})
	s.grants.Store(l.own.stream.StreamID(), granted)
	if err := l.paceAll(frame[:ungrantedBytes]); err != nil {
		return err
	}
	select {
	case <-granted:
		return l.paceAll(frame[ungrantedBytes:])
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (l *Lane) paceAll(data []byte) error {
	for len(data) > 0 {
		size := min(len(data), l.session.pacer.pieceSize())
		if err := l.pace(l.own, data[:size]); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

func (l *Lane) pace(out *outbound, piece []byte) error {
	if err := l.session.pacer.admit(l.session.ctx, l.name, len(piece)); err != nil {
		return err
	}
	return l.write(out, piece)
}

func (l *Lane) write(out *outbound, piece []byte) error {
	out.mu.Lock()
	defer out.mu.Unlock()
	l.session.pacer.sending(out.stream.StreamID(), l.name, len(piece))
	_, err := out.stream.Write(piece)
	return err
}

func (l *Lane) failing(err error) error {
	if err == nil {
		return context.Cause(l.session.ctx)
	}
	return l.session.Fail(err)
}
