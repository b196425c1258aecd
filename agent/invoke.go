package agent

import (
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
	// envelopeBytes is room for all of a result's frame but its id and payload.
	envelopeBytes = 256
	// maxKeptBytes holds the largest page in case it must be sent again. Results
	// beyond that are sent once.
	maxKeptBytes = 24 << 20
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
	admission
	id      string
	command *nodecmd.Command
	cancel  context.CancelCauseFunc

	// For a terminal only. nextInput belongs to the read loop.
	viewer    *pty.Viewer
	nextInput int64
}

// begin registers an invoke before the next frame is read, as that may be its
// input or its cancel.
func (s *session) begin(ctx context.Context, f *frame) {
	var asked struct {
		ID        string  `json:"id"`
		Command   string  `json:"command"`
		Params    span    `json:"paramsJSON"`
		TimeoutMs float64 `json:"timeoutMs"`
	}
	if f.decode(&asked) != nil || asked.ID == "" || len(asked.ID) > maxInvokeID || s.find(asked.ID) != nil {
		return
	}
	a, call := s.agent, &invoke{id: asked.ID}
	command, err := a.node.Find(asked.Command)
	if err == nil {
		call.admission, err = a.load.admit(command, len(f.data))
	}
	if err != nil {
		s.later(func() { s.finish(call, nil, err) })
		return
	}
	if a.isUnconfirmed(command.Name) { // the Gateway sends only what it has approved
		s.later(func() { a.reportApproval(true, true) })
	}
	call.command = command
	if command.IsTerminal() {
		call.viewer = pty.NewViewer("gateway")
	}
	ctx, call.cancel = context.WithCancelCause(ctx)
	s.mu.Lock()
	s.invokes[call.id] = call
	s.mu.Unlock()

	payload := f.payload()
	a.work.Go(func() {
		if a.options.AfterInvoke != nil {
			defer a.options.AfterInvoke()
		}
		defer call.leave()
		defer s.forget(call)
		params := asked.Params.unquoted(payload)
		payload = nil // an upload's frame can now be freed
		if call.viewer != nil {
			s.serveTerminal(ctx, call, params)
		} else {
			s.answer(ctx, call, params, time.Duration(min(asked.TimeoutMs, float64(maxTimeout.Milliseconds())))*time.Millisecond)
		}
	})
}

func (s *session) answer(ctx context.Context, call *invoke, params []byte, timeout time.Duration) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	// The slot is held until the page is written, which bounds the pages in memory.
	answered := false
	call.inTurn(ctx, func(ctx context.Context) {
		payload, err := s.agent.node.Call(ctx, call.command, params)
		if answered = ctx.Err() == nil; answered {
			s.finish(call, payload, err)
		}
	})
	if !answered && errors.Is(context.Cause(ctx), errTimedOut) {
		s.finish(call, nil, errTimedOut)
	}
}

// finish sends an invoke's result: the payload, or else err.
func (s *session) finish(call *invoke, payload jsontext.Value, err error) {
	size := int64(len(payload) + len(call.id)*6 + envelopeBytes)
	if size > int64(s.maxPayload) {
		err = errTooLarge
	}
	head := s.appendNodeID(appendQuoted(append(make([]byte, 0, 192), `{"id":`...), call.id))
	if err == nil {
		head = append(head, `,"ok":true,"payload":`...)
	} else {
		failure := request.Public(err)
		head = appendQuoted(append(head, `,"ok":false,"error":{"code":`...), failure.Code)
		head = append(appendQuoted(append(head, `,"message":`...), failure.Message), '}')
		payload = nil
	}
	result := &outgoing{method: "node.invoke.result", Message: link.Message{Parts: [][]byte{head, payload, closingBrace}}, patience: resendPatience}
	if call.viewer != nil {
		result.Terminal, result.Last = call.id, true
	}
	if s.keptBytes.Add(size) > maxKeptBytes {
		s.keptBytes.Add(-size)
	} else {
		result.answered = func(answer *frame) {
			s.keptBytes.Add(-size)
			if refusal := answer.failure(); refusal != nil {
				s.later(func() { s.agent.options.Log.Warn("the Gateway refused a result", "error", refusal) })
			}
		}
	}
	s.send(result)
}

func (s *session) appendNodeID(out []byte) []byte {
	return append(append(append(out, `,"nodeId":"`...), s.agent.folder.Identity.NodeID...), '"')
}

func (s *session) cancel(f *frame) {
	var cancelled struct {
		InvokeID string `json:"invokeId"`
	}
	if f.decode(&cancelled) != nil {
		return
	}
	if call := s.find(cancelled.InvokeID); call != nil {
		call.cancel(errCancelled)
	}
}

// abandonInvokes stops what nobody can be told the result of, but no turn.
func (s *session) abandonInvokes() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.invokes {
		if !call.command.RunsTurn {
			call.cancel(errLinkLost)
		}
	}
}

func (s *session) find(id string) *invoke {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.invokes[id]
}

func (s *session) forget(call *invoke) {
	call.cancel(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.invokes, call.id)
}
