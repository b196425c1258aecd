// Package gatewaytest is a stand-in Gateway on loopback, for tests and
// benchmarks. It pairs and invokes as the real one does, and is as strict about
// what a node sends.
package gatewaytest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"codex-node/agent/link"
)

// Secret is the stand-in's shared secret.
const Secret = "stand-in-shared-secret"

// Options configure a Gateway. The zero value approves at once whoever has the secret.
type Options struct {
	// Tools says what becomes of the tools that a node publishes.
	Tools Tools
	// ManualApproval makes a node with the secret wait for ApproveDevice, then ApproveCommands.
	ManualApproval bool
	TLS            bool
	// MaxPayload is the frame size that it announces; by default the real one.
	MaxPayload int
	// RefuseEvery refuses a node's first request and then one in so many, as
	// 2026.9.6 does while it saves any pairing.
	RefuseEvery int
	// Observe, if set, sees every HTTP request.
	Observe func(*http.Request)
}

// Gateway is a running stand-in.
type Gateway struct {
	// URL is ws://127.0.0.1:PORT, or wss:// with TLS.
	URL      string
	options  Options
	server   *httptest.Server
	accepted chan *Node
	alive    context.Context
	stop     context.CancelFunc
	serving  sync.WaitGroup

	mu       sync.Mutex
	devices  map[string]*device
	codes    map[string]bool // bootstrap tokens not yet spent
	joins    map[string]string
	connects []Connect
	faults   []string
}

// New starts a Gateway, which the caller closes.
func New(options Options) *Gateway {
	g := &Gateway{options: options, accepted: make(chan *Node, 4096), devices: map[string]*device{}, codes: map[string]bool{}, joins: map[string]string{}}
	g.options.MaxPayload = cmp.Or(options.MaxPayload, link.MaxMessageBytes)
	g.alive, g.stop = context.WithCancel(context.Background())
	g.server = httptest.NewUnstartedServer(http.HandlerFunc(g.serveHTTP))
	if options.TLS {
		g.server.StartTLS()
	} else {
		g.server.Start()
	}
	g.URL = strings.Replace(g.server.URL, "http", "ws", 1)
	return g
}

// Close drops every node and stops listening.
func (g *Gateway) Close() {
	g.stop()
	g.server.Close()
	g.serving.Wait()
}

// Addr returns HOST:PORT.
func (g *Gateway) Addr() string { return g.server.Listener.Addr().String() }

// Fingerprint returns the pin of the certificate, if there is one.
func (g *Gateway) Fingerprint() string {
	if !g.options.TLS {
		return ""
	}
	return link.Fingerprint(g.server.Certificate().Raw)
}

// SetupCode mints a code that pairs one node, commands included.
func (g *Gateway) SetupCode() string {
	return base64.RawURLEncoding.EncodeToString([]byte(g.invitation()))
}

// JoinURL mints a URL that yields a setup code once.
func (g *Gateway) JoinURL() string {
	path, invitation := "/j/"+rand.Text(), g.invitation()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.joins[path] = invitation
	return g.server.URL + path
}

func (g *Gateway) invitation() string {
	token := rand.Text()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.codes[token] = true
	return fmt.Sprintf(`{"url":%q,"bootstrapToken":%q,"tlsFingerprint":%q,"expiresAtMs":%d}`,
		g.URL, token, g.Fingerprint(), time.Now().Add(10*time.Minute).UnixMilli())
}

// Next waits for the next node that is greeted.
func (g *Gateway) Next(ctx context.Context) (*Node, error) {
	select {
	case node := <-g.accepted:
		return node, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("no node connected: %w", ctx.Err())
	}
}

// Faults lists what nodes sent that a real Gateway would have refused or lost.
func (g *Gateway) Faults() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return append([]string(nil), g.faults...)
}

func (g *Gateway) fault(format string, args ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults = append(g.faults, fmt.Sprintf(format, args...))
}

func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request) {
	g.serving.Add(1)
	defer g.serving.Done()
	if g.options.Observe != nil {
		g.options.Observe(r)
	}
	if strings.HasPrefix(r.URL.Path, "/j/") {
		g.mu.Lock()
		defer g.mu.Unlock()
		if invitation, ok := g.joins[r.URL.Path]; ok {
			delete(g.joins, r.URL.Path)
			fmt.Fprint(w, invitation)
		} else {
			http.NotFound(w, r)
		}
		return
	}
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	ws.SetReadLimit(int64(g.options.MaxPayload))
	node := &Node{gateway: g, ws: ws, gone: make(chan struct{}), invokes: map[string]*Invoke{}}
	defer context.AfterFunc(g.alive, node.Cut)()
	node.serve()
}
