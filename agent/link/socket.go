package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// fragmentBytes is the most that a pong waits behind in this process. A message
// that fits, as a list page does, goes ahead of waiting large ones.
const fragmentBytes = 64 << 10

// ErrTooLarge is the error for a message over MaxMessageBytes.
var ErrTooLarge = fmt.Errorf("a message is over the limit of %d MiB", MaxMessageBytes>>20)

// Socket is a WebSocket to the Gateway: a Conn that can also pass a message on
// without holding all of it.
//
// The library closes the connection when a call's context ends, so every call
// gets one that never does, and Close is what interrupts them.
type Socket struct {
	ws     *websocket.Conn
	conn   *bufferedConn
	closed atomic.Pointer[CloseError]

	writing  writeLock
	writeErr error // the first, which every later write gets too
}

// Read implements Conn.
func (s *Socket) Read() ([]byte, error) {
	message, err := s.Next()
	if err != nil {
		return nil, err
	}
	whole, err := io.ReadAll(message)
	if err != nil {
		return nil, err
	}
	return whole, nil
}

// Next waits for a message. Its reader gives io.EOF only at the message's true end.
func (s *Socket) Next() (io.Reader, error) {
	_, message, err := s.ws.Reader(context.Background())
	if err != nil {
		return nil, s.readFailed(err)
	}
	return messageReader{s, message}, nil
}

type messageReader struct {
	socket  *Socket
	message io.Reader
}

func (r messageReader) Read(p []byte) (int, error) {
	n, err := r.message.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.socket.readFailed(err)
	}
	return n, err
}

func (s *Socket) readFailed(err error) error {
	defer s.Close()
	if frame, ok := errors.AsType[websocket.CloseError](err); ok {
		s.closed.Store(&CloseError{Code: int(frame.Code), Reason: frame.Reason})
		return s.closed.Load()
	}
	switch {
	case errors.Is(err, errCut):
		return errCut
	case errors.Is(err, websocket.ErrMessageTooBig):
		return ErrTooLarge
	default:
		return err
	}
}

// Write implements Conn.
func (s *Socket) Write(m Message) error {
	size := m.Size()
	if size <= fragmentBytes {
		// One frame costs the Gateway less than a fragment for each part.
		joined := buffers.Get().(*bytes.Buffer)
		defer recycle(joined)
		for _, part := range m.Parts {
			joined.Write(part)
		}
		return s.writeLocked(size, true, func() error {
			return s.conn.batch(func() error { return s.ws.Write(context.Background(), websocket.MessageText, joined.Bytes()) })
		})
	}
	return s.Stream(size, m.Terminal != "", func(yield func([]byte, error) bool) {
		for _, part := range m.Parts {
			if !yield(part, nil) {
				return
			}
		}
	})
}

// Stream writes one message of size bytes, asking for its parts when no other is
// being written. A part's error cuts the connection, so that the Gateway never takes
// the earlier parts for a message.
func (s *Socket) Stream(size int, urgent bool, parts iter.Seq2[[]byte, error]) error {
	if size > MaxMessageBytes {
		_ = s.Close()
		return ErrTooLarge
	}
	return s.writeLocked(size, urgent, func() error {
		message, err := s.ws.Writer(context.Background(), websocket.MessageText)
		if err != nil {
			return err
		}
		for part, err := range parts {
			if err != nil {
				_ = s.Close()
				return err
			}
			for fragment := range slices.Chunk(part, fragmentBytes) {
				if err := s.conn.batch(func() error { _, err := message.Write(fragment); return err }); err != nil {
					return err
				}
			}
		}
		return s.conn.batch(message.Close)
	})
}

func (s *Socket) writeLocked(size int, urgent bool, write func() error) error {
	s.writing.lock(size, urgent)
	defer s.writing.unlock()
	if s.writeErr == nil {
		s.writeErr = write()
	}
	if closed := s.closed.Load(); s.writeErr != nil && closed != nil {
		return closed
	}
	return s.writeErr
}

// LastHeard implements Conn.
func (s *Socket) LastHeard() time.Time { return s.conn.heard.Last() }

// Close implements Conn.
func (s *Socket) Close() error {
	_ = s.ws.CloseNow() // fails only when already closed
	return nil
}
