package relay

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

// smallMessageBytes is the largest message that shares a stream with others of
// its size, and so keeps its place among them.
const smallMessageBytes = 16 << 10

// conn is a link.Conn through a relay.
type conn struct {
	relay *tls.Conn
	heard link.Heard
	inbox chan []byte

	written atomic.Uint64 // messages so far

	// The handshake ends once, with a session or with the reason for none.
	settle  sync.Once
	settled chan struct{}
	session *mux.Session
	refusal error
}

func newConn(relay *tls.Conn) *conn {
	c := &conn{relay: relay, inbox: make(chan []byte), settled: make(chan struct{})}
	c.heard.Mark()
	return c
}

func (c *conn) Read() ([]byte, error) {
	select {
	case <-c.settled:
	default:
		return c.readHandshake()
	}
	if c.refusal != nil {
		return nil, c.refusal
	}
	select {
	case message := <-c.inbox:
		return message, nil
	case <-c.session.Context().Done():
		return nil, c.session.Wait()
	}
}

func (c *conn) readHandshake() ([]byte, error) {
	kind, content, err := mux.ReadPlain(c.relay, link.MaxMessageBytes)
	switch {
	case err != nil:
		return nil, c.fail(err)
	case kind == mux.Admitted:
		c.settle.Do(func() {
			c.session, c.refusal = mux.StartNode(c.relay, c)
			close(c.settled)
		})
	case kind != mux.Message:
		return nil, c.fail(closingError(kind, content))
	}
	c.heard.Mark()
	return content, nil
}

// Heard implements mux.Receiver. Receipts do not count: they come from the
// relay, and would hide a Gateway that has hung behind it.
func (c *conn) Heard() { c.heard.Mark() }

// Receive implements mux.Receiver.
func (c *conn) Receive(ctx context.Context, incoming *mux.Incoming) error {
	// The frames are kept packed until the last, so that the message is allocated once.
	var frames []mux.Frame
	size := 0
	kind := mux.Fragment
	for kind == mux.Fragment {
		frame, err := incoming.Next()
		if err != nil {
			return err
		}
		frames = append(frames, frame)
		size += frame.Size
		kind = frame.Kind
	}
	message := make([]byte, 0, size)
	for _, frame := range frames {
		var err error
		message, err = frame.AppendTo(message)
		if err != nil {
			return err
		}
	}
	if kind != mux.Message {
		return closingError(kind, message)
	}
	select {
	case c.inbox <- message:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *conn) Write(m link.Message) error {
	if m.Size() > link.MaxMessageBytes {
		return c.fail(link.ErrTooLarge)
	}
	number := c.written.Add(1)
	if number == 1 {
		// Read reports a failure, along with any reason that the relay gave.
		_, err := c.relay.Write(mux.Plain(mux.Message, m.Parts...))
		return err
	}
	<-c.settled
	if c.refusal != nil {
		return c.refusal
	}
	switch {
	case m.Terminal != "":
		return c.send("terminal "+m.Terminal, m, m.Last)
	case m.Size() <= smallMessageBytes:
		return c.send("small", m, false)
	default:
		// Waiting for delivery keeps the number of large messages that the relay
		// holds down to the number of requests that the node runs at once.
		return c.send(strconv.FormatUint(number, 10), m, true)
	}
}

func (c *conn) send(key string, m link.Message, awaitDelivery bool) error {
	sender, err := c.session.Sender(key)
	if err != nil {
		return err
	}
	defer sender.Close()
	parts := net.Buffers(slices.Clone(m.Parts)) // reading them empties the slice
	for frame, err := range mux.Split(&parts, nil) {
		if err != nil {
			return c.fail(err)
		}
		if err := sender.Send(frame); err != nil {
			return err
		}
	}
	if awaitDelivery {
		return sender.Flush()
	}
	return nil
}

func (c *conn) LastHeard() time.Time { return c.heard.Last() }

func (c *conn) Close() error {
	_ = c.fail(net.ErrClosed)
	if c.session != nil {
		_ = c.session.Wait()
	}
	return nil
}

// fail ends the connection, and returns the first cause given.
func (c *conn) fail(cause error) error {
	c.settle.Do(func() {
		c.refusal = cause
		_ = c.relay.NetConn().Close()
		close(c.settled)
	})
	if c.refusal != nil {
		return c.refusal
	}
	return c.session.Fail(cause)
}
