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

	mu             sync.Mutex
	bytesPerSecond int
	roundTrip      time.Duration
	idleAt         time.Time
	receipted      int
	worstQueue     time.Duration
}

func (l *modelLink) saturate(ctx context.Context, t *testing.T) {
	for ctx.Err() == nil {
		size := l.pacer.pieceSize()
		if l.pacer.admit(ctx, "page", size) != nil {
			return
		}
		l.pacer.sending(5, "page", size)
		l.mu.Lock()
		queue := max(time.Until(l.idleAt), 0) + time.Duration(size)*time.Second/time.Duration(l.bytesPerSecond)
		l.idleAt, l.worstQueue = time.Now().Add(queue), max(l.worstQueue, queue)
		time.AfterFunc(queue+l.roundTrip, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.receipted += size
			if err := l.pacer.received(5, size); err != nil {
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

func TestKeystrokesPassAFullWindowWithinBounds(t *testing.T) {
	p := newPacer(func() {})
	defer p.watchdog.Stop()
	if !p.tryAdmit("page", initialWindowBytes) || p.tryAdmit("page", 1) || p.tryAdmit("output", expressBytes+1) {
		t.Fatal("bulk must stop at the window")
	}
	if !p.tryAdmit("keys", 1) || !p.tryAdmit("keys", expressBytes-1) || p.tryAdmit("keys", 1) {
		t.Fatal("a lane must get its express bytes, and no more")
	}
	for lane := "a"; p.tryAdmit(lane, expressBytes); lane += "a" {
		if p.inFlight > initialWindowBytes+overdraftBytes+expressBytes {
			t.Fatal("many lanes got round the window")
		}
	}
}

func TestOnlyALinkThatOwesReceiptsStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stalled atomic.Bool
		p := newPacer(func() { stalled.Store(true) })
		p.tryAdmit("page", 3)
		p.sending(5, "page", 3)
		for range 3 {
			time.Sleep(stallTimeout - time.Second)
			if err := p.received(5, 1); err != nil {
				t.Fatal(err)
			}
		}
		if time.Sleep(time.Hour); stalled.Load() {
			t.Fatal("a slow or idle link counted as stalled")
		}
		p.tryAdmit("page", 1)
		if time.Sleep(stallTimeout + time.Second); !stalled.Load() {
			t.Fatal("a silent link was not noticed")
		}
	})
}
