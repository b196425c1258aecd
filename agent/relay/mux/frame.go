// Package mux is the protocol between a node and a relay, which docs/dev/link-protocol.md
// describes: a few frames on a bare TLS connection until the Gateway has
// accepted the node, then a yamux session that carries the same frames.
package mux

import (
	"encoding/binary"
	"fmt"
	"io"

	"codex-node/agent/link"
)

// Version is the body of a Hello. Hello and Refused stay as they are in every
// version, so that a mismatch can be explained.
const Version = "codex-node-link/2"

// Kind says what a frame holds.
type Kind byte

// The kinds, in the order of a link's life.
const (
	Hello       Kind = iota + 1 // node: Version
	Refused                     // relay: why not, when retrying will not help
	Unavailable                 // relay: why not now
	Ready                       // relay: the Gateway has taken the upgrade
	Admitted                    // relay: the Gateway's hello-ok; yamux starts after it
	Message                     // a Gateway message, or the end of one
	Fragment                    // FragmentBytes of a message, with more to follow
	Closed                      // relay: the Gateway's close code and reason
)

// headerBytes is a kind, the body's length, and its length once unpacked.
const headerBytes = 1 + 4 + 4

// Frame is a frame as received.
type Frame struct {
	Kind Kind
	// Size is the length of the content. The body is zstd if it is shorter.
	Size int
	body []byte
}

// Len is the memory that the frame holds, in bytes.
func (f Frame) Len() int { return len(f.body) }

// Packed is a frame ready to send.
type Packed []byte

func (p Packed) kind() Kind { return Kind(p[0]) }

// EndsMessage reports whether this is the last frame of its message.
func (p Packed) EndsMessage() bool { return p.kind() != Fragment }

// Plain frames content without compressing it. Secrets are framed so, since a
// compressed length tells something of the content.
func Plain(kind Kind, content ...[]byte) Packed {
	size := link.Message{Parts: content}.Size()
	frame := make(Packed, headerBytes, headerBytes+size)
	for _, part := range content {
		frame = append(frame, part...)
	}
	frame[0] = byte(kind)
	binary.BigEndian.PutUint32(frame[1:], uint32(size))
	frame.setSize(size)
	return frame
}

// setSize states the length of the content once it is unpacked.
func (p Packed) setSize(size int) { binary.BigEndian.PutUint32(p[5:], uint32(size)) }

// readHeader returns a frame without its body, and the length of that body.
func readHeader(r io.Reader, maxSize int) (Frame, int, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Frame{}, 0, err
	}
	kind := Kind(header[0])
	length := binary.BigEndian.Uint32(header[1:])
	size := binary.BigEndian.Uint32(header[5:])
	if kind < Hello || kind > Closed || length > size {
		return Frame{}, 0, violation("a malformed frame")
	}
	if int64(size) > int64(maxSize) {
		return Frame{}, 0, violation(fmt.Sprintf("%d bytes where the limit is %d", size, maxSize))
	}
	return Frame{Kind: kind, Size: int(size)}, int(length), nil
}

// ReadPlain reads one frame of the handshake, and not a byte more.
func ReadPlain(r io.Reader, maxSize int) (Kind, []byte, error) {
	frame, length, err := readHeader(r, maxSize)
	if err != nil {
		return 0, nil, linkError(err)
	}
	if length != frame.Size {
		return 0, nil, violation("a compressed frame in the handshake")
	}
	// Memory follows the bytes that arrive, not a stranger's claim.
	content, err := io.ReadAll(io.LimitReader(r, int64(length)))
	if err == nil && len(content) < length {
		err = ErrCut
	}
	if err != nil {
		return 0, nil, linkError(err)
	}
	return frame.Kind, content, nil
}

// PackClose frames the Gateway's close.
func PackClose(closed *link.CloseError) Packed {
	return Plain(Closed, binary.BigEndian.AppendUint16(nil, uint16(closed.Code)), []byte(closed.Reason))
}

// ParseClose returns the *link.CloseError that a Closed frame holds.
func ParseClose(content []byte) error {
	if len(content) < 2 {
		return violation("a close without a code")
	}
	return &link.CloseError{Code: int(binary.BigEndian.Uint16(content)), Reason: string(content[2:])}
}
