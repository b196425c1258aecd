package server

import (
	"context"
	"errors"
	"io"
	"sync"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

const (
	// partBytes is how much of a Gateway message is read and packed at a time.
	partBytes = 64 << 10
	// queuedOverheadBytes is charged for each waiting frame, which may need a goroutine.
	queuedOverheadBytes = 4 << 10
)

var partBuffers = sync.Pool{New: func() any { return new([partBytes]byte) }}

// downlink passes the Gateway's messages to a node. It reads ahead as far as
// memory allows, so that keystrokes and pings get past an upload.
type downlink struct {
	session *mux.Session
	memory  *account
	packing chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	queues  map[string]*queue // by lane
	sending int               // queues with a goroutine
	idle    chan struct{}     // closed when that is next zero
}

// queue holds the frames that wait on one lane.
type queue struct {
	lane    *mux.Lane
	frames  []queued
	sending bool
}

type queued struct {
	frame   mux.Packed
	release func()
}

// pump returns when the Gateway's socket or the session has failed.
func (d *downlink) pump(gateway *link.Socket) error {
	for {
		message, err := gateway.Next()
		if err != nil {
			return err
		}
		if err := d.forward(message); err != nil {
			return err
		}
	}
}

func (d *downlink) forward(message io.Reader) error {
	buffer := partBuffers.Get().(*[partBytes]byte)
	defer partBuffers.Put(buffer)
	var lane string
	for first, kind := true, mux.Part; kind == mux.Part; first = false {
		n, err := readPart(message, buffer[:])
		if errors.Is(err, io.EOF) {
			kind = mux.Message
		} else if err != nil {
			return err
		}
		if first {
			lane = laneFor(buffer[:n])
		}
		if err := d.send(lane, d.pack(kind, buffer[:n])); err != nil {
			return err
		}
	}
	if lane == "" {
		// It may belong to any invoke, so nothing may overtake it.
		d.drain(d.session.Context())
	}
	return nil
}

func (d *downlink) pack(kind mux.Kind, content []byte) mux.Packed {
	if len(content) >= mux.MinCompressBytes {
		d.packing <- struct{}{}
		defer func() { <-d.packing }()
	}
	return mux.Pack(kind, content)
}

// readPart fills part, or reads to the message's end and returns io.EOF.
// io.ReadFull would give the same error for that end and for a cut.
func readPart(message io.Reader, part []byte) (n int, err error) {
	for n < len(part) && err == nil {
		var more int
		more, err = message.Read(part[n:])
		n += more
	}
	return n, err
}

func (d *downlink) send(lane string, frame mux.Packed) error {
	d.mu.Lock()
	_, waiting := d.queues[lane]
	d.mu.Unlock()
	if !waiting {
		if sent, err := d.session.Lane(lane).TrySend(frame); sent {
			return err
		}
	}
	release, err := d.memory.Reserve(d.session.Context(), cap(frame)+queuedOverheadBytes)
	if err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	q := d.queues[lane]
	if q == nil {
		q = &queue{lane: d.session.Lane(lane)}
		d.queues[lane] = q
	}
	q.frames = append(q.frames, queued{frame, release})
	if !q.sending {
		q.sending = true
		if d.sending++; d.sending == 1 {
			d.idle = make(chan struct{})
		}
		d.running.Go(func() {
			for next, ok := d.pop(lane); ok; next, ok = d.pop(lane) {
				_ = q.lane.Send(next.frame) // a failure ends the session, and makes the rest quick
				next.release()
			}
		})
	}
	return nil
}

// pop takes a lane's next frame or, if there is none, retires its goroutine.
func (d *downlink) pop(lane string) (next queued, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := d.queues[lane]
	if len(q.frames) > 0 {
		next, q.frames[0] = q.frames[0], queued{}
		q.frames = q.frames[1:]
		return next, true
	}
	q.sending = false
	if !q.lane.Midway() {
		delete(d.queues, lane)
	}
	if d.sending--; d.sending == 0 {
		close(d.idle)
		d.idle = nil
	}
	return next, false
}

// drain waits until no frame is queued, or ctx ends.
func (d *downlink) drain(ctx context.Context) {
	d.mu.Lock()
	idle := d.idle
	d.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}
