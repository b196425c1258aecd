package relay

import (
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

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

	terminals sync.Map // invoke id to *terminal
}

type terminal struct {
	mu   sync.Mutex
	lane *mux.Lane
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
		return nil, c.fail(ending(kind, content))
	}
	c.heard.Mark()
	return content, nil
}

// Heard implements mux.NodeEnd. Receipts do not count: they come from the
// relay, and would hide a Gateway that has hung behind it.
func (c *conn) Heard() { c.heard.Mark() }

// Deliver implements mux.NodeEnd.
func (c *conn) Deliver(ctx context.Context, frames []mux.Frame) (err error) {
	size := 0
	for _, frame := range frames {
		size += frame.Size
	}
	message := make([]byte, 0, size)
	for _, frame := range frames {
		if message, err = frame.AppendTo(message); err != nil {
			return err
		}
	}
	if kind := frames[len(frames)-1].Kind; kind != mux.Message {
		return ending(kind, message)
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
	frame := mux.Pack(mux.Message, m.Parts...)
	if m.Terminal != "" {
		return c.writeTerminal(m, frame)
	}
	return c.session.Lane(strconv.FormatUint(number, 10)).Send(frame)
}

func (c *conn) writeTerminal(m link.Message, frame mux.Packed) error {
	entry, open := c.terminals.Load(m.Terminal)
	if !open {
		if m.Last { // a refusal needs no stream
			return c.session.Lane("terminal " + m.Terminal).Send(frame)
		}
		entry, _ = c.terminals.LoadOrStore(m.Terminal, &terminal{lane: c.session.TerminalLane("terminal " + m.Terminal)})
	}
	t := entry.(*terminal)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.lane.Send(frame); err != nil || !m.Last {
		return err
	}
	defer c.terminals.Delete(m.Terminal)
	return t.lane.End()
}

func (c *conn) LastHeard() time.Time { return c.heard.Last() }

func (c *conn) Close() error {
	if _ = c.fail(net.ErrClosed); c.refusal == nil {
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
