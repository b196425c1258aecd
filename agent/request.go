package agent

import (
	"strconv"
	"time"

	"codex-node/agent/link"
)

const (
	firstResendPause = 50 * time.Millisecond
	maxResendPause   = time.Second
	// resendPatience is just under the silence at which a Gateway ends a terminal.
	resendPatience = 25 * time.Second
)

var closingBrace = []byte("}")

// outgoing is a request to the Gateway. It is sent again while the Gateway calls
// its refusal retryable: 2026.9.6 refuses whatever any node sends while any
// device's pairing is being written.
type outgoing struct {
	method string
	// The message's parts make up the params, and must stay as they are until answered.
	link.Message
	// patience is how long to go on after the first refusal.
	patience time.Duration
	// answered gets the last answer, on the read loop. With none, the request is sent once.
	answered func(*frame)

	paused time.Duration
}

// send needs no error: a failed write closes the connection, which ends serve.
func (s *session) send(o *outgoing) {
	id, message := s.lastID.Add(1), o.Message
	if o.answered != nil {
		s.mu.Lock()
		s.awaiting[id] = o
		s.mu.Unlock()
	}
	parts := append(make([][]byte, 0, len(message.Parts)+2), appendRequest(make([]byte, 0, 80), id, o.method))
	message.Parts = append(append(parts, message.Parts...), closingBrace)
	_ = s.conn.Write(message)
}

// acknowledge takes the Gateway's answer to a request.
func (s *session) acknowledge(answer *frame) {
	id, _ := strconv.ParseUint(answer.ID, 10, 64)
	s.mu.Lock()
	o := s.awaiting[id]
	delete(s.awaiting, id)
	s.mu.Unlock()
	if o == nil {
		return
	}
	if refusal := answer.failure(); refusal == nil || !refusal.Retryable || o.paused >= o.patience {
		o.answered(answer)
		return
	}
	pause := min(o.paused+firstResendPause, maxResendPause)
	o.paused += pause
	// By then the terminal's stream may be over. The Gateway orders chunks by number anyway.
	o.Terminal, o.Last = "", false
	time.AfterFunc(pause, func() { s.send(o) })
}
