package server

import (
	"context"
	"io"
	"sync"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

// queuedOverheadBytes is charged for each queued frame, which may need a goroutine.
const queuedOverheadBytes = 4 << 10

// downlink passes the Gateway's messages to a node. It reads ahead as far as its
// quota allows, so that keystrokes and pings get past an upload. Beyond that it
// reads as fast as the node takes what is queued.
type downlink struct {
	session *mux.Session
	memory  *quota
	running sync.WaitGroup
	// progress wakes the goroutine that reads the Gateway, when a frame has been
	// sent or a queue has ended.
	progress chan struct{}

	mu     sync.Mutex
	queues map[string][]mux.Packed // by ordering key; each entry has a goroutine
}

func newDownlink(session *mux.Session, memory *quota) *downlink {
	return &downlink{session: session, memory: memory, progress: make(chan struct{}, 1), queues: map[string][]mux.Packed{}}
}

// run returns when the Gateway's socket or the session has failed.
func (d *downlink) run(gateway *link.Socket) error {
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
	var key string
	for frame, err := range mux.Split(message, func(head []byte) { key = orderingKey(head) }) {
		if err != nil {
			return err
		}
		if err := d.send(key, frame); err != nil {
			return err
		}
	}
	if key == unknownKey {
		// It may belong to any invoke, so nothing may overtake it.
		return d.flush(d.session.Context())
	}
	return nil
}

// send queues a frame. With no memory for that, it sends the frame itself once
// the earlier ones of its key have gone, and meanwhile the Gateway is not read.
func (d *downlink) send(key string, frame mux.Packed) error {
	acquired := false
	err := d.waitUntil(d.session.Context(), func() bool {
		acquired = d.memory.tryAcquire(cost(frame))
		return acquired || !d.hasQueue(key)
	})
	if err != nil {
		return err
	}
	if !acquired {
		return d.session.Send(key, frame)
	}
	d.push(key, frame)
	return nil
}

func (d *downlink) hasQueue(key string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, found := d.queues[key]
	return found
}

func cost(frame mux.Packed) int { return len(frame) + queuedOverheadBytes }

func (d *downlink) push(key string, frame mux.Packed) {
	d.mu.Lock()
	defer d.mu.Unlock()
	queue, sending := d.queues[key]
	d.queues[key] = append(queue, frame)
	if !sending {
		d.running.Go(func() { d.sendQueue(key) })
	}
}

// pop takes a key's next frame. If there is none, it ends the queue and returns nil.
func (d *downlink) pop(key string) mux.Packed {
	d.mu.Lock()
	defer d.mu.Unlock()
	queue := d.queues[key]
	if len(queue) == 0 {
		delete(d.queues, key)
		return nil
	}
	frame := queue[0]
	queue[0] = nil // so that it can be collected before the rest
	d.queues[key] = queue[1:]
	return frame
}

func (d *downlink) sendQueue(key string) {
	defer d.notify()
	for {
		frame := d.pop(key)
		if frame == nil {
			return
		}
		_ = d.session.Send(key, frame) // a failure ends the session, and makes the rest quick
		d.memory.release(cost(frame))
		d.notify()
	}
}

func (d *downlink) notify() {
	select {
	case d.progress <- struct{}{}:
	default:
	}
}

func (d *downlink) waitUntil(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-d.progress:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// flush waits until the node has taken every message that was read.
func (d *downlink) flush(ctx context.Context) error {
	err := d.waitUntil(ctx, func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return len(d.queues) == 0
	})
	if err != nil {
		return err
	}
	return d.session.Flush(ctx)
}
