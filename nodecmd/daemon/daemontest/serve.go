package daemontest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Call is what a client sent. A new connection is noted as the method "connect".
type Call struct {
	ID     int            `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
}

// Calls returns the params of each call of a method so far.
func (d *Daemon) Calls(method string) (params []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, call := range d.calls {
		if call.Method == method {
			params = append(params, string(call.Params))
		}
	}
	return params
}

// AwaitCall waits until a method has been called and, unless it is overridden, answered.
func (d *Daemon) AwaitCall(method string) {
	d.t.Helper()
	d.Await(method+" is called", func() bool { return len(d.Calls(method)) > 0 })
}

// Override has a function answer a method, with `"result":…` or `"error":…`. If it returns
// "", the daemon never answers. It may call the Daemon's methods.
func (d *Daemon) Override(method string, answer func() string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.overrides[method] = answer
}

func (d *Daemon) serve(w http.ResponseWriter, r *http.Request) {
	c := &client{subscribed: map[string]bool{}}
	d.mu.Lock()
	d.calls = append(d.calls, Call{Method: "connect"})
	d.mu.Unlock()
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = ws.CloseNow() }()
	ws.SetReadLimit(16 << 20)
	c.ws = ws
	d.mu.Lock()
	d.clients[c] = true
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.clients, c)
	}()
	for {
		_, data, err := ws.Read(r.Context())
		if err != nil {
			return
		}
		var call Call
		if err := json.Unmarshal(data, &call, json.RejectUnknownMembers(true)); err != nil || call.Method == "" {
			d.t.Errorf("a client sent the daemon something other than a call: %s", data)
			return
		}
		if override := d.handle(c, call); override != nil {
			c.answer(call, override())
		}
	}
}

func (c *client) answer(call Call, member string) {
	if member != "" {
		c.send(fmt.Sprintf(`{"id":%d,%s}`, call.ID, member))
	}
}

// handle answers a call, unless it returns the function that is to do so.
func (d *Daemon) handle(c *client, call Call) (override func() string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls = append(d.calls, call)
	if override := d.overrides[call.Method]; override != nil {
		return override
	}
	var params struct {
		ThreadID string `json:"threadId"`
	}
	_ = json.Unmarshal(call.Params, &params) // some calls have none
	id := params.ThreadID
	t := d.thread(id)
	result := func(format string, args ...any) { c.answer(call, `"result":`+fmt.Sprintf(format, args...)) }
	switch call.Method {
	case "initialize":
		if !d.hadClient {
			d.t.Error("the daemon's first client is the node")
		}
		c.initialized = true
		result(`{"userAgent":"codex-tui/0.177.4"}`)
	case "initialized":
	case "thread/loaded/list":
		result(`{"data":[%s],"nextCursor":null}`, strings.Join(d.quotedLoaded(), ","))
	case "thread/read":
		result(`{"thread":{"id":%q,"parentThreadId":%q,"status":%s}}`, id, t.parent, t.status)
	case "thread/resume":
		if t.status == NotLoaded {
			d.t.Errorf("a client made the daemon load thread %s", id)
		}
		c.subscribed[id] = true
		result(`{}`)
		for _, request := range t.requests {
			c.send(request)
		}
	case "thread/unsubscribe":
		delete(c.subscribed, id)
		result(`{"status":"unsubscribed"}`)
	case "thread/turns/list":
		result(`{"data":[{"id":%q}]}`, t.turnID)
	case "turn/start":
		if t.status == Idle || t.status == Failed {
			d.turns++
			t.turnID = fmt.Sprint("turn-", d.turns)
			d.set(id, Active)
		}
		result(`{"turn":{"id":%q,"status":"inProgress"}}`, t.turnID)
	case "turn/interrupt":
		result(`{}`)
		d.endTurn(id, "interrupted", "")
	default:
		d.t.Errorf("a client called %s", call.Method)
	}
	return nil
}

func (d *Daemon) quotedLoaded() (ids []string) {
	for id, t := range d.threads {
		if t.status != NotLoaded {
			ids = append(ids, fmt.Sprintf("%q", id))
		}
	}
	return ids
}
