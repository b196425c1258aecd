package agent

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/link"
	"codex-node/nodecmd"
	"codex-node/pty"
)

const (
	maxChunkBytes = 16384
	// window is how far we run ahead of the oldest unacknowledged chunk. A Gateway
	// handles requests out of order, and drops chunks that are too far ahead.
	window = 32
	// heartbeat stays well inside the 30 s of silence after which a Gateway ends a terminal.
	heartbeat = 5 * time.Second
)

// serveTerminal streams a terminal's output until either side ends the visit.
func (s *session) serveTerminal(ctx context.Context, call *invoke, params []byte) {
	out := &output{session: s, call: call, acks: make(chan int64, window)}
	// The Gateway's clock is already running, and opening may wait for an earlier Codex to end.
	out.send(nil)
	err := s.agent.node.Open(ctx, call.command, params, call.viewer)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { call.viewer.Leave(departure(ctx)) }) // a write may be stuck
		out.stream(ctx)
		stop()
		call.viewer.Leave(departure(ctx))
	}
	// A result could overtake the last chunks, which would then be lost.
	out.awaitAcks(ctx, 0)
	var payload []byte
	if err == nil {
		exit := call.viewer.Exit()
		payload, err = json.Marshal(struct {
			ExitCode int `json:"exitCode"`
			Signal   int `json:"signal,omitzero"`
		}{exit.Code, exit.Signal})
	}
	// After a cancel the Gateway ignores this, but a relay learns that the terminal is over.
	s.finish(call, payload, err)
}

func departure(ctx context.Context) pty.Departure {
	if errors.Is(context.Cause(ctx), errCancelled) {
		return pty.Closed
	}
	return pty.Detached
}

// output is one terminal's numbered chunks.
type output struct {
	session *session
	call    *invoke
	// params holds each chunk in flight, which may have to be sent again.
	params [window][]byte
	// acks has room for every chunk in flight, so the read loop never waits on it.
	acks         chan int64
	acked        [window]bool
	oldest, next int64
}

func (o *output) stream(ctx context.Context) {
	chunk := make([]byte, maxChunkBytes)
	for o.awaitAcks(ctx, window-1) {
		n, err := o.call.viewer.Read(ctx, chunk, heartbeat)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return
		}
		o.send(chunk[:n])
	}
}

func (o *output) send(chunk []byte) {
	seq := o.next
	o.next++
	p := o.session.appendNodeID(appendQuoted(append(o.params[seq%window][:0], `{"invokeId":`...), o.call.id))
	p = strconv.AppendInt(append(p, `,"seq":`...), seq, 10)
	p = append(appendQuoted(append(p, `,"chunk":`...), chunk), '}')
	o.params[seq%window] = p
	o.session.send(&outgoing{
		method: "node.invoke.progress", Message: link.Message{Parts: [][]byte{p}, Terminal: o.call.id}, patience: resendPatience,
		answered: func(answer *frame) {
			var ack struct {
				Ignored bool `json:"ignored"`
			}
			if !answer.OK || answer.decode(&ack) == nil && ack.Ignored {
				o.call.cancel(errCancelled) // the invoke is over at the Gateway
			}
			o.acks <- seq
		},
	})
}

// awaitAcks waits until the chunks in flight span at most that many numbers. It
// reports false if the visit ended first.
func (o *output) awaitAcks(ctx context.Context, most int64) bool {
	for o.next-o.oldest > most {
		select {
		case seq := <-o.acks:
			for o.acked[seq%window] = true; o.acked[o.oldest%window]; o.oldest++ {
				o.acked[o.oldest%window] = false
			}
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}

// input passes on a keystroke or a resize without ever blocking.
func (s *session) input(f *frame) {
	var sent struct {
		ID      string `json:"id"`
		Seq     int64  `json:"seq"`
		Payload span   `json:"payloadJSON"`
	}
	if f.decode(&sent) != nil {
		return
	}
	call := s.find(sent.ID)
	if call == nil || call.viewer == nil || sent.Seq < call.nextInput {
		return
	}
	call.nextInput = sent.Seq + 1
	var input struct {
		Kind string `json:"kind"`
		Data string `json:"data"`
		Cols int    `json:"cols"`
		Rows int    `json:"rows"`
	}
	if json.Unmarshal(sent.Payload.unquoted(f.payload()), &input, lenient) != nil {
		return
	}
	switch size := (pty.Size{Cols: input.Cols, Rows: input.Rows}); {
	case input.Kind == "data":
		call.viewer.Input([]byte(input.Data))
	case input.Kind == "resize" && nodecmd.ValidSize(size):
		call.viewer.Resize(size)
	}
}
