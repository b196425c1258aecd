package link

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxUnsentBytes is a fragment and thousands of pongs: only a peer that
	// pings without reading gets there.
	maxUnsentBytes = 8 * fragmentBytes
	// closeFrameTimeout lets the reader find a close frame after a write failed.
	closeFrameTimeout = time.Second
)

// errCut stands in for io.EOF, which the WebSocket library takes for the end of
// a message even in the middle of one.
var errCut = errors.New("the connection to the Gateway was cut")

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buffer *bytes.Buffer) {
	buffer.Reset()
	buffers.Put(buffer)
}

// bufferedConn is the byte stream under the WebSocket library. Its Write only queues.
// That turns the library's 4 KiB writes into few system calls, and keeps a pong
// from blocking the reader, or timing out, while the link is full.
type bufferedConn struct {
	stream io.ReadWriter
	tcp    net.Conn
	heard  Heard

	flushing sync.Mutex // held across the network write, to keep bytes in order
	err      error      // of the first failed write; guarded by flushing

	mu       sync.Mutex
	unsent   *bytes.Buffer
	batching bool // batch is running, and will flush
	flushDue bool // a goroutine is about to flush
}

func newBufferedConn(stream io.ReadWriter, tcp net.Conn) *bufferedConn {
	c := &bufferedConn{stream: stream, tcp: tcp}
	c.heard.Mark()
	return c
}

func (c *bufferedConn) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	if n > 0 {
		c.heard.Mark()
	}
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	return n, err
}

func (c *bufferedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsent == nil {
		c.unsent = buffers.Get().(*bytes.Buffer)
	}
	if c.unsent.Len() > maxUnsentBytes {
		return 0, errors.New("the Gateway has stopped reading")
	}
	if !c.batching && !c.flushDue {
		c.flushDue = true
		go c.flush() // ends with the connection, whose reader reports a failure
	}
	return c.unsent.Write(p)
}

// batch runs write, and returns when all that it queued is with the system.
func (c *bufferedConn) batch(write func() error) error {
	c.mu.Lock()
	c.batching = true
	c.mu.Unlock()
	err := write()
	c.mu.Lock()
	c.batching = false
	c.mu.Unlock()
	return cmp.Or(err, c.flush())
}

func (c *bufferedConn) flush() error {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	c.mu.Lock()
	unsent := c.unsent
	c.unsent, c.flushDue = nil, false
	c.mu.Unlock()
	if unsent == nil || c.err != nil {
		return c.err
	}
	_, c.err = unsent.WriteTo(c.stream)
	recycle(unsent)
	if c.err != nil {
		_ = c.tcp.SetReadDeadline(time.Now().Add(closeFrameTimeout))
	}
	return c.err
}

// Close skips TLS's closing alert, which can block for seconds on a full link.
func (c *bufferedConn) Close() error { return c.tcp.Close() }

// Heard holds a Conn's LastHeard. It is safe for concurrent use.
type Heard struct{ at atomic.Pointer[time.Time] }

// Mark records that bytes arrived just now.
func (h *Heard) Mark() { h.at.Store(new(time.Now())) }

// Last returns the time of the latest Mark; there must have been one.
func (h *Heard) Last() time.Time { return *h.at.Load() }
