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
	// lastWordsTimeout lets the reader find a close frame after a write failed.
	lastWordsTimeout = time.Second
)

// errCut stands in for io.EOF, which the WebSocket library takes for the end of
// a message even in the middle of one.
var errCut = errors.New("the connection to the Gateway was cut")

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buffer *bytes.Buffer) {
	buffer.Reset()
	buffers.Put(buffer)
}

// wire is the byte stream under the WebSocket library. Its Write only queues.
// That turns the library's 4 KiB writes into few system calls, and keeps a pong
// from blocking the reader, or timing out, while the link is full.
type wire struct {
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

func newWire(stream io.ReadWriter, tcp net.Conn) *wire {
	w := &wire{stream: stream, tcp: tcp}
	w.heard.Mark()
	return w
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.stream.Read(p)
	if n > 0 {
		w.heard.Mark()
	}
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unsent == nil {
		w.unsent = buffers.Get().(*bytes.Buffer)
	}
	if w.unsent.Len() > maxUnsentBytes {
		return 0, errors.New("the Gateway has stopped reading")
	}
	if !w.batching && !w.flushDue {
		w.flushDue = true
		go w.flush() // ends with the connection, whose reader reports a failure
	}
	return w.unsent.Write(p)
}

// batch runs write, and returns when all that it queued is with the system.
func (w *wire) batch(write func() error) error {
	w.mu.Lock()
	w.batching = true
	w.mu.Unlock()
	err := write()
	w.mu.Lock()
	w.batching = false
	w.mu.Unlock()
	return cmp.Or(err, w.flush())
}

func (w *wire) flush() error {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.mu.Lock()
	unsent := w.unsent
	w.unsent, w.flushDue = nil, false
	w.mu.Unlock()
	if unsent == nil || w.err != nil {
		return w.err
	}
	_, w.err = unsent.WriteTo(w.stream)
	recycle(unsent)
	if w.err != nil {
		_ = w.tcp.SetReadDeadline(time.Now().Add(lastWordsTimeout))
	}
	return w.err
}

// Close skips TLS's goodbye, which can block for seconds on a full link.
func (w *wire) Close() error { return w.tcp.Close() }

// Heard holds a Conn's LastHeard. It is safe for concurrent use.
type Heard struct{ at atomic.Pointer[time.Time] }

// Mark records that bytes arrived just now.
func (h *Heard) Mark() { h.at.Store(new(time.Now())) }

// Last returns the time of the latest Mark; there must have been one.
func (h *Heard) Last() time.Time { return *h.at.Load() }
