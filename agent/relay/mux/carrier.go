package mux

import (
	"context"
	"encoding/binary"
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

// maxUnreadBytes is what a node may leave in yamux's buffers on the relay
// before the relay stops reading its connection.
const maxUnreadBytes = 64 << 10

func yamuxBodyLength(header []byte) uint32 {
	if header[1] != yamuxData {
		return 0
	}
	return binary.BigEndian.Uint32(header[8:])
}

// carrier is the connection as yamux sees it. yamux writes a header and its
// body apart; joined, they are one TLS record and one packet.
type carrier struct {
	io.Reader
	conn   net.Conn
	hangUp func() error
	frame  []byte
}

func (c *carrier) Write(p []byte) (int, error) {
	awaitsBody := len(c.frame) == 0 && yamuxBodyLength(p) > 0
	c.frame = append(c.frame, p...)
	if awaitsBody {
		return len(p), nil
	}
	_, err := c.conn.Write(c.frame)
	c.frame = c.frame[:0]
	return len(p), err
}

func (c *carrier) Close() error { return c.hangUp() }

// valve bounds what a node can make yamux hold, which is otherwise a window for
// each stream and a goroutine for each ping. Only the relay has one: with a
// valve at both ends, each could be waiting for the other to read a receipt.
type valve struct {
	ctx     context.Context
	conn    io.Reader
	unread  atomic.Int64
	drained chan struct{}

	buffer   [yamuxHeaderBytes]byte
	header   []byte // not yet passed on
	bodyLeft int
}

func (v *valve) Read(p []byte) (int, error) {
	if len(v.header) == 0 && v.bodyLeft == 0 {
		if err := v.nextFrame(); err != nil {
			return 0, err
		}
	}
	if len(v.header) > 0 {
		n := copy(p, v.header)
		v.header = v.header[n:]
		return n, nil
	}
	n, err := v.conn.Read(p[:min(len(p), v.bodyLeft)])
	v.bodyLeft -= n
	return n, err
}

func (v *valve) nextFrame() error {
	for v.unread.Load() > maxUnreadBytes {
		select {
		case <-v.drained:
		case <-v.ctx.Done():
			return context.Cause(v.ctx)
		}
	}
	header := v.buffer[:]
	if _, err := io.ReadFull(v.conn, header); err != nil {
		return err
	}
	length := yamuxBodyLength(header)
	if header[1] == yamuxPing || length > maxPieceBytes {
		return violation("a ping or an oversized piece")
	}
	v.header, v.bodyLeft = header, int(length)
	v.unread.Add(int64(length))
	return nil
}

// consumed records that n bytes have left yamux's buffers.
func (v *valve) consumed(n int) {
	v.unread.Add(int64(-n))
	select {
	case v.drained <- struct{}{}:
	default:
	}
}
