package mux

import (
	"context"
	"sync"
	"time"
)

const (
	// keystrokeBytes is what a stream may always have in flight: keystrokes and
	// their echoes, but no bulk.
	keystrokeBytes = 2 << 10
	// stallTimeout is how long bytes may be in flight with no receipt at all. The
	// Gateway gives a silent terminal as long.
	stallTimeout = 30 * time.Second

	// A stream's share of the window is written in this many pieces, so that
	// receipts come back in a steady flow.
	piecesPerShare = 8
	minPieceBytes  = 1 << 10
	// maxPieceBytes fits one TLS record, with its yamux header.
	maxPieceBytes = 16_000
)

// piece is one write that awaits its receipt.
type piece struct {
	size     int
	unread   int // what no receipt has covered yet
	inFlight int // on the whole link when it was sent, itself included
	sentAt   time.Time
}

// flow is the pacer's record of one stream. pacer.mu guards it.
type flow struct {
	pieces   []piece // oldest first
	inFlight int
}

// pacer bounds the bytes in flight, which are those without a receipt. yamux has
// one queue for all streams, and the network has more, so this is what keeps a
// keystroke from waiting behind a page.
//
// Streams that carry bulk get equal shares of the window. A stream waits only
// for its own receipts, so one that the peer does not read stops no other.
type pacer struct {
	stallTimer *time.Timer // runs while receipts are due

	mu       sync.Mutex
	window   window
	inFlight int
	bulk     int           // flows with over keystrokeBytes in flight
	receipt  chan struct{} // closed at the next receipt; nil if nobody waits
}

func newPacer(stalled func()) *pacer {
	p := &pacer{stallTimer: time.AfterFunc(stallTimeout, stalled)}
	p.stallTimer.Stop()
	return p
}

// waitUntil calls done, with p.mu held, now and after each receipt until it is true.
func (p *pacer) waitUntil(ctx context.Context, done func() bool) error {
	for {
		p.mu.Lock()
		if done() {
			p.mu.Unlock()
			return nil
		}
		if p.receipt == nil {
			p.receipt = make(chan struct{})
		}
		receipt := p.receipt
		p.mu.Unlock()
		select {
		case <-receipt:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// admit waits until f may send, and returns how many of the wanted bytes. The
// caller must then write exactly so many.
func (p *pacer) admit(ctx context.Context, f *flow, wanted int) (size int, err error) {
	err = p.waitUntil(ctx, func() bool {
		size = p.tryAdmit(f, wanted)
		return size > 0
	})
	return size, err
}

func (p *pacer) tryAdmit(f *flow, wanted int) int {
	now := time.Now()
	sharers := p.bulk
	if !f.isBulk() {
		sharers++
	}
	share := max(p.window.size(now)/sharers, minPieceBytes)
	size := max(share/piecesPerShare, minPieceBytes)
	size = min(size, maxPieceBytes, wanted)
	if f.inFlight >= share && f.inFlight+size > keystrokeBytes {
		return 0
	}
	if p.inFlight == 0 {
		p.stallTimer.Reset(stallTimeout)
	}
	p.addInFlight(f, size)
	f.pieces = append(f.pieces, piece{size: size, unread: size, inFlight: p.inFlight, sentAt: now})
	return size
}

func (f *flow) isBulk() bool { return f.inFlight > keystrokeBytes }

func (p *pacer) addInFlight(f *flow, change int) {
	if f.isBulk() {
		p.bulk--
	}
	f.inFlight += change
	p.inFlight += change
	if f.isBulk() {
		p.bulk++
	}
}

// received takes the peer's receipt for the next count bytes of f.
func (p *pacer) received(f *flow, count int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if count <= 0 || count > f.inFlight {
		return violation("a receipt for bytes it never got")
	}
	p.addInFlight(f, -count)
	for count > 0 {
		oldest := &f.pieces[0]
		covered := min(count, oldest.unread)
		count -= covered
		oldest.unread -= covered
		if oldest.unread == 0 {
			p.window.measure(*oldest, now)
			f.pieces = f.pieces[1:]
		}
	}
	if p.inFlight == 0 {
		p.stallTimer.Stop()
	} else {
		p.stallTimer.Reset(stallTimeout)
	}
	if p.receipt != nil {
		close(p.receipt)
		p.receipt = nil
	}
	return nil
}

func (p *pacer) isIdle(f *flow) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return f.inFlight == 0
}

// flush waits until f has nothing in flight.
func (p *pacer) flush(ctx context.Context, f *flow) error {
	return p.waitUntil(ctx, func() bool { return f.inFlight == 0 })
}

// flushAll waits until the link has nothing in flight.
func (p *pacer) flushAll(ctx context.Context) error {
	return p.waitUntil(ctx, func() bool { return p.inFlight == 0 })
}
