package mux

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testEnd is either end of a session.
type testEnd struct {
	// hold, if set, keeps each message from being read until it is closed.
	hold      chan struct{}
	delivered atomic.Int32
}

func (e *testEnd) Heard() {}

func (e *testEnd) Receive(ctx context.Context, message *Incoming) error {
	if e.hold != nil {
		select {
		case <-e.hold:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	for {
		frame, err := message.Next()
		if err != nil {
			return err
		}
		if _, err := frame.AppendTo(nil); err != nil {
			return err
		}
		if frame.Kind != Fragment {
			e.delivered.Add(1)
			return nil
		}
	}
}

const (
	yamuxSYN = 1
	yamuxFIN = 4
)

func yamuxFrame(kind, flags byte, stream uint32, body []byte) []byte {
	header := binary.BigEndian.AppendUint32([]byte{0, kind, 0, flags}, stream)
	return append(binary.BigEndian.AppendUint32(header, uint32(len(body))), body...)
}

// onStream opens a stream and sends data in pieces.
func onStream(stream uint32, data []byte) []byte {
	raw := yamuxFrame(yamuxData, yamuxSYN, stream, nil)
	for piece := range slices.Chunk(data, maxPieceBytes) {
		raw = append(raw, yamuxFrame(yamuxData, 0, stream, piece)...)
	}
	return raw
}

func incompressible(size int) Packed {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return Pack(Message, content)
}

// startRelay returns a relay's session, and the connection of a node that is
// played by hand. When the test ends, so must the session.
func startRelay(t *testing.T, relay *testEnd) (*Session, net.Conn) {
	near, far := net.Pipe()
	var peer sync.WaitGroup
	peer.Go(func() { _, _ = io.Copy(io.Discard, near) })
	session, err := StartRelay(far, relay)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = session.Fail(ErrCut)
		_ = session.Wait()
		peer.Wait()
	})
	return session, near
}

type misbehaviour struct {
	raw  []byte
	want error
}

func misbehaviours() map[string]misbehaviour {
	var manyStreams []byte
	for i := range uint32(maxStreams + 1) {
		manyStreams = append(manyStreams, onStream(3+2*i, nil)...)
	}
	message := Plain(Message, []byte("hello"))
	return map[string]misbehaviour{
		"too many streams":      {manyStreams, ErrViolation},
		"a ping":                {yamuxFrame(yamuxPing, yamuxSYN, 0, nil), ErrViolation},
		"an oversized piece":    {yamuxFrame(yamuxData, yamuxSYN, 3, make([]byte, maxPieceBytes+1)), ErrViolation},
		"an oversized frame":    {onStream(3, claiming(message, FragmentBytes+1)), ErrViolation},
		"a body that is broken": {onStream(3, claiming(message, 6)), ErrViolation},
		"a short fragment":      {onStream(3, Plain(Fragment, []byte("hello"))), ErrViolation},
		"too many fragments":    {onStream(3, bytes.Repeat(Pack(Fragment, make([]byte, FragmentBytes)), 101)), ErrViolation},
		"an early end":          {append(onStream(3, message[:len(message)-1]), yamuxFrame(yamuxData, yamuxFIN, 3, nil)...), ErrCut},
	}
}

func TestTheRelayEndsALinkThatMisbehaves(t *testing.T) {
	for name, test := range misbehaviours() {
		t.Run(name, func(t *testing.T) {
			relay := &testEnd{}
			session, node := startRelay(t, relay)
			_, _ = node.Write(test.raw)
			if err := session.Wait(); !errors.Is(err, test.want) || relay.delivered.Load() != 0 {
				t.Errorf("got %v after %d messages, want %v", err, relay.delivered.Load(), test.want)
			}
		})
	}
}

func TestAFalseReceiptEndsTheLink(t *testing.T) {
	for _, count := range []uint32{0, headerBytes + 1, 1 << 31} {
		session, node := startRelay(t, &testEnd{})
		if err := session.Send("key", Plain(Message)); err != nil {
			t.Fatal(err)
		}
		_, _ = node.Write(yamuxFrame(yamuxData, 0, 2, binary.BigEndian.AppendUint32(nil, count)))
		if err := session.Wait(); !errors.Is(err, ErrViolation) {
			t.Errorf("a receipt for %d bytes: %v", count, err)
		}
	}
}

func TestALinkThatIgnoresReceiptsIsEnded(t *testing.T) {
	session, node := startRelay(t, &testEnd{hold: make(chan struct{})})
	frame := incompressible(250_000) // within yamux's own window for a stream
	sent := 0
	for i := range uint32(maxStreams) {
		n, _ := node.Write(onStream(1+2*i, frame))
		sent += n
	}
	if err := session.Wait(); !errors.Is(err, ErrViolation) || sent > maxUnreadBytes+1<<20 {
		t.Errorf("got %v after %d bytes", err, sent)
	}
}

func TestKeysWaitForAFreeStreamAndFlushForDelivery(t *testing.T) {
	near, far := net.Pipe()
	relayEnd := &testEnd{hold: make(chan struct{})}
	relay, err := StartRelay(far, relayEnd)
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Wait() //nolint:errcheck // it ends with the node
	node, err := StartNode(near, &testEnd{})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Fail(ErrCut) //nolint:errcheck // returns its argument

	send := func(key int) {
		if err := node.Send(strconv.Itoa(key), Plain(Message)); err != nil {
			t.Error(err)
		}
	}
	for key := range maxStreams {
		send(key)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if node.Flush(ended) == nil {
		t.Error("Flush did not wait for messages that the relay holds")
	}
	const more = 500
	var sending sync.WaitGroup
	for i := range more {
		sending.Go(func() { send(i % (3 * maxStreams)) })
	}
	close(relayEnd.hold)
	sending.Wait()
	if err := node.Flush(t.Context()); err != nil || relayEnd.delivered.Load() != maxStreams+more {
		t.Errorf("%d delivered, %v", relayEnd.delivered.Load(), err)
	}
}

// Whatever a node sends, its session ends, with no goroutine left.
func FuzzSession(f *testing.F) {
	f.Add(slices.Concat(onStream(3, Plain(Message, []byte("hello"))), onStream(5, Pack(Message, make([]byte, 5000)))))
	for _, test := range misbehaviours() {
		f.Add(test.raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		session, node := startRelay(t, &testEnd{})
		_ = node.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		if _, err := node.Write(raw); err == nil {
			node.Close()
			_ = session.Wait()
		}
	})
}
