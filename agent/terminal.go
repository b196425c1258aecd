package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/link"
	"codex-node/nodecmd"
	"codex-node/pty"
)

const (
	maxChunkBytes = 16384
	// maxChunksAhead is how far we run ahead of the oldest unacknowledged chunk. A
	// Gateway handles requests out of order, and drops chunks that are too far ahead.
	maxChunksAhead = 32
	// heartbeat stays well inside the 30 s of silence after which a Gateway ends a terminal.
	heartbeat = 5 * time.Second
)

// serveTerminal streams a terminal's output until either side ends the invoke.
func (s *session) serveTerminal(ctx context.Context, call *invoke, params []byte) {
	began := time.Now()
	out := &output{session: s, call: call}
	// The Gateway's clock is already running, and opening may wait for an earlier Codex to end.
	out.send(ctx, nil)
	err := s.agent.node.Open(ctx, call.command, params, call.viewer)
	s.agent.log.Debug("invoked", "command", call.command.Name, "took", time.Since(began), "error", err)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { call.viewer.Leave(departure(ctx)) }) // a write may be stuck
		out.stream(ctx)
		stop()
		call.viewer.Leave(departure(ctx))
	}
	// A result could overtake the last chunks, which would then be lost.
	for i := range out.latest {
		out.latest[i].acknowledged.Wait()
	}
	var payload []byte
	if err == nil {
		exit := call.viewer.Exit()
		payload = encode(struct {
			ExitCode int `json:"exitCode"`
			Signal   int `json:"signal,omitzero"`
		}{exit.Code, exit.Signal})
	}
	// After a cancel the Gateway ignores this, but a relay learns that the terminal is over.
	s.sendResult(call, payload, err)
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
	next    int64
	// latest holds each of the latest chunks at its number modulo the length.
	latest [maxChunksAhead]sentChunk
}

type sentChunk struct {
	// params is used again for a later chunk, which spares the garbage collector.
	params bytes.Buffer
	// acknowledged is done when the Gateway has answered, or the invoke has ended.
	acknowledged sync.WaitGroup
}

func (o *output) stream(ctx context.Context) {
	chunk := make([]byte, maxChunkBytes)
	for {
		o.latest[o.next%maxChunksAhead].acknowledged.Wait()
		if ctx.Err() != nil {
			return
		}
		n, err := o.call.viewer.Read(ctx, chunk, heartbeat)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return
		}
		o.send(ctx, chunk[:n])
	}
}

// send writes a chunk, and leaves a goroutine to wait for the Gateway's answer.
func (o *output) send(ctx context.Context, chunk []byte) {
	slot := &o.latest[o.next%maxChunksAhead]
	slot.params.Reset()
	params := struct {
		InvokeID string `json:"invokeId"`
		NodeID   string `json:"nodeId"`
		Seq      int64  `json:"seq"`
		Chunk    string `json:"chunk"`
	}{o.call.id, o.session.agent.nodeID, o.next, string(chunk)}
	_ = json.MarshalWrite(&slot.params, params, lenient) // as in encode, this cannot fail
	sent := o.session.send("node.invoke.progress", link.Message{Parts: [][]byte{slot.params.Bytes()}, Terminal: o.call.id})
	o.next++
	slot.acknowledged.Go(func() {
		answer := o.session.await(ctx, sent, resendTimeout)
		if answer != nil && !chunkAccepted(answer) {
			o.call.cancel(errCancelled) // the invoke is over at the Gateway
		}
	})
}

func chunkAccepted(answer *frame) bool {
	var ack struct {
		Ignored bool `json:"ignored"`
	}
	_ = answer.decode(&ack) // a payload of another shape does not say that it was ignored
	return answer.OK && !ack.Ignored
}

// input passes on a keystroke or a resize without ever blocking.
func (s *session) input(f *frame) {
	var sent struct {
		ID    string `json:"id"`
		Seq   int64  `json:"seq"`
		Input string `json:"payloadJSON"`
	}
	if f.decode(&sent) != nil {
		return
	}
	call := s.findInvoke(sent.ID)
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
	if json.Unmarshal([]byte(sent.Input), &input, lenient) != nil {
		return
	}
	switch size := (pty.Size{Cols: input.Cols, Rows: input.Rows}); {
	case input.Kind == "data":
		call.viewer.Input([]byte(input.Data))
	case input.Kind == "resize" && nodecmd.ValidSize(size):
		call.viewer.Resize(size)
	}
}
