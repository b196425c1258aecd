package link

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
)

func TestMessagesOfEverySizeArriveWhole(t *testing.T) {
	for name, g := range map[string]Gateway{"ws": plainGateway(t, accepting(echo)), "wss": pinnedGateway(t, accepting(echo))} {
		conn := mustDial(t, g)
		for _, size := range []int{0, 1, 4096, fragmentBytes, fragmentBytes + 1, MaxMessageBytes} {
			want := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
			before := time.Now()
			if err := conn.Write(Message{Parts: [][]byte{want[:size/3], nil, want[size/3:]}}); err != nil {
				t.Fatal(name, size, err)
			}
			if got, err := conn.Read(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s: %d bytes came back as %d, %v", name, size, len(got), err)
			}
			if conn.LastHeard().Before(before) {
				t.Errorf("%s: LastHeard did not advance", name)
			}
		}
	}
}

func TestOversizedMessagesAreRefused(t *testing.T) {
	huge := make([]byte, MaxMessageBytes+1)
	g := plainGateway(t, accepting(func(ctx context.Context, ws *websocket.Conn) { _ = ws.Write(ctx, websocket.MessageText, huge) }))
	if _, err := mustDial(t, g).Read(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("Read: %v", err)
	}
	if err := mustDial(t, g).Write(Message{Parts: [][]byte{huge}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("Write: %v", err)
	}
}

func TestLastMessageAndCloseCodeArrive(t *testing.T) {
	conn := mustDial(t, plainGateway(t, accepting(func(ctx context.Context, ws *websocket.Conn) {
		_ = ws.Write(ctx, websocket.MessageText, []byte("last"))
		_ = ws.Close(4001, "device removed")
	})))
	if got, err := conn.Read(); string(got) != "last" {
		t.Fatalf("got %q, %v", got, err)
	}
	_, readErr := conn.Read()
	for _, err := range []error{readErr, conn.Write(Message{})} {
		if closed, ok := errors.AsType[*CloseError](err); !ok || *closed != (CloseError{4001, "device removed"}) {
			t.Errorf("got %v", err)
		}
	}
}

func TestACutMessageIsNeverDelivered(t *testing.T) {
	for name, raw := range map[string]string{
		"after a header":    "\x81\x05",
		"inside a frame":    "\x81\x05he",
		"between fragments": "\x01\x02he",
	} {
		conn := mustDial(t, plainGateway(t, func(w http.ResponseWriter, r *http.Request) {
			spy := &hijackSpy{ResponseWriter: w}
			accepting(func(context.Context, *websocket.Conn) { _, _ = io.WriteString(spy.conn, raw) })(spy, r)
		}))
		if got, err := conn.Read(); !errors.Is(err, errCut) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

type hijackSpy struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijackSpy) Hijack() (conn net.Conn, buffered *bufio.ReadWriter, err error) {
	h.conn, buffered, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffered, err
}

func TestAFailedPartNeverEndsAMessage(t *testing.T) {
	received := make(chan error, 1)
	conn := mustDial(t, plainGateway(t, accepting(func(ctx context.Context, ws *websocket.Conn) {
		_, _, err := ws.Read(ctx)
		received <- err
	})))
	broken := errors.New("broken")
	err := conn.(*Socket).Stream(2*fragmentBytes, false, func(yield func([]byte, error) bool) {
		_ = yield(make([]byte, fragmentBytes), nil) && yield(nil, broken)
	})
	if !errors.Is(err, broken) || <-received == nil {
		t.Errorf("Stream: %v; the Gateway must get an error too", err)
	}
}

// The Gateway cuts a node that misses its pings, however busy the link is.
func TestPongsFlowInsideALargeMessage(t *testing.T) {
	ponged := make(chan struct{})
	conn := mustDial(t, plainGateway(t, accepting(func(ctx context.Context, ws *websocket.Conn) {
		_, message, err := ws.Reader(ctx)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(io.Discard, message) }()
		if ws.Ping(ctx) == nil {
			close(ponged)
		}
	})))
	go func() { _, _ = conn.Read() }()
	_ = conn.(*Socket).Stream(MaxMessageBytes, false, func(yield func([]byte, error) bool) {
		yield(make([]byte, fragmentBytes), nil)
		select {
		case <-ponged:
		case <-time.After(time.Minute):
			t.Error("no pong before the end of the message")
		}
	})
}

func TestReadingGoesOnWhileTheLinkIsFull(t *testing.T) {
	done := make(chan struct{})
	defer close(done)
	conn := mustDial(t, plainGateway(t, func(w http.ResponseWriter, r *http.Request) {
		spy := &hijackSpy{ResponseWriter: w}
		accepting(func(ctx context.Context, ws *websocket.Conn) {
			_, _, _ = ws.Reader(ctx) // and no further
			for range 100 {
				_, _ = io.WriteString(spy.conn, "\x89\x00"+"\x81\x03key") // a ping, then a message
				time.Sleep(time.Millisecond)
			}
			<-done
		})(spy, r)
	}))
	written := make(chan error)
	go func() { written <- conn.Write(Message{Parts: [][]byte{make([]byte, MaxMessageBytes)}}) }()
	for range 100 {
		if got, err := conn.Read(); string(got) != "key" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	conn.Close()
	if <-written == nil {
		t.Error("Close did not fail the blocked Write")
	}
}

func TestUrgentWritersGoFirstButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lock writeLock
		var order []string
		var writers sync.WaitGroup
		lock.lock(0, false)
		for _, name := range []string{"page 1", "page 2", "output 1", "output 2", "output 3"} {
			writers.Go(func() {
				lock.lock(maxOvertakingBytes/2, strings.HasPrefix(name, "output"))
				order = append(order, name)
				lock.unlock()
			})
			synctest.Wait()
		}
		lock.unlock()
		writers.Wait()
		if want := []string{"output 1", "output 2", "page 1", "output 3", "page 2"}; !slices.Equal(order, want) {
			t.Errorf("got %q, want %q", order, want)
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	for name, size := range map[string]int{"key": 200, "page": 2_600_000} {
		b.Run(name, func(b *testing.B) {
			conn := mustDial(b, plainGateway(b, accepting(func(ctx context.Context, ws *websocket.Conn) {
				for {
					_, message, err := ws.Reader(ctx)
					if err != nil {
						return
					}
					_, _ = io.Copy(io.Discard, message)
					_ = ws.Write(ctx, websocket.MessageText, []byte("ok"))
				}
			})))
			message := Message{Parts: [][]byte{make([]byte, size)}}
			b.SetBytes(int64(size))
			for b.Loop() {
				if err := conn.Write(message); err != nil {
					b.Fatal(err)
				}
				if _, err := conn.Read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
