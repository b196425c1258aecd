package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"codex-node/agent/link"
)

const (
	firstResendPause = 50 * time.Millisecond
	maxResendPause   = time.Second
	// resendTimeout is just under the silence at which a Gateway ends a terminal.
	resendTimeout = 25 * time.Second
)

var closingBrace = []byte("}")

// requestParts puts params, which may be in several parts, into a request's frame.
// The JSON library is not used for this, as it would copy and check a page of 20 MiB again.
func requestParts(id, method string, params ...[]byte) [][]byte {
	head := fmt.Appendf(nil, `{"type":"req","id":"%s","method":"%s","params":`, id, method)
	return slices.Concat([][]byte{head}, params, [][]byte{closingBrace})
}

// sentRequest is a request of ours that the Gateway has yet to answer.
type sentRequest struct {
	id     string
	method string
	params [][]byte
	answer chan *frame
}

// send writes a request whose params are the message's parts. The caller then
// calls await or forget, and leaves the parts unchanged until that returns.
func (s *session) send(method string, message link.Message) *sentRequest {
	r := &sentRequest{
		id: strconv.FormatUint(s.lastID.Add(1), 10), method: method, params: message.Parts,
		answer: make(chan *frame, 1),
	}
	s.mu.Lock()
	s.unanswered[r.id] = r
	s.mu.Unlock()
	message.Parts = requestParts(r.id, method, r.params...)
	_ = s.conn.Write(message) // a failed write closes the connection, which ends serve
	return r
}

// await returns the Gateway's answer, or nil if ctx ends first. For up to
// resendFor, it sends the request again after a refusal that is called retryable:
// Gateway 2026.9.6 refuses whatever any node sends while it saves any device's pairing.
func (s *session) await(ctx context.Context, r *sentRequest, resendFor time.Duration) *frame {
	var paused time.Duration
	for {
		var answer *frame
		select {
		case answer = <-r.answer:
		case <-ctx.Done():
			s.forget(r.id)
			return nil
		}
		refusal := answer.failure()
		if refusal == nil || !refusal.Retryable || paused >= resendFor {
			return answer
		}
		pause := min(paused+firstResendPause, maxResendPause)
		paused += pause
		if !sleep(ctx, pause) {
			return nil
		}
		// The message is no longer marked as a terminal's, whose stream through a relay
		// may be over by now. The Gateway orders chunks by their numbers anyway.
		r = s.send(r.method, link.Message{Parts: r.params})
	}
}

// forget stops waiting for an answer. It returns the request, or nil if none waits under that id.
func (s *session) forget(id string) *sentRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.unanswered[id]
	delete(s.unanswered, id)
	return r
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
