package gatewaytest

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const tickInterval = 30 * time.Second

// Node is one connection from a node.
type Node struct {
	Connect  Connect
	gateway  *Gateway
	ws       *websocket.Conn
	gone     chan struct{}
	frame    bytes.Buffer
	requests int

	mu      sync.Mutex
	lastID  int
	invokes map[string]*Invoke
}

type request struct {
	ID     string         `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

// Send writes any text as a frame.
func (n *Node) Send(frame string) {
	_ = n.ws.Write(context.Background(), websocket.MessageText, []byte(frame)) // serve notices a lost node
}

// Event sends an event with that JSON payload.
func (n *Node) Event(name, payload string) {
	n.Send(`{"type":"event","event":"` + name + `","payload":` + payload + `}`)
}

func (n *Node) accept(id, payload string) {
	n.Send(`{"type":"res","id":` + quote(id) + `,"ok":true,"payload":` + payload + `}`)
}

func (n *Node) refuse(id, code string) {
	n.Send(fmt.Sprintf(`{"type":"res","id":%q,"ok":false,"error":{"code":"NOT_PAIRED","message":"refused","retryable":%t,"details":{"code":%q,"requestId":%q}}}`,
		id, code == "PAIRING_CHANGED", code, DeviceRequestID))
}

// Cut drops the connection without a word.
func (n *Node) Cut() { _ = n.ws.CloseNow() }

// Close ends the connection with a close frame.
func (n *Node) Close(code int, reason string) { _ = n.ws.Close(websocket.StatusCode(code), reason) }

// Gone is closed when the connection has ended.
func (n *Node) Gone() <-chan struct{} { return n.gone }

func (n *Node) read() (r request, arrived time.Time, ok bool) {
	_, message, err := n.ws.Reader(context.Background())
	if err != nil {
		return r, arrived, false
	}
	n.frame.Reset()
	if _, err := n.frame.ReadFrom(message); err != nil {
		return r, arrived, false
	}
	arrived = time.Now()
	if err := json.Unmarshal(n.frame.Bytes(), &r); err != nil {
		// The library hands over a message that was cut between two fragments.
		if _, _, next := n.ws.Reader(context.Background()); next == nil {
			n.gateway.fault("a frame is not valid JSON in UTF-8: %v", err)
		}
		return r, arrived, false
	}
	return r, arrived, true
}

func (n *Node) serve() {
	defer close(n.gone)
	defer n.Cut()
	if !n.greet() {
		return
	}
	go n.tick()
	n.gateway.accepted <- n
	for {
		r, arrived, ok := n.read()
		switch {
		case !ok:
			return
		case n.refusesNow():
			n.refuse(r.ID, "PAIRING_CHANGED")
		case r.Method == "node.invoke.progress":
			n.progress(r, arrived)
		case r.Method == "node.invoke.result":
			n.result(r, arrived)
		case !n.commandsApproved():
			n.refuse(r.ID, "PAIRING_CHANGED")
		case r.Method == toolsMethod:
			n.updateTools(r)
		default:
			n.accept(r.ID, `{"ok":true,"handled":false}`)
		}
	}
}

func (n *Node) refusesNow() bool {
	n.requests++
	every := n.gateway.options.RefuseEvery
	return every > 0 && n.requests%every == 1
}

func (n *Node) greet() bool {
	nonce := rand.Text()
	n.Event("connect.challenge", fmt.Sprintf(`{"nonce":%q,"ts":%d}`, nonce, time.Now().UnixMilli()))
	r, _, ok := n.read()
	if !ok || json.Unmarshal(r.Params, &n.Connect) != nil {
		return false
	}
	token, refusal := n.gateway.admit(n, nonce)
	if refusal != "" {
		n.refuse(r.ID, refusal)
		n.Close(int(websocket.StatusPolicyViolation), refusal)
		return false
	}
	methods := ""
	if n.gateway.options.Tools != NoTools {
		methods = quote(toolsMethod)
	}
	n.accept(r.ID, fmt.Sprintf(`{"type":"hello-ok","protocol":4,"server":{"version":"2026.9.5","connId":"1"},"features":{"methods":[%s],"events":[]},"snapshot":{},`+
		`"auth":{"role":"node","scopes":[],"deviceToken":%q},"policy":{"maxPayload":%d,"maxBufferedBytes":52428800,"tickIntervalMs":%d}}`,
		methods, token, n.gateway.options.MaxPayload, tickInterval.Milliseconds()))
	return true
}

func (n *Node) tick() {
	for {
		select {
		case now := <-time.After(tickInterval):
			n.Event("tick", fmt.Sprintf(`{"ts":%d}`, now.UnixMilli()))
		case <-n.gone:
			return
		}
	}
}

func quote(s string) string {
	quoted, _ := jsontext.AppendQuote(nil, s) // an invalid byte becomes U+FFFD
	return string(quoted)
}
