package agent

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/agent/link"
	"codex-node/nodecmd"
	"codex-node/nodecmd/request"
	"codex-node/pty"
)

const (
	maxInvokeID = 256
	// maxInvokes counts one command's running and waiting invokes.
	maxInvokes = 256
	// maxRefusals may be waiting to be written. Further ones are dropped, and the
	// Gateway times those invokes out.
	maxRefusals = 1024
	// envelopeBytes is enough for all of a request's frame but its params.
	envelopeBytes = 128
	// maxTimeout keeps an absurd timeout from overflowing a Duration.
	maxTimeout = 24 * time.Hour
)

var (
	errCancelled = errors.New("the Gateway cancelled the request")
	errTimedOut  = request.Unavailable("the request timed out on the node", nil)
	errTooLarge  = request.Unavailable("the answer is larger than this Gateway accepts; ask for fewer entries", nil)
)

// invoke is a request from the Gateway that we are working on.
type invoke struct {
	id      string
	command *nodecmd.Command
	permit  *request.Permit
	cancel  context.CancelCauseFunc

	// For a terminal only. nextInput belongs to the read loop.
	viewer    *pty.Viewer
	nextInput int64
}

func limitOf(command *nodecmd.Command) request.Limit {
	if command.RunsTurn { // a turn takes minutes, so a refusal is of more use than a wait
		return request.Limit{Running: command.Parallel}
	}
	return request.Limit{Running: command.Parallel, Waiting: maxInvokes - command.Parallel}
}

// startInvoke registers an invoke before the next frame is read, as that may be
// its input or its cancel.
func (s *session) startInvoke(ctx context.Context, f *frame) {
	var asked struct {
		ID        string  `json:"id"`
		Command   string  `json:"command"`
		TimeoutMs float64 `json:"timeoutMs"`
	}
	if f.decode(&asked) != nil || asked.ID == "" || len(asked.ID) > maxInvokeID {
		return // without an id there is no way to answer
	}
	if s.findInvoke(asked.ID) != nil {
		return // an answer would be taken for that of the invoke which is running
	}
	a := s.agent
	command, err := a.node.Find(asked.Command)
	if err != nil {
		s.refuse(asked.ID, err)
		return
	}
	permit, err := a.limiter.Admit(command.Name, limitOf(command), len(f.data))
	if err != nil {
		s.refuse(asked.ID, err)
		return
	}
	if a.isUnconfirmed(command.Name) { // the Gateway sends only what it has approved
		s.signalApproved()
	}
	call := &invoke{id: asked.ID, command: command, permit: permit}
	if command.IsTerminal() {
		call.viewer = pty.NewViewer("gateway")
	}
	ctx, call.cancel = context.WithCancelCause(ctx)
	s.mu.Lock()
	s.invokes[call.id] = call
	s.mu.Unlock()

	a.work.Go(func() {
		defer s.endInvoke(call)
		params := f.payload().Get("paramsJSON").Bytes()
		f = nil // an upload's frame can now be freed
		if command.IsTerminal() {
			s.serveTerminal(ctx, call, params)
		} else {
			s.serveCall(ctx, call, params, milliseconds(asked.TimeoutMs, maxTimeout))
		}
	})
}

// refuse answers an invoke that was not admitted.
func (s *session) refuse(id string, reason error) {
	s.agent.log.Debug("refused an invoke", "error", reason)
	permit, err := s.agent.limiter.Admit("refusals", request.Limit{Waiting: maxRefusals}, 0)
	if err != nil {
		return
	}
	s.agent.work.Go(func() {
		defer permit.Release()
		s.sendResult(&invoke{id: id, permit: permit}, nil, reason)
	})
}

// serveCall answers a command that is not a terminal.
func (s *session) serveCall(ctx context.Context, call *invoke, params []byte, timeout time.Duration) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	began := time.Now()
	var payload jsontext.Value
	var err error
	_ = call.permit.Run(ctx, func() { // it fails only when ctx has ended
		payload, err = s.agent.node.Call(ctx, call.command, params, call.permit)
	})
	cause := context.Cause(ctx)
	s.agent.log.Debug("invoked", "command", call.command.Name, "took", time.Since(began), "bytes", len(payload), "error", cmp.Or(cause, err))
	switch {
	case cause == nil:
		s.sendResult(call, payload, err)
	case errors.Is(cause, errTimedOut):
		s.sendResult(call, nil, errTimedOut)
	}
}

// sendResult sends the payload, or else err, and sends it again if the Gateway is busy.
func (s *session) sendResult(call *invoke, payload jsontext.Value, err error) {
	result := s.encodeResult(call, payload, err)
	if result.Size()+envelopeBytes > s.maxPayload {
		result = s.encodeResult(call, nil, errTooLarge)
	}
	sent := s.send("node.invoke.result", result)
	if !call.permit.Keep(result.Size()) {
		s.forget(sent.id)
		return
	}
	// The limit is for a Gateway that does not answer at all, so it outlasts the resending.
	ctx, cancel := context.WithTimeout(s.connected, 2*resendTimeout)
	defer cancel()
	answer := s.await(ctx, sent, resendTimeout)
	if answer != nil && !answer.OK {
		s.agent.log.Warn("the Gateway refused a result", "error", answer.failure())
	}
}

func (s *session) encodeResult(call *invoke, payload jsontext.Value, err error) link.Message {
	type failure struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	result := struct {
		ID     string   `json:"id"`
		NodeID string   `json:"nodeId"`
		OK     bool     `json:"ok"`
		Error  *failure `json:"error,omitzero"`
	}{ID: call.id, NodeID: s.agent.nodeID, OK: err == nil}
	if err != nil {
		public := request.Public(err)
		result.Error = &failure{public.Code, public.Message}
	}
	encoded := encode(result)
	message := link.Message{Parts: [][]byte{encoded}}
	if err == nil {
		// The payload is a part of its own, so that a page is not copied.
		unclosed := encoded[:len(encoded)-len(closingBrace)]
		message.Parts = [][]byte{unclosed, []byte(`,"payload":`), payload, closingBrace}
	}
	if call.viewer != nil {
		message.Terminal, message.Last = call.id, true
	}
	return message
}

func (s *session) cancelInvoke(f *frame) {
	var cancelled struct {
		InvokeID string `json:"invokeId"`
	}
	if f.decode(&cancelled) != nil {
		return
	}
	if call := s.findInvoke(cancelled.InvokeID); call != nil {
		call.cancel(errCancelled)
	}
}

// abandonInvokes stops the invokes of a lost link, except those that run a turn.
func (s *session) abandonInvokes() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.invokes {
		if !call.command.RunsTurn {
			call.cancel(errLinkLost)
		}
	}
}

func (s *session) findInvoke(id string) *invoke {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.invokes[id]
}

func (s *session) endInvoke(call *invoke) {
	call.cancel(nil)
	s.mu.Lock()
	delete(s.invokes, call.id)
	s.mu.Unlock()
	call.permit.Release()
	if s.agent.options.AfterInvoke != nil {
		s.agent.options.AfterInvoke()
	}
}
