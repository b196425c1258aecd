package mux

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// modelLink is a pacer in front of a link with an endless queue, in fake time.
type modelLink struct {
	pacer *pacer
	page  flow

	mu             sync.Mutex
	bytesPerSecond int
	roundTrip      time.Duration
	idleAt         time.Time
	receipted      int
	worstQueue     time.Duration
}

func (l *modelLink) saturate(ctx context.Context, t *testing.T) {
	for ctx.Err() == nil {
		size, err := l.pacer.admit(ctx, &l.page, maxPieceBytes)
		if err != nil {
			return
		}
		l.mu.Lock()
		queue := max(time.Until(l.idleAt), 0) + time.Duration(size)*time.Second/time.Duration(l.bytesPerSecond)
		l.idleAt, l.worstQueue = time.Now().Add(queue), max(l.worstQueue, queue)
		time.AfterFunc(queue+l.roundTrip, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.receipted += size
			if err := l.pacer.received(&l.page, size); err != nil {
				t.Error(err)
			}
		})
		l.mu.Unlock()
	}
}

// The stages follow one another on one session, as when a laptop moves.
func TestTheWindowFillsALinkAndKeepsItsQueueShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &modelLink{pacer: newPacer(func() {})}
		ctx, cancel := context.WithCancel(t.Context())
		for i, stage := range []struct {
			kilobits          int
			roundTrip, settle time.Duration
		}{
			{2000, 40 * time.Millisecond, 0},
			{100_000, 40 * time.Millisecond, time.Second / 2},
			{2000, 40 * time.Millisecond, 8 * time.Second},
			{256, 10 * time.Millisecond, 3 * time.Second},
			{10_000, 600 * time.Millisecond, 20 * time.Second},
		} {
			const span = 5 * time.Second
			l.mu.Lock()
			l.bytesPerSecond, l.roundTrip = stage.kilobits*125, stage.roundTrip
			l.mu.Unlock()
			if i == 0 {
				go l.saturate(ctx, t)
			} else {
				time.Sleep(stage.settle)
				l.mu.Lock()
				l.receipted, l.worstQueue = 0, 0
				l.mu.Unlock()
			}
			time.Sleep(span)
			l.mu.Lock()
			used := float64(l.receipted) / span.Seconds() / float64(l.bytesPerSecond)
			if used < 0.95 || l.worstQueue > 2*max(queueDelay, stage.roundTrip) {
				t.Errorf("%+v: %.0f%% of the link is used, with a queue of %s", stage, 100*used, l.worstQueue)
			}
			l.mu.Unlock()
		}
		cancel()
		time.Sleep(time.Minute)
	})
}

// fill sends on a new flow until it must wait.
func fill(p *pacer) *flow {
	f := &flow{}
	for p.tryAdmit(f, maxPieceBytes) > 0 {
	}
	return f
}

func TestKeystrokesPassAFullWindow(t *testing.T) {
	p := newPacer(func() {})
	defer p.stallTimer.Stop()
	if page := fill(p); page.inFlight != initialWindowBytes {
		t.Fatalf("a page has %d bytes in flight, want the window", page.inFlight)
	}
	keys := &flow{}
	for range keystrokeBytes {
		if p.tryAdmit(keys, 1) != 1 {
			t.Fatalf("a key must wait with %d bytes in flight", keys.inFlight)
		}
	}
	if p.bulk != 1 {
		t.Error("typing took a share of the window from the page")
	}
}

// One stream after another takes all that it may, and none is ever read.
func TestStreamsThatAreNotReadStopNoOtherAndStayWithinThePeersLimit(t *testing.T) {
	p := newPacer(func() {})
	defer p.stallTimer.Stop()
	p.window = window{bytes: maxWindowBytes, measuredAt: time.Now().Add(time.Hour)}
	for i := range maxStreams {
		if f := fill(p); f.inFlight < maxWindowBytes/(i+1) {
			t.Errorf("stream %d got only %d bytes", i, f.inFlight)
		}
	}
	if p.inFlight > 6<<20 {
		t.Errorf("%d bytes are in flight", p.inFlight)
	}
}

func TestOnlyALinkThatOwesReceiptsStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stalled atomic.Bool
		p := newPacer(func() { stalled.Store(true) })
		page := &flow{}
		p.tryAdmit(page, 3)
		for range 3 {
			time.Sleep(stallTimeout - time.Second)
			if err := p.received(page, 1); err != nil {
				t.Fatal(err)
			}
		}
		if time.Sleep(time.Hour); stalled.Load() {
			t.Fatal("a slow or idle link counted as stalled")
		}
		p.tryAdmit(page, 1)
		if time.Sleep(stallTimeout + time.Second); !stalled.Load() {
			t.Fatal("a silent link was not noticed")
		}
	})
}
