package mux

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testEnd is either end of a session. Its hooks may be nil.
type testEnd struct {
	deliver   func()
	reserve   func(ctx context.Context, size int) error
	delivered atomic.Int32
	reserved  atomic.Int32
}

func (e *testEnd) Heard() {}

func (e *testEnd) Deliver(_ context.Context, frames []Frame) error {
	if e.deliver != nil {
		e.deliver()
	}
	_, err := frames[0].AppendTo(nil)
	if err == nil {
		e.delivered.Add(1)
	}
	return err
}

func (e *testEnd) Reserve(ctx context.Context, size int) (func(), error) {
	if e.reserve != nil {
		if err := e.reserve(ctx, size); err != nil {
			return nil, err
		}
	}
	return e.Borrow(size)
}

func (e *testEnd) Borrow(int) (func(), error) {
	e.reserved.Add(1)
	return func() { e.reserved.Add(-1) }, nil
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
// played by hand. When the test ends, so must the session, holding nothing.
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
		if held := relay.reserved.Load(); held != 0 {
			t.Errorf("%d reservations were never released", held)
		}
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
		"an oversized message":  {onStream(3, claiming(message, 26<<20)), ErrViolation},
		"a body that is broken": {onStream(3, claiming(message, 6)), ErrViolation},
		"a frame of the relay":  {onStream(3, Plain(Part, []byte("hello"))), ErrViolation},
		"a false receipt":       {onStream(1, []byte{0, 0, 0, 4, 0, 0, 0, 1}), ErrViolation},
		"a false grant":         {onStream(1, []byte{0, 0, 0, 4, 0, 0, 0, 0}), ErrViolation},
		"an early end":          {append(onStream(3, message[:len(message)-1]), yamuxFrame(yamuxData, yamuxFIN, 3, nil)...), ErrCut},
		"silence halfway":       {onStream(3, incompressible(100_000)[:40_000]), ErrStalled},
	}
}

func TestTheRelayEndsALinkThatMisbehaves(t *testing.T) {
	for name, test := range misbehaviours() {
		t.Run(name, func(t *testing.T) {
			if errors.Is(test.want, ErrStalled) && os.Getenv("CODEX_NODE_LONG") != "1" {
				t.Skip("takes", stallTimeout) // yamux's shared timers rule out fake time
			}
			relay := &testEnd{}
			session, node := startRelay(t, relay)
			_, _ = node.Write(test.raw)
			if err := session.Wait(); !errors.Is(err, test.want) || relay.delivered.Load() != 0 {
				t.Errorf("got %v after %d messages, want %v", err, relay.delivered.Load(), test.want)
			}
		})
	}
}

func TestTheRelayStopsReadingWhatItCannotPassOn(t *testing.T) {
	const messages = 240
	gateway := make(chan struct{})
	relay := &testEnd{deliver: func() { <-gateway }}
	_, node := startRelay(t, relay)
	flood := onStream(3, bytes.Repeat(incompressible(1000), messages))
	_ = node.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
	taken, _ := node.Write(flood)
	if taken > maxUnreadBytes+2*maxPieceBytes {
		t.Errorf("the relay took %d bytes of %d", taken, len(flood))
	}
	close(gateway)
	_ = node.SetWriteDeadline(time.Now().Add(time.Minute))
	if _, err := node.Write(flood[taken:]); err != nil {
		t.Errorf("the relay did not read on: %v", err)
	}
}

// Messages that wait for room must not fill the window of one that has it.
func TestMessagesWithoutRoomHoldUpNoOther(t *testing.T) {
	near, far := net.Pipe()
	waiting := make(chan struct{})
	relayEnd := &testEnd{reserve: func(ctx context.Context, size int) error {
		if size > 200_000 {
			waiting <- struct{}{}
			<-ctx.Done()
		}
		return ctx.Err()
	}}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		relay, _ := StartRelay(far, relayEnd)
		_ = relay.Wait()
	})
	node, err := StartNode(near, &testEnd{})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Fail(ErrCut) //nolint:errcheck // returns its argument
	for _, name := range []string{"a", "b", "c", "d"} {
		running.Go(func() { _ = node.Lane(name).Send(incompressible(300_000)) })
		<-waiting
	}
	if err := node.Lane("e").Send(incompressible(100_000)); err != nil || relayEnd.delivered.Load() != 1 {
		t.Errorf("%d delivered, %v", relayEnd.delivered.Load(), err)
	}
}

// Whatever a node sends, its session ends, with no goroutine or reservation left.
func FuzzSession(f *testing.F) {
	f.Add(slices.Concat(onStream(1, nil), onStream(3, Plain(Message, []byte("hello"))), onStream(5, Pack(Message, make([]byte, 5000)))))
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
