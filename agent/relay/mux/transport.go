package mux

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync/atomic"
)

// From the yamux specification.
const (
	yamuxHeaderBytes = 12
	yamuxData        = 0
	yamuxPing        = 2
)

// maxUnreadBytes is the most that a peer may leave in yamux's buffers. A peer
// that paces itself stays under 6 MiB, even if none of its streams is read:
// the first stream gets a whole window, the second a half, and so on.
const maxUnreadBytes = 8 << 20

// transport is the connection as yamux sees it. It reads yamux's headers on
// their way in, because yamux itself would buffer a full window for every
// stream and start a goroutine for every ping.
type transport struct {
	conn net.Conn
	// fail is told of a read error before yamux is, whose streams would report
	// only that they have ended.
	fail func(cause error) error

	unread   atomic.Int64 // bytes given to yamux and not yet read from a stream
	buffer   [yamuxHeaderBytes]byte
	header   []byte // the end of buffer that yamux has yet to read
	bodyLeft int

	outgoing []byte
}

func yamuxBodyLength(header []byte) uint32 {
	if header[1] != yamuxData {
		return 0
	}
	return binary.BigEndian.Uint32(header[8:])
}

func (t *transport) Read(p []byte) (int, error) {
	if len(t.header) == 0 && t.bodyLeft == 0 {
		if err := t.readHeader(); err != nil {
			return 0, t.fail(err)
		}
	}
	if len(t.header) > 0 {
		n := copy(p, t.header)
		t.header = t.header[n:]
		return n, nil
	}
	n, err := t.conn.Read(p[:min(len(p), t.bodyLeft)])
	t.bodyLeft -= n
	return n, err
}

func (t *transport) readHeader() error {
	header := t.buffer[:]
	if _, err := io.ReadFull(t.conn, header); err != nil {
		return err
	}
	length := yamuxBodyLength(header)
	if header[1] == yamuxPing || length > maxPieceBytes {
		return violation("a ping or an oversized piece")
	}
	if t.unread.Add(int64(length)) > maxUnreadBytes {
		return violation(fmt.Sprintf("over %d MiB without waiting for receipts", maxUnreadBytes>>20))
	}
	t.header = header
	t.bodyLeft = int(length)
	return nil
}

// consumed records that n bytes have been read from a stream.
func (t *transport) consumed(n int) { t.unread.Add(int64(-n)) }

// Write joins a header and its body, which yamux writes apart, so that they
// are one TLS record and one packet.
func (t *transport) Write(p []byte) (int, error) {
	bodyFollows := len(t.outgoing) == 0 && yamuxBodyLength(p) > 0
	t.outgoing = append(t.outgoing, p...)
	if bodyFollows {
		return len(p), nil
	}
	_, err := t.conn.Write(t.outgoing)
	t.outgoing = t.outgoing[:0]
	return len(p), err
}

// Close skips TLS's closing alert, whose write can block for seconds.
func (t *transport) Close() error {
	if encrypted, ok := t.conn.(*tls.Conn); ok {
		return encrypted.NetConn().Close()
	}
	return t.conn.Close()
}
