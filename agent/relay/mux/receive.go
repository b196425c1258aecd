package mux

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/hashicorp/yamux"

	"codex-node/agent/link"
)

// receiptBytes is the size of a receipt, which is a count of bytes.
const receiptBytes = 4

// Incoming is a message that has begun to arrive.
type Incoming struct {
	stream *bufio.Reader
	size   int // of its content so far
}

// Next waits for the message's next frame. Any kind but Fragment is the last.
func (m *Incoming) Next() (Frame, error) {
	frame, length, err := readHeader(m.stream, FragmentBytes)
	if err != nil {
		return Frame{}, err
	}
	if frame.Kind == Fragment && frame.Size != FragmentBytes {
		return Frame{}, violation("a short fragment")
	}
	m.size += frame.Size
	if m.size > link.MaxMessageBytes {
		return Frame{}, violation("a message over the Gateway's limit")
	}
	frame.body = make([]byte, length)
	_, err = io.ReadFull(m.stream, frame.body)
	return frame, err
}

// receive hands each message of one of the peer's streams to the Receiver.
func (s *Session) receive(stream *yamux.Stream) error {
	reader := bufio.NewReader(&inbound{session: s, stream: stream})
	for {
		if _, err := reader.Peek(1); err != nil {
			return err
		}
		if err := s.receiver.Receive(s.ctx, &Incoming{stream: reader}); err != nil {
			return err
		}
	}
}

// inbound reads one of the peer's streams. It sends the receipt for each read
// at the start of the next. So a message's last bytes get theirs only when the
// Receiver is done with it, which tells the sender that it has been passed on.
type inbound struct {
	session  *Session
	stream   *yamux.Stream
	lastRead int
}

func (in *inbound) Read(p []byte) (int, error) {
	if in.lastRead > 0 {
		// If this fails the link is gone, but whole messages may still be
		// buffered. The read below reports the failure after them.
		_, _ = in.stream.Write(binary.BigEndian.AppendUint32(nil, uint32(in.lastRead)))
	}
	n, err := in.stream.Read(p)
	in.stream.Shrink() // or yamux would keep a buffer as large as its largest backlog
	in.lastRead = n
	in.session.transport.consumed(n)
	if n > 0 {
		in.session.receiver.Heard()
	}
	return n, err
}
