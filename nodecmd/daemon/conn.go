package daemon

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

// The notifications that are of use. Statuses go to every client, and the others only
// to those who are subscribed to the thread.
const (
	statusChanged = "thread/status/changed"
	turnStarted   = "turn/started"
	turnCompleted = "turn/completed"
	itemCompleted = "item/completed"
)

// closeTimeout is how long a daemon may take to agree that a connection ends.
const closeTimeout = 200 * time.Millisecond

// conn is one connection to the daemon, for one goroutine. The protocol is JSON-RPC
// without the "jsonrpc" field, a message to each frame.
type conn struct {
	socket  net.Conn
	ws      *websocket.Conn
	daemon  instance
	timeout time.Duration

	lastID int64
	// backlog is what arrived while call waited for its answer.
	backlog []message
	// subscribed is the one thread that this connection means to be subscribed to.
	subscribed string
}

// message is a notification or a request from the daemon. Its params are read field by
// field, so that one of a new shape spoils no other.
type message struct {
	method    string
	threadID  string
	params    rawjson.Value
	isRequest bool
}

// Refusal is the daemon's answer to a call that it did not carry out.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return "Codex's daemon refused: " + r.Message }

// threadParams are those of every call that is about a thread. None of them overrides
// a setting of the thread's.
type threadParams struct {
	ThreadID     string      `json:"threadId"`
	TurnID       string      `json:"turnId,omitzero"`
	Input        []textInput `json:"input,omitzero"`
	ExcludeTurns bool        `json:"excludeTurns,omitzero"`
	Limit        int         `json:"limit,omitzero"`
	ItemsView    string      `json:"itemsView,omitzero"`
}

type textInput struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// close says goodbye, since the daemon logs a warning for a connection that just ends.
func (c *conn) close() {
	_ = c.socket.SetDeadline(time.Now().Add(closeTimeout)) // fails if the socket is closed already
	_ = c.ws.Close(websocket.StatusNormalClosure, "")
}

// write is the only way to the daemon. What it writes always has a method, so it is
// never the answer to a request. An id of zero makes a notification.
func (c *conn) write(ctx context.Context, id int64, method string, params any) error {
	data, err := json.Marshal(struct {
		ID     int64  `json:"id,omitzero"`
		Method string `json:"method"`
		Params any    `json:"params,omitzero"`
	}{id, method, params}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, ErrStalled)
	defer cancel()
	return connectionError(ctx, c.ws.Write(ctx, websocket.MessageText, data))
}

// call returns a method's result. After any error but a *Refusal the connection is closed.
func (c *conn) call(ctx context.Context, method string, params any) (rawjson.Value, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, ErrStalled)
	defer cancel()
	c.lastID++
	id := c.lastID
	if err := c.write(ctx, id, method, params); err != nil {
		return nil, err
	}
	for {
		answer, err := c.receive(ctx)
		if err != nil {
			return nil, err
		}
		if answered, _ := answer.Get("id").Int(); answered != id {
			continue
		}
		if fault := answer.Get("error"); !fault.IsNull() {
			return nil, &Refusal{fault.Get("message").Text()}
		}
		return answer.Get("result"), nil
	}
}

// next waits for a notification or a request.
func (c *conn) next(ctx context.Context) (message, error) {
	for len(c.backlog) == 0 {
		if _, err := c.receive(ctx); err != nil {
			return message{}, err
		}
	}
	m := c.backlog[0]
	c.backlog = c.backlog[1:]
	return m, nil
}

// receive reads one frame. It returns an answer, and adds anything else of use to the backlog.
func (c *conn) receive(ctx context.Context) (answer rawjson.Value, err error) {
	_, data, err := c.ws.Read(ctx)
	if err != nil {
		return nil, connectionError(ctx, err)
	}
	if !jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, nil
	}
	frame := rawjson.Value(bytes.TrimSpace(data))
	if frame.Get("method").IsNull() {
		return frame, nil
	}
	// The daemon numbers its requests apart from ours, so an id alone does not make an answer.
	m := message{method: frame.Get("method").Text(), params: frame.Get("params"), isRequest: !frame.Get("id").IsNull()}
	m.threadID = m.params.Get("threadId").Text()
	switch {
	case m.threadID == "":
	case m.method == statusChanged, m.threadID == c.subscribed:
		c.backlog = append(c.backlog, m)
	case m.isRequest, m.method == turnStarted, m.method == turnCompleted:
		return nil, c.leave(ctx, m.threadID)
	}
	return nil, nil
}

// leave ends a subscription that we did not ask for: the daemon subscribes every client
// to each new sub-agent, which would then stay loaded. The answer is of no use.
func (c *conn) leave(ctx context.Context, threadID string) error {
	c.lastID++
	return c.write(ctx, c.lastID, "thread/unsubscribe", threadParams{ThreadID: threadID})
}

// subscribe has the daemon send a thread's turns, items and requests, beginning with the
// requests that stand. It would load a thread that is not loaded, so the caller must
// just have read that it is. Closing the connection ends the subscription.
func (c *conn) subscribe(ctx context.Context, threadID string) error {
	c.subscribed = threadID
	_, err := c.call(ctx, "thread/resume", threadParams{ThreadID: threadID, ExcludeTurns: true})
	return err
}

// connectionError prefers the reason for which ctx ended to the failure that this caused.
func connectionError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("the connection to Codex's daemon ended: %w", err)
}
