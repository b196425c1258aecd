package mux

import (
	"context"
	"encoding/binary"
	"io"
	"sync"

	"github.com/hashicorp/yamux"
)

// outbound is one of the streams that we send on. It serves one key for as long
// as anything of that key is undelivered, and is then free for another.
type outbound struct {
	flow flow

	// Guarded by Session.mu. The key is valid while the stream is in Session.busy.
	key     string
	senders int

	writing sync.Mutex // held by a Sender
	stream  *yamux.Stream
	// midMessage is true after a Fragment, whose message must go on here. It is
	// read without the lock only while there is no sender.
	midMessage bool
}

// Sender has the sole use of a key's stream until it is closed.
type Sender struct {
	session *Session
	out     *outbound
}

// Sender waits for the stream of a key. Messages with the same key arrive in
// order. Those with different keys share the link and may overtake each other.
func (s *Session) Sender(key string) (*Sender, error) {
	out := s.join(key, false)
	if out == nil {
		if err := s.streamSlots.Acquire(s.ctx, 1); err != nil {
			return nil, context.Cause(s.ctx)
		}
		out = s.join(key, true)
	}
	out.writing.Lock()
	sender := &Sender{session: s, out: out}
	if out.stream != nil {
		return sender, nil
	}
	stream, err := s.streams.OpenStream()
	if err != nil {
		sender.Close()
		return nil, s.Fail(err)
	}
	out.stream = stream
	s.spawn(func() error { return s.readReceipts(out) })
	return sender, nil
}

// join counts one more sender on the stream that serves key. If there is none,
// it takes a free one, for which the caller must have acquired a slot.
func (s *Session) join(key string, hasSlot bool) *outbound {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := s.busy[key]
	switch {
	case out != nil && hasSlot:
		s.streamSlots.Release(1) // another sender of this key was quicker
	case out != nil:
	case !hasSlot:
		return nil
	case len(s.free) > 0:
		out = s.free[len(s.free)-1]
		s.free = s.free[:len(s.free)-1]
	default:
		out = &outbound{}
	}
	out.key = key
	out.senders++
	s.busy[key] = out
	return out
}

// freeIfIdle frees a stream that has no sender and nothing in flight. The
// caller holds s.mu.
func (s *Session) freeIfIdle(out *outbound) {
	if s.busy[out.key] != out {
		return // it is free already
	}
	if out.senders > 0 || out.midMessage || !s.pacer.isIdle(&out.flow) {
		return
	}
	delete(s.busy, out.key)
	s.free = append(s.free, out)
	s.streamSlots.Release(1)
}

// Send returns once the frame is on its way. Any error ends the session.
func (w *Sender) Send(frame Packed) error {
	s := w.session
	w.out.midMessage = !frame.EndsMessage()
	for len(frame) > 0 {
		size, err := s.pacer.admit(s.ctx, &w.out.flow, len(frame))
		if err != nil {
			return err
		}
		if _, err := w.out.stream.Write(frame[:size]); err != nil {
			return s.Fail(err)
		}
		frame = frame[size:]
	}
	return context.Cause(s.ctx)
}

// Flush waits until the peer has passed on every message of this key.
func (w *Sender) Flush() error { return w.session.pacer.flush(w.session.ctx, &w.out.flow) }

// Close lets the next sender of this key go on.
func (w *Sender) Close() {
	w.out.writing.Unlock()
	s := w.session
	s.mu.Lock()
	defer s.mu.Unlock()
	w.out.senders--
	s.freeIfIdle(w.out)
}

// Send sends a single frame under a key.
func (s *Session) Send(key string, frame Packed) error {
	sender, err := s.Sender(key)
	if err != nil {
		return err
	}
	defer sender.Close()
	return sender.Send(frame)
}

// Flush waits until the peer has passed on every message that has been sent.
func (s *Session) Flush(ctx context.Context) error { return s.pacer.flushAll(ctx) }

func (s *Session) readReceipts(out *outbound) error {
	var receipt [receiptBytes]byte
	for {
		if _, err := io.ReadFull(out.stream, receipt[:]); err != nil {
			return err
		}
		s.transport.consumed(receiptBytes)
		if err := s.pacer.received(&out.flow, int(binary.BigEndian.Uint32(receipt[:]))); err != nil {
			return err
		}
		s.mu.Lock()
		s.freeIfIdle(out)
		s.mu.Unlock()
	}
}
