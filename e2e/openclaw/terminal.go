package openclaw

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"

	"codex-node/e2e/proc"
)

// Exit is how a terminal ended.
type Exit struct {
	// Reason is process_exit, closed or error.
	Reason string `json:"reason"`
	Code   int    `json:"exitCode"`
	Signal int    `json:"signal"`
	Error  string `json:"error"`
}

type terminalEvent struct {
	SessionID string `json:"sessionId"`
	Data      string `json:"data"`
	Exit
}

// Terminal is a terminal as the browser has it: output to read, keys to write.
// Its output begins with the Gateway's own banner.
type Terminal struct {
	ID       string
	operator *Operator
	arrived  chan struct{} // holds a token while there may be something new to read
	exited   chan struct{}
	exit     Exit         // set before exited is closed
	unread   bytes.Buffer // guarded by operator.mu
}

// OpenTerminal resumes a thread. A refusal by the node shows as the terminal's exit.
func (h *Host) OpenTerminal(ctx context.Context, thread string, cols, rows int) (*Terminal, error) {
	return h.operator.open(ctx, "terminal.open", Params{"cols": cols, "rows": rows, "catalog": h.params(Params{"threadId": thread})})
}

// The Gateway gives a new thread's terminal this size.
const StartCols, StartRows = 80, 24

// StartTerminal starts a new thread, as the sidebar's "+" does.
func (h *Host) StartTerminal(ctx context.Context, cwd, message string) (*Terminal, error) {
	return h.operator.open(ctx, "sessions.catalog.startTerminal", h.params(Params{"agentId": "main", "cwd": cwd, "initialMessage": message}))
}

func (o *Operator) open(ctx context.Context, method string, params Params) (*Terminal, error) {
	var answer struct {
		SessionID string `json:"sessionId"`
	}
	if err := o.Call(ctx, method, params, &answer); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.terminal(answer.SessionID), nil
}

// terminal makes the entry on first mention, since output can overtake the
// answer that names the terminal. The caller holds o.mu.
func (o *Operator) terminal(id string) *Terminal {
	if o.terminals[id] == nil {
		o.terminals[id] = &Terminal{ID: id, operator: o, arrived: make(chan struct{}, 1), exited: make(chan struct{})}
	}
	return o.terminals[id]
}

func (t *Terminal) receive(event terminalEvent) {
	t.unread.WriteString(event.Data)
	if event.Reason != "" && t.exit.Reason == "" {
		t.exit = event.Exit
		close(t.exited)
	}
	select {
	case t.arrived <- struct{}{}:
	default:
	}
}

// Read returns output, and io.EOF after the last of it.
func (t *Terminal) Read(p []byte) (int, error) {
	for {
		t.operator.mu.Lock()
		n, _ := t.unread.Read(p) // its only error means that it is empty
		ended := t.exit.Reason != ""
		t.operator.mu.Unlock()
		if n > 0 || len(p) == 0 {
			return n, nil
		}
		if ended {
			return 0, io.EOF
		}
		select {
		case <-t.arrived:
		case <-t.operator.done:
			return 0, t.operator.err
		}
	}
}

// Write sends p as one input.
func (t *Terminal) Write(p []byte) (int, error) {
	if err := t.operator.Call(context.Background(), "terminal.input", Params{"sessionId": t.ID, "data": string(p)}, nil); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Resize sets the terminal's size.
func (t *Terminal) Resize(ctx context.Context, cols, rows int) error {
	return t.operator.Call(ctx, "terminal.resize", Params{"sessionId": t.ID, "cols": cols, "rows": rows}, nil)
}

// Upload drops a file on the terminal and returns where the node put it.
func (t *Terminal) Upload(ctx context.Context, name string, content []byte) (string, error) {
	var answer struct {
		Path string `json:"path"`
	}
	err := t.operator.Call(ctx, "terminal.upload",
		Params{"sessionId": t.ID, "name": name, "contentBase64": base64.StdEncoding.EncodeToString(content)}, &answer)
	return answer.Path, err
}

// Cancel closes the terminal's tab, which reaches the node as a cancel.
func (t *Terminal) Cancel(ctx context.Context) error {
	return t.operator.Call(ctx, "terminal.close", Params{"sessionId": t.ID}, nil)
}

// Wait returns how the terminal ended.
func (t *Terminal) Wait(ctx context.Context) (Exit, error) {
	ctx, cancel := context.WithTimeout(ctx, proc.Timeout)
	defer cancel()
	select {
	case <-t.exited:
		return t.exit, nil
	case <-t.operator.done:
		return Exit{}, t.operator.err
	case <-ctx.Done():
		return Exit{}, fmt.Errorf("the terminal is still open: %w", context.Cause(ctx))
	}
}
