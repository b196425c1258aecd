package openclaw

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/e2e/proc"
)

// Params are the parameters of a Gateway method. Tests spell them out, so that
// each call reads as it goes over the wire.
type Params map[string]any

// Error is a Gateway's refusal of a call.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

type frame struct {
	Type    string         `json:"type"`
	ID      string         `json:"id,omitempty"`
	Method  string         `json:"method,omitempty"`
	Params  Params         `json:"params,omitzero"`
	Event   string         `json:"event,omitempty"`
	Payload jsontext.Value `json:"payload,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// Operator is an administrator's connection to a Gateway. It shares no code
// with the node, so that the two cannot agree on a mistake.
type Operator struct {
	socket *websocket.Conn
	done   chan struct{}
	err    error // why the connection ended; set before done is closed

	mu        sync.Mutex
	lastID    int
	replies   map[string]chan frame
	terminals map[string]*Terminal
	chats     []chatEvent
}

// Operator connects with the shared secret. The caller closes the connection.
func (g *Gateway) Operator(ctx context.Context) (*Operator, error) {
	socket, _, err := websocket.Dial(ctx, g.URL(), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library closes it
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(-1)
	if _, _, err := socket.Read(ctx); err != nil { // the challenge, which loopback need not sign
		return nil, err
	}
	o := &Operator{socket: socket, done: make(chan struct{}), replies: map[string]chan frame{}, terminals: map[string]*Terminal{}}
	go o.read(context.WithoutCancel(ctx))
	err = o.Call(ctx, "connect", Params{
		"minProtocol": 4, "maxProtocol": 4, "role": "operator", "scopes": []string{"operator.admin"},
		"auth":   Params{g.options.SecretKind(): g.Token},
		"client": Params{"id": "gateway-client", "mode": "backend", "version": "1.0.0", "platform": runtime.GOOS},
	}, nil)
	if err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Close ends the connection.
func (o *Operator) Close() {
	_ = o.socket.CloseNow() // fails only when it is closed already
	<-o.done
}

// Call calls a method and decodes its answer into result, unless that is nil.
// A refusal is an *Error.
func (o *Operator) Call(ctx context.Context, method string, params Params, result any) error {
	payload, err := o.call(ctx, method, params)
	if err == nil && result != nil {
		err = json.Unmarshal(payload, result, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

func (o *Operator) call(ctx context.Context, method string, params Params) (jsontext.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, proc.Timeout)
	defer cancel()

	reply := make(chan frame, 1)
	o.mu.Lock()
	o.lastID++
	id := strconv.Itoa(o.lastID)
	o.replies[id] = reply
	o.mu.Unlock()

	request, err := json.Marshal(frame{Type: "req", ID: id, Method: method, Params: params})
	if err != nil {
		return nil, err
	}
	// A write whose context ends would close the connection.
	if err := o.socket.Write(context.WithoutCancel(ctx), websocket.MessageText, request); err != nil {
		return nil, err
	}
	select {
	case answer := <-reply:
		if answer.Error != nil {
			return nil, answer.Error
		}
		return answer.Payload, nil
	case <-o.done:
		return nil, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (o *Operator) read(ctx context.Context) {
	defer close(o.done)
	for o.err == nil {
		var data []byte
		_, data, o.err = o.socket.Read(ctx)
		if o.err == nil {
			o.err = o.receive(data)
		}
	}
}

func (o *Operator) receive(data []byte) error {
	var f frame
	if err := json.Unmarshal(data, &f, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case f.Type == "res":
		if reply, ok := o.replies[f.ID]; ok {
			delete(o.replies, f.ID)
			reply <- f
		}
	case f.Event == "terminal.data" || f.Event == "terminal.exit":
		var event terminalEvent
		if err := json.Unmarshal(f.Payload, &event); err != nil {
			return err
		}
		o.terminal(event.SessionID).receive(event)
	case f.Event == "chat":
		var event chatEvent
		if err := json.Unmarshal(f.Payload, &event); err != nil {
			return err
		}
		o.chats = append(o.chats, event)
	}
	return nil
}
