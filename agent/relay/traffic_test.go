package relay_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"codex-node/agent/link"
	"codex-node/agent/link/linktest"
	"codex-node/agent/relay/mux"
	"codex-node/agent/relay/relaytest"
)

// slow takes most of a minute over a megabyte of noise, which no test waits for.
var slow = linktest.Shape{Up: 200_000, Down: 200_000, RoundTrip: 10 * time.Millisecond}

func expectClose(t *testing.T, n node, want link.CloseError) {
	t.Helper()
	_, readErr := n.Read()
	for _, err := range []error{readErr, n.Write(link.Message{})} {
		if closed, ok := errors.AsType[*link.CloseError](err); !ok || *closed != want {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
}

func TestMessagesOfEverySizeArriveWhole(t *testing.T) {
	t.Parallel()
	c := newChain(t, linktest.Shape{})
	messages := [][]byte{bytes.Repeat([]byte("é"), link.MaxMessageBytes/2), noise(3 << 20)}
	for _, edge := range []int{1, 1 << 10, 4<<10 - 9, 16 << 10, 64 << 10, mux.FragmentBytes, 2 * mux.FragmentBytes} {
		for size := edge - 1; size <= edge+1; size++ {
			messages = append(messages, noise(size), incompressible(size))
		}
	}
	for _, message := range messages {
		var sending sync.WaitGroup
		for _, terminal := range []string{"", "t"} {
			sending.Go(func() { c.node.send(terminal, message) })
			expect(t, c.gateway.receive(), message)
		}
		sending.Go(func() { c.gateway.send(message) })
		expect(t, c.node.receive(), message)
		sending.Wait()
	}
	if err := c.node.Write(link.Message{Parts: [][]byte{messages[0], {' '}}}); !errors.Is(err, link.ErrTooLarge) {
		t.Errorf("one byte over the limit: %v", err)
	}
}

func TestEachInvokeKeepsItsOrder(t *testing.T) {
	t.Parallel()
	const invokes, messages = 6, 400
	c := newChain(t, linktest.Shape{RoundTrip: time.Millisecond})
	random := rand.New(rand.NewPCG(1, 2))
	var down [][]byte
	sent := make([][][]byte, invokes)
	for i := range messages {
		id, filler := random.IntN(invokes), noise([]int{1, 1, 300, 2000, 9000, 300_000}[random.IntN(6)]+i)
		message := [][]byte{request(strconv.Itoa(id), filler), input(strconv.Itoa(id), filler), cancellation(strconv.Itoa(id))}[random.IntN(3)]
		down, sent[id] = append(down, message), append(sent[id], message)
	}
	expectAll := func(receive func() []byte) {
		next := make([]int, invokes)
		for range messages {
			got := receive()
			_, rest, _ := bytes.Cut(got, []byte(`d":"`))
			id := rest[0] - '0'
			expect(t, got, sent[id][next[id]])
			next[id]++
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() {
		for _, message := range down {
			c.gateway.send(message)
		}
	})
	for id := range sent {
		sending.Go(func() {
			for _, message := range sent[id] {
				c.node.send(strconv.Itoa(id), message)
			}
		})
	}
	sending.Go(func() { expectAll(c.gateway.receive) })
	expectAll(c.node.receive)
	sending.Wait()
}

func TestACancelWaitsForARequestWhoseIDComesLate(t *testing.T) {
	t.Parallel()
	c := newChain(t, linktest.Shape{RoundTrip: 10 * time.Millisecond})
	late := fmt.Appendf(nil, `{"payload":{"paramsJSON":"%s","id":"a"},"event":"node.invoke.request"}`, noise(600_000))
	go func() { c.gateway.send(late); c.gateway.send(cancellation("a")) }()
	expect(t, c.node.receive(), late)
	expect(t, c.node.receive(), cancellation("a"))
}

func TestKeysPassAnUploadAndAPaste(t *testing.T) {
	t.Parallel()
	c := newChain(t, slow)
	c.gateway.send(request("upload", noise(1<<20)))
	c.gateway.send(cancellation("upload"))
	const pastePieces = 200
	for range pastePieces {
		c.gateway.send(input("paste", noise(2048)))
	}
	c.gateway.send(input("typing", []byte("k")))
	for pieces := 0; ; pieces++ {
		got := c.node.receive()
		if bytes.Equal(got, input("typing", []byte("k"))) {
			break
		}
		if expect(t, got, input("paste", noise(2048))); pieces == pastePieces/2 {
			t.Fatal("the key waited behind the paste")
		}
	}
}

func TestAnEchoPassesAPageAndBusyTerminals(t *testing.T) {
	t.Parallel()
	c := newChain(t, slow)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer c.node.Close()
	for _, terminal := range []string{"", "busy 1", "busy 2", "busy 3"} {
		message := link.Message{Parts: [][]byte{noise(1 << 20)}, Terminal: terminal}
		sending.Go(func() { _ = c.node.Write(message) })
	}
	waitFor(t, "the bulk to start", func() bool { return c.link.BytesUp() > 30_000 })
	for _, terminal := range []string{"typing", "typing", ""} {
		before := c.link.BytesUp()
		c.node.send(terminal, []byte("echo"))
		expect(t, c.gateway.receive(), []byte("echo"))
		if passed := c.link.BytesUp() - before; passed > 100_000 {
			t.Errorf("%d bytes went ahead of the echo", passed)
		}
	}
}

// There are far fewer streams than this, so one that is not released blocks the test.
func TestStreamsAreReleased(t *testing.T) {
	t.Parallel()
	c := newChain(t, linktest.Shape{})
	large := noise(20 << 10)
	for i := range 300 {
		id := strconv.Itoa(i)
		for range i % 3 {
			c.node.send(id, []byte("output"))
			expect(t, c.gateway.receive(), []byte("output"))
		}
		if err := c.node.Write(link.Message{Parts: [][]byte{[]byte("exit")}, Terminal: id, Last: true}); err != nil {
			t.Fatal(err)
		}
		expect(t, c.gateway.receive(), []byte("exit"))
		c.node.send("", large)
		expect(t, c.gateway.receive(), large)
		c.gateway.send(request(id, large))
		expect(t, c.node.receive(), request(id, large))
	}
}

// Not parallel: the relay gives the last messages only seconds.
func TestTheLastMessagesAndTheCloseCodeReachTheNode(t *testing.T) {
	c := newChain(t, linktest.Shape{RoundTrip: 10 * time.Millisecond})
	response := fmt.Appendf(nil, `{"type":"res","payload":"%s"}`, noise(50_000))
	c.gateway.send(response)
	go func() { _ = c.gateway.Close(4001, "device removed") }()
	expect(t, c.node.receive(), response)
	expectClose(t, c.node, link.CloseError{Code: 4001, Reason: "device removed"})
}

func TestTheCloseCodeDoesNotWaitOutAnUpload(t *testing.T) {
	t.Parallel()
	c := newChain(t, slow)
	c.gateway.send(request("upload", noise(1<<20)))
	go func() { _ = c.gateway.Close(1012, "restart") }()
	expectClose(t, c.node, link.CloseError{Code: 1012, Reason: "restart"})
}

func TestOnlyTheGatewayCountsAsHeard(t *testing.T) {
	t.Parallel()
	c := newChain(t, slow)
	start := c.node.LastHeard()
	c.node.send("", noise(20<<10)) // returns after the relay's receipts
	if !c.node.LastHeard().Equal(start) {
		t.Error("the relay's receipts would hide a Gateway that has hung")
	}
	c.gateway.send(request("upload", noise(1<<20)))
	waitFor(t, "part of a message to count", func() bool { return c.node.LastHeard().After(start) })
}

func TestAFailureNeverDeliversPartOfAMessage(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(chain){
		"link":    func(c chain) { c.link.Cut() },
		"relay":   func(c chain) { c.relay.Stop() },
		"Gateway": func(c chain) { _ = c.gateway.CloseNow() },
		"node":    func(c chain) { c.node.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChain(t, slow)
			failures := make(chan error, 2)
			for _, terminal := range []string{"", "t"} {
				go func() { failures <- c.node.Write(link.Message{Parts: [][]byte{noise(1 << 20)}, Terminal: terminal}) }()
			}
			c.gateway.send(request("upload", noise(1<<20)))
			waitFor(t, "the middle", func() bool { return c.link.BytesUp() > 20_000 && c.link.BytesDown() > 20_000 })
			fail(c)
			if message, err := c.node.Read(); err == nil {
				t.Errorf("the node got %d bytes", len(message))
			}
			if first, second := <-failures, <-failures; first == nil || second == nil {
				t.Error("a message counted as written")
			}
			c.gateway.expectNothingMore()
		})
	}
}

func TestCutsAtRandomMomentsDeliverOnlyWholeMessages(t *testing.T) {
	t.Parallel()
	rounds := 25
	if os.Getenv("CODEX_NODE_LONG") == "1" {
		rounds = 1000
	}
	g := newGateway(t)
	r := relaytest.Start(t, g.url)
	network := linktest.New(t, r.Address.HostPort, linktest.Shape{})
	random := rand.New(rand.NewPCG(3, 4))
	for range rounds {
		n, s := g.admit(dial(t, r.Via(network.Addr())))
		message := request("r", noise(1+random.IntN(100_000)))
		var traffic sync.WaitGroup
		for _, terminal := range []string{"", "t"} {
			traffic.Go(func() {
				for n.Write(link.Message{Parts: [][]byte{message}, Terminal: terminal}) == nil {
				}
			})
		}
		traffic.Go(func() {
			for got, err := s.read(); err == nil; got, err = s.read() {
				if !bytes.Equal(got, message) {
					t.Errorf("the Gateway got %d bytes of %d", len(got), len(message))
				}
				_ = s.Write(s.ctx, websocket.MessageText, got)
			}
		})
		traffic.Go(func() {
			for got, err := n.Read(); err == nil; got, err = n.Read() {
				if !bytes.Equal(got, message) {
					t.Errorf("the node got %d bytes of %d", len(got), len(message))
				}
			}
		})
		cutAt := network.BytesUp() + random.Int64N(300_000)
		waitFor(t, "traffic", func() bool { return network.BytesUp() >= cutAt })
		network.Cut()
		traffic.Wait()
	}
}
