package mux

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// expressBytes is what a lane may have in flight without waiting for room
	// in the window: keystrokes and their echoes, but no bulk.
	expressBytes = 2 << 10
	// overdraftBytes bounds all of that together.
	overdraftBytes = 16 << 10
	// stallTimeout is the Gateway's own patience with a silent terminal.
	stallTimeout = 30 * time.Second
)

// piece is one write that awaits its receipt.
type piece struct {
	lane       string
	size, owed int
	inFlight   int // on the whole link when it was sent, itself included
	sentAt     time.Time
}

type waiter struct {
	lane  string
	size  int // zero waits for the lane's receipts, not for room
	ready chan struct{}
}

// pacer bounds the bytes in flight. yamux has one queue for all streams, and
// the network more, so this is what keeps a keystroke from waiting behind a page.
// Lanes that must wait are served in turn, a piece each.
type pacer struct {
	watchdog *time.Timer // runs while receipts are due

	mu       sync.Mutex
	window   window
	inFlight int
	lanes    map[string]int     // bytes in flight
	streams  map[uint32][]piece // in order of writing
	waiting  []waiter
}

func newPacer(stalled func()) *pacer {
	p := &pacer{watchdog: time.AfterFunc(stallTimeout, stalled), lanes: map[string]int{}, streams: map[uint32][]piece{}}
	p.watchdog.Stop()
	return p
}

func (p *pacer) pieceSize() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return min(max(p.window.size(time.Now())/piecesPerWindow, minPieceBytes), maxPieceBytes)
}

// admit waits until lane may send size more bytes.
func (p *pacer) admit(ctx context.Context, lane string, size int) error {
	p.mu.Lock()
	if p.take(lane, size) {
		p.mu.Unlock()
		return nil
	}
	ready := make(chan struct{})
	p.waiting = append(p.waiting, waiter{lane, size, ready})
	p.mu.Unlock()
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// tryAdmit is admit without the wait.
func (p *pacer) tryAdmit(lane string, size int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.take(lane, size)
}

// drain waits until all that lane has sent has been passed on by the peer.
func (p *pacer) drain(ctx context.Context, lane string) error { return p.admit(ctx, lane, 0) }

func (p *pacer) take(lane string, size int) bool {
	if size == 0 {
		return p.lanes[lane] == 0
	}
	room := p.window.size(time.Now())
	if p.lanes[lane]+size <= expressBytes {
		room += overdraftBytes
	}
	if p.inFlight >= room {
		return false
	}
	if p.inFlight == 0 {
		p.watchdog.Reset(stallTimeout)
	}
	p.inFlight += size
	p.lanes[lane] += size
	return true
}

// sending notes an admitted piece, just before it is written.
func (p *pacer) sending(stream uint32, lane string, size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.streams[stream] = append(p.streams[stream], piece{lane, size, size, p.inFlight, time.Now()})
}

// received takes the peer's receipt for the next size bytes of a stream.
func (p *pacer) received(stream uint32, size int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	pieces, now := p.streams[stream], time.Now()
	for size > 0 {
		if len(pieces) == 0 {
			return violation("a receipt for bytes it never got")
		}
		first := &pieces[0]
		paid := min(size, first.owed)
		size -= paid
		if first.owed -= paid; first.owed == 0 {
			p.window.measure(*first, now)
			p.inFlight -= first.size
			if p.lanes[first.lane] -= first.size; p.lanes[first.lane] == 0 {
				delete(p.lanes, first.lane)
			}
			pieces = pieces[1:]
		}
	}
	if p.streams[stream] = pieces; len(pieces) == 0 {
		delete(p.streams, stream)
	}
	if p.inFlight == 0 {
		p.watchdog.Stop()
	} else {
		p.watchdog.Reset(stallTimeout)
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(w waiter) bool {
		admitted := p.take(w.lane, w.size)
		if admitted {
			close(w.ready)
		}
		return admitted
	})
	return nil
}
