package relay_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/relay/mux"
	"codex-node/agent/relay/relaytest"
	"codex-node/agent/relay/server"
)

func expectSetupError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*link.SetupError](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a SetupError with %q", err, want)
	}
}

func TestParseAddress(t *testing.T) {
	pin := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"relay://gw.example:18790/" + pin:                        "relay://gw.example:18790/" + pin,
		"\ufeff RELAY://gw:01/" + strings.ToUpper(pin) + "/\r\n": "relay://gw:1/" + pin,
		"relay://[fe80::1%25eth0]:1/sha256:" + pin:               "relay://[fe80::1%25eth0]:1/" + pin,
		"relay://gw/" + pin:                                      "port must be",
		"relay://gw:70000/" + pin:                                "port must be",
		"relay://gw:1":                                           "64 hex digits",
		"relay://gw:1/" + pin[1:]:                                "64 hex digits",
		"wss://gw:1/" + pin:                                      "looks like",
		"relay://me@gw:1/" + pin:                                 "looks like",
		"gw:1":                                                   "looks like",
	} {
		address, err := relay.ParseAddress(text)
		matches := address.String() == want
		if err != nil {
			matches = strings.Contains(err.Error(), want)
		}
		if !matches {
			t.Errorf("%q: got %v, %v; want %q", text, address, err, want)
		}
	}
}

func TestAWrongPinIsRefusedBeforeAnythingIsSent(t *testing.T) {
	g := newGateway(t)
	address := relaytest.Start(t, g.url).Address
	address.Fingerprint = strings.Repeat("0", 64)
	_, err := relay.Dial(t.Context(), address)
	expectSetupError(t, err, "not the pinned")
	if len(g.sockets) > 0 {
		t.Error("the Gateway was dialled")
	}
}

func TestEachLoopbackLinkIsMarkedAsADifferentRemotePeer(t *testing.T) {
	g := newGateway(t)
	address := relaytest.Start(t, g.url).Address
	seen := map[netip.Addr]bool{}
	for range 3 {
		dial(t, address)
		header := (<-g.sockets).header
		marks := header.Values("X-Forwarded-For")
		peer, err := netip.ParseAddr(strings.Join(marks, ","))
		if err != nil || peer.IsLoopback() || seen[peer] || header.Get("Origin") != "" {
			t.Fatalf("headers: %v", header)
		}
		seen[peer] = true
	}
}

func TestA403IsExplainedAndNotRetried(t *testing.T) {
	var requests, unmarked atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Header.Get("X-Forwarded-For") == "" {
			unmarked.Add(1)
		}
		http.Error(w, `{"error":{"type":"proxy_attribution_required"}}`, http.StatusForbidden)
	})
	r := relaytest.Start(t, url)
	_, err := relay.Dial(t.Context(), r.Address)
	expectSetupError(t, err, "openclaw config set gateway.trustedProxies")
	r.Stop()
	if requests.Load() != 1 || unmarked.Load() != 0 {
		t.Errorf("%d requests, %d without the mark; want one, with it", requests.Load(), unmarked.Load())
	}
}

func TestAGatewayThatIsDownIsWorthRetrying(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	_, err := relay.Dial(t.Context(), relaytest.Start(t, url).Address)
	if _, setup := errors.AsType[*link.SetupError](err); err == nil || setup || !strings.Contains(err.Error(), "cannot reach the Gateway") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyANodesConnectIsPassedOn(t *testing.T) {
	g := newGateway(t)
	address := relaytest.Start(t, g.url).Address
	for first, want := range map[string]string{
		strings.Replace(nodeConnect, `"node"`, `"operator"`, 1):               "another role",
		strings.Replace(nodeConnect, `"node"`, `"node","role":"operator"`, 1): "unique names",
		nodeConnect + strings.Repeat(" ", 64<<10):                             "the limit is 65536",
	} {
		n := dial(t, address)
		n.send("", []byte(first))
		_, err := n.Read()
		expectSetupError(t, err, want)
		(<-g.sockets).expectNothingMore()
	}
}

// rawLink speaks the link protocol by hand, as another version of the node might.
func rawLink(t *testing.T, address relay.Address, frames ...mux.Packed) net.Conn {
	conn, err := tls.Dial("tcp", address.HostPort, link.PinnedTLS(address.Fingerprint))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	for _, frame := range frames {
		if _, err := conn.Write(frame); err != nil {
			t.Fatal(err)
		}
	}
	return conn
}

func TestAnotherVersionIsToldSo(t *testing.T) {
	conn := rawLink(t, relaytest.Start(t, newGateway(t).url).Address, mux.Plain(mux.Hello, []byte("codex-node-link/1")))
	kind, reason, err := mux.ReadPlain(conn, 1000)
	if kind != mux.Refused || !strings.Contains(string(reason), `codex-node-link/2, and the node "codex-node-link/1"; upgrade the older`) {
		t.Errorf("got kind %d, %q, %v", kind, reason, err)
	}
}

func TestARelayOfAnotherVersionIsReported(t *testing.T) {
	certificate, err := server.LoadCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	const reason = `it speaks codex-node-link/1, and the node "codex-node-link/2"; upgrade the older of the two`
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _, _ = mux.ReadPlain(conn, 1000)
		_, _ = conn.Write(mux.Plain(mux.Refused, []byte(reason)))
	}()
	_, err = relay.Dial(t.Context(), relay.Address{HostPort: listener.Addr().String(), Fingerprint: link.Fingerprint(certificate.Certificate[0])})
	expectSetupError(t, err, reason)
}

func TestARefusedNodeGetsNoSecondMessageThrough(t *testing.T) {
	g := newGateway(t)
	second := strings.Replace(nodeConnect, `"node"`, `"operator"`, 1)
	conn := rawLink(t, relaytest.Start(t, g.url).Address, mux.Plain(mux.Hello, []byte(mux.Version)),
		mux.Plain(mux.Message, []byte(nodeConnect)), mux.Plain(mux.Message, []byte(second)))
	s := <-g.sockets
	expect(t, s.receive(), []byte(nodeConnect))
	s.send([]byte(`{"type":"res","id":"1","ok":false,"payload":{"type":"hello-ok"}}`))
	go func() { _ = s.Close(1008, "") }()
	for kind := mux.Ready; kind != mux.Closed; {
		var err error
		kind, _, err = mux.ReadPlain(conn, 1000)
		if err != nil || kind == mux.Admitted {
			t.Fatalf("got kind %d, %v", kind, err)
		}
	}
	s.expectNothingMore()
}

func TestARefusalAndItsCloseCodeReachTheNode(t *testing.T) {
	g := newGateway(t)
	n, s := dial(t, relaytest.Start(t, g.url).Address), <-g.sockets
	n.send("", []byte(nodeConnect))
	s.receive()
	refusal := []byte(`{"type":"res","id":"1","ok":false,"error":{"details":{"code":"PAIRING_REQUIRED"}}}`)
	s.send(refusal)
	_ = s.Close(1008, "pairing required")
	expect(t, n.receive(), refusal)
	expectClose(t, n, link.CloseError{Code: 1008, Reason: "pairing required"})
}

func TestAHandshakeMustFinishInTime(t *testing.T) {
	g := newGateway(t)
	address := relaytest.StartWith(t, server.Config{Gateway: link.Gateway{URL: g.url}, HandshakeTimeout: 300 * time.Millisecond}).Address
	silent, err := net.Dial("tcp", address.HostPort)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	greeted, err := net.Dial("tcp", address.HostPort)
	if err != nil {
		t.Fatal(err)
	}
	defer greeted.Close()
	// On a busy machine the time may be up before this is through.
	_, _ = tls.Client(greeted, link.PinnedTLS(address.Fingerprint)).Write(mux.Plain(mux.Hello, []byte(mux.Version)))
	for _, conn := range []net.Conn{silent, greeted} {
		_ = conn.SetDeadline(time.Now().Add(testTimeout))
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("the relay kept the connection")
		}
	}
}
