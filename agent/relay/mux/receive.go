package mux

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"codex-node/agent/link"
)

const (
	// ungrantedBytes is how much of a frame a node sends before the relay says
	// that it has room for all of it. Most frames are smaller, and for the rest
	// the grant is back before these bytes are out.
	ungrantedBytes = 32 << 10
	// receiptBytes is a stream id and a count of bytes. A count of zero is a grant.
	receiptBytes = 4 + 4
	// lastReceiptsStream is the id of the relay's first stream; the node's is 1.
	lastReceiptsStream = 2
)

// inbound reads one of the peer's streams.
type inbound struct {
	session *Session
	stream  *yamux.Stream
	owed    int // bytes read and not yet receipted
}

func (in *inbound) Read(p []byte) (int, error) {
	n, err := in.stream.Read(p)
	in.owed += n
	if valve := in.session.valve; valve != nil {
		valve.consumed(n)
	}
	return n, err
}

// run returns nil if the stream ends between two messages.
func (in *inbound) run() error {
	if in.stream.StreamID() <= lastReceiptsStream {
		return in.takeReceipts()
	}
	var frames []Frame
	room := link.MaxMessageBytes
	for {
		frame, length, err := readHeader(in, room)
		if errors.Is(err, io.EOF) && len(frames) == 0 {
			return nil
		}
		if err != nil {
			return err
		}
		if in.session.relay != nil {
			err = in.receiveAtRelay(frame, length)
		} else {
			frames, err = in.receiveAtNode(frames, frame, length)
		}
		if err != nil {
			return err
		}
		if room -= frame.Size; len(frames) == 0 {
			room = link.MaxMessageBytes
		}
		in.stream.Shrink()
		if err := in.sendReceipt(); err != nil {
			return err
		}
	}
}

// receiveAtNode returns the frames of a message that is still incomplete.
func (in *inbound) receiveAtNode(frames []Frame, frame Frame, length int) ([]Frame, error) {
	frame.body = make([]byte, length)
	if err := in.fill(frame.body); err != nil {
		return nil, err
	}
	frames = append(frames, frame)
	if frame.Kind == Part {
		return frames, nil
	}
	return nil, in.session.node.Deliver(in.session.ctx, frames)
}

func (in *inbound) receiveAtRelay(frame Frame, length int) error {
	if frame.Kind != Message {
		return violation("a frame that is not a message")
	}
	ctx, relay := in.session.ctx, in.session.relay
	giveBack, err := relay.Borrow(min(length, ungrantedBytes))
	if err != nil {
		return err
	}
	defer giveBack()
	if headerBytes+length <= ungrantedBytes {
		frame.body = make([]byte, length)
		if err := in.fill(frame.body); err != nil {
			return err
		}
		return relay.Deliver(ctx, []Frame{frame})
	}

	// The head is read while room is sought. Left unread it would fill the
	// node's window, and hold up the very messages that are to free the room.
	head := make([]byte, ungrantedBytes-headerBytes)
	headRead := make(chan struct{})
	in.session.running.Go(func() {
		defer close(headRead)
		if err := cmp.Or(in.fill(head), in.sendReceipt()); err != nil {
			_ = in.session.Fail(err)
		}
		in.stream.Shrink()
	})
	release, err := relay.Reserve(ctx, length)
	if err != nil {
		return err
	}
	defer release()
	if err := in.session.writeReceipt(in.stream.StreamID(), 0); err != nil {
		return err
	}
	<-headRead
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	frame.body = make([]byte, length)
	if err := in.fill(frame.body[copy(frame.body, head):]); err != nil {
		return err
	}
	return relay.Deliver(ctx, []Frame{frame})
}

// fill reads all of p, with receipts along the way. The last bytes get none
// here: theirs tells the sender that the message has been passed on.
func (in *inbound) fill(p []byte) error {
	// A sender that stops halfway must not keep the room that it was given.
	watched := len(p) > maxControlBytes
	if watched {
		defer in.stream.SetReadDeadline(time.Time{}) //nolint:errcheck // never fails
	}
	for len(p) > 0 {
		if watched {
			_ = in.stream.SetReadDeadline(time.Now().Add(stallTimeout))
		}
		n, err := in.Read(p)
		if err != nil {
			return err
		}
		if node := in.session.node; node != nil {
			node.Heard()
		}
		if p = p[n:]; len(p) > 0 {
			if err := in.sendReceipt(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inbound) sendReceipt() error {
	owed := in.owed
	if owed == 0 {
		return nil
	}
	in.owed = 0
	return in.session.writeReceipt(in.stream.StreamID(), owed)
}

func (s *Session) writeReceipt(stream uint32, count int) error {
	var receipt [receiptBytes]byte
	binary.BigEndian.PutUint32(receipt[:], stream)
	binary.BigEndian.PutUint32(receipt[4:], uint32(count))
	_, err := s.receipts.Write(receipt[:])
	return err
}

func (in *inbound) takeReceipts() error {
	var receipt [receiptBytes]byte
	for {
		if _, err := io.ReadFull(in, receipt[:]); err != nil {
			return err
		}
		stream, count := binary.BigEndian.Uint32(receipt[:]), binary.BigEndian.Uint32(receipt[4:])
		if count > 0 {
			if err := in.session.pacer.received(stream, int(count)); err != nil {
				return err
			}
		} else if granted, ok := in.session.grants.LoadAndDelete(stream); ok {
			close(granted.(chan struct{}))
		} else {
			return violation("a grant that nobody asked for")
		}
	}
}
