package relay_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"codex-node/agent/link"
	"codex-node/agent/link/linktest"
	"codex-node/agent/relay"
	"codex-node/agent/relay/relaytest"
)

const (
	challenge   = `{"type":"event","event":"connect.challenge","payload":{"nonce":"n","ts":1}}`
	nodeConnect = `{"type":"req","id":"1","method":"connect","params":{"role":"node","scopes":[],"auth":{"token":"hunter2"}}}`
	helloOK     = `{"type":"res","id":"1","ok":true,"payload":{"type":"hello-ok"}}`

	// testTimeout ends a test that hangs. No test passes by being faster than it.
	testTimeout = 2 * time.Minute
)

// gateway hands each upgraded connection to the test, which acts as the
// Gateway message by message.
type gateway struct {
	url     string
	sockets chan *socket
}

type socket struct {
	*websocket.Conn
	tb     testing.TB
	ctx    context.Context
	header http.Header
}

func newGateway(tb testing.TB) *gateway {
	g := &gateway{sockets: make(chan *socket, 512)}
	g.url = serve(tb, func(w http.ResponseWriter, r *http.Request) {
		ws, err := websocket.Accept(strictEnd{w}, r, nil)
		if err != nil {
			return
		}
		ws.SetReadLimit(link.MaxMessageBytes)
		ctx, cancel := context.WithTimeout(tb.Context(), testTimeout)
		context.AfterFunc(ctx, func() { cancel(); _ = ws.CloseNow() })
		s := &socket{ws, tb, context.Background(), r.Header}
		if ws.Write(ctx, websocket.MessageText, []byte(challenge)) == nil {
			g.sockets <- s
		}
	})
	return g
}

// strictEnd hides io.EOF from the WebSocket library, which would take a cut
// between two fragments for the end of a message. The real Gateway does not.
type strictEnd struct{ http.ResponseWriter }

func (w strictEnd) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	return strictConn{conn}, buffered, err
}

type strictConn struct{ net.Conn }

func (c strictConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		err = net.ErrClosed
	}
	return n, err
}

func serve(tb testing.TB, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return strings.Replace(server.URL, "http", "ws", 1)
}

func (s *socket) send(message []byte) {
	if err := s.Write(s.ctx, websocket.MessageText, message); err != nil {
		s.tb.Errorf("the Gateway cannot write: %v", err)
	}
}

func (s *socket) read() ([]byte, error) {
	_, message, err := s.Read(s.ctx)
	return message, err
}

func (s *socket) receive() []byte {
	s.tb.Helper()
	message, err := s.read()
	if err != nil {
		s.tb.Fatalf("the Gateway cannot read: %v", err)
	}
	return message
}

// expectNothingMore waits for the socket's end.
func (s *socket) expectNothingMore() {
	s.tb.Helper()
	if message, err := s.read(); err == nil {
		s.tb.Errorf("the Gateway got a message of %d bytes: %.80q", len(message), message)
	}
}

type node struct {
	link.Conn
	tb testing.TB
}

func dial(tb testing.TB, address relay.Address) node {
	tb.Helper()
	conn, err := relay.Dial(tb.Context(), address)
	return challenged(tb, conn, err)
}

func challenged(tb testing.TB, conn link.Conn, err error) node {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { conn.Close() })
	n := node{conn, tb}
	expect(tb, n.receive(), []byte(challenge))
	return n
}

func (n node) send(terminal string, message []byte) {
	if err := n.Write(link.Message{Parts: [][]byte{message}, Terminal: terminal}); err != nil {
		n.tb.Errorf("the node cannot write: %v", err)
	}
}

func (n node) receive() []byte {
	n.tb.Helper()
	message, err := n.Read()
	if err != nil {
		n.tb.Fatalf("the node cannot read: %v", err)
	}
	return message
}

// admit takes the latest node to dial through its handshake.
func (g *gateway) admit(n node) (node, *socket) {
	n.tb.Helper()
	s := <-g.sockets
	n.send("", []byte(nodeConnect))
	expect(n.tb, s.receive(), []byte(nodeConnect))
	s.send([]byte(helloOK))
	expect(n.tb, n.receive(), []byte(helloOK))
	return n, s
}

// chain is an admitted node, a shaped link, a relay and the Gateway's end.
type chain struct {
	node    node
	link    *linktest.Link
	relay   *relaytest.Relay
	gateway *socket
}

func newChain(tb testing.TB, shape linktest.Shape) chain {
	g := newGateway(tb)
	c := chain{relay: relaytest.Start(tb, g.url)}
	c.link = linktest.New(tb, c.relay.Address.HostPort, shape)
	c.node, c.gateway = g.admit(dial(tb, c.relay.Via(c.link.Addr())))
	return c
}

func expect(tb testing.TB, got, want []byte) {
	tb.Helper()
	if !bytes.Equal(got, want) {
		tb.Fatalf("got %d bytes, %.120q; want %d bytes, %.120q", len(got), got, len(want), want)
	}
}

func waitFor(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(testTimeout); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// noise is text that compresses as little as an uploaded picture does.
func noise(size int) []byte {
	random := make([]byte, size*3/4+3)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(random)
	return base64.StdEncoding.AppendEncode(nil, random)[:size]
}

func request(id string, params []byte) []byte {
	return fmt.Appendf(nil, `{"type":"event","event":"node.invoke.request","payload":{"id":%q,"paramsJSON":"%s"}}`, id, params)
}

func input(id string, keys []byte) []byte {
	return fmt.Appendf(nil, `{"type":"event","event":"node.invoke.input","payload":{"id":%q,"payloadJSON":"%s"}}`, id, keys)
}

func cancellation(id string) []byte {
	return fmt.Appendf(nil, `{"type":"event","event":"node.invoke.cancel","payload":{"invokeId":%q}}`, id)
}
