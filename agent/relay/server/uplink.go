package server

import (
	"context"
	"fmt"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

// smallMessageBytes is the most that is written to the Gateway in one go, ahead
// of waiting large messages. It is less than a fragment, so such a message is one frame.
const smallMessageBytes = 64 << 10

// uplink passes a node's messages to the Gateway. The Gateway's socket takes one
// message at a time, so a message is held until it is whole: otherwise an echo
// would wait there for as long as a page takes to cross the slow link. When
// memory is short, the message is passed on as it comes and that echo does wait.
//
// A failure to write is left for the Gateway's reader to report, which may yet
// find a close code.
type uplink struct {
	gateway *link.Socket
	memory  *quota
}

// Heard implements mux.Receiver. It is the node that watches for silence.
func (u *uplink) Heard() {}

// Receive implements mux.Receiver.
func (u *uplink) Receive(_ context.Context, incoming *mux.Incoming) error {
	message := &heldMessage{incoming: incoming, memory: u.memory}
	defer message.release()
	if err := message.readAhead(); err != nil {
		return err
	}
	if message.knownSize > smallMessageBytes {
		return u.stream(message)
	}
	content, err := message.frames[0].AppendTo(nil)
	if err != nil {
		return err
	}
	_ = u.gateway.Write(link.Message{Parts: [][]byte{content}})
	return nil
}

// stream waits for the Gateway's socket, and only then unpacks the message, a
// frame at a time.
func (u *uplink) stream(message *heldMessage) error {
	var nodeErr error
	_ = u.gateway.Stream(message.knownSize, false, func(yield func([]byte, error) bool) {
		writing := true
		for writing && !message.ended {
			nodeErr = message.next(func(content []byte) { writing = yield(content, nil) })
			if nodeErr != nil {
				yield(nil, nodeErr)
				return
			}
		}
	})
	// If the Gateway has gone, the rest must still be read, or it would be taken
	// for the next message.
	for nodeErr == nil && !message.ended {
		nodeErr = message.next(func([]byte) {})
	}
	return nodeErr
}

// heldMessage is a node's message, of which the first frames are in memory.
type heldMessage struct {
	incoming *mux.Incoming
	memory   *quota

	frames    []mux.Frame
	acquired  int  // of memory, for all of frames but the last
	knownSize int  // of the content that was read ahead
	ended     bool // next has given the last frame
}

// readAhead reads frames until the message is whole or no more may be held.
func (m *heldMessage) readAhead() error {
	for {
		frame, err := nextFrame(m.incoming)
		if err != nil {
			return err
		}
		m.frames = append(m.frames, frame)
		m.knownSize += frame.Size
		if frame.Kind == mux.Message || !m.memory.tryAcquire(frame.Len()) {
			return nil
		}
		m.acquired += frame.Len()
	}
}

// next calls use with the content of the next frame, from memory or else from the node.
func (m *heldMessage) next(use func(content []byte)) error {
	if len(m.frames) == 0 {
		m.release()
		frame, err := nextFrame(m.incoming)
		if err != nil {
			return err
		}
		m.frames = append(m.frames, frame)
	}
	frame := m.frames[0]
	m.frames = m.frames[1:]
	m.ended = frame.Kind == mux.Message
	return frame.Unpack(use)
}

func (m *heldMessage) release() {
	m.memory.release(m.acquired)
	m.acquired = 0
	m.frames = nil
}

func nextFrame(message *mux.Incoming) (mux.Frame, error) {
	frame, err := message.Next()
	if err != nil {
		return frame, err
	}
	if frame.Kind != mux.Fragment && frame.Kind != mux.Message {
		return frame, fmt.Errorf("%w: it sent a frame that is not a message", mux.ErrViolation)
	}
	return frame, nil
}
