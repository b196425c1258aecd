package terminals

import (
	"context"
	"time"

	"codex-node/pty"
)

const (
	// maxUnwatchedTurn is how long turns keep a terminal alive past its expiry. There
	// is a limit because a turn that waits for an approval would never end.
	maxUnwatchedTurn = 12 * time.Hour
	// turnStartDelay is how long Codex may take to record a turn after Enter, or
	// after the end of the turn that a message was queued behind.
	turnStartDelay = 1500 * time.Millisecond
)

// expire waits for a viewer to leave, and ends the terminal when its time is up and no
// turn is running. The next viewer, or the terminal's end, cancels ctx.
func (h *Host) expire(ctx context.Context, t *terminal, v *pty.Viewer) {
	<-v.Done()
	var keep time.Duration
	var reason string
	switch v.Departure() {
	case pty.Detached:
		keep, reason = h.options.KeepDetached, "left"
	case pty.Closed:
		keep, reason = 0, "closed"
	case pty.TakenOver, pty.Ended:
		return
	}
	h.log("terminal detached", h.threadOf(t), "viewer", v.Name(), "reason", reason)
	keep = max(keep, turnStartDelay-time.Since(t.pty.LastEnter()))
	awaitExpiry(ctx, keep, func(ctx context.Context) bool { return h.awaitTurnEnd(ctx, t) })

	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() == nil { // checked under the lock with which a viewer joins
		h.end(t, "nobody is using it")
	}
}

// awaitExpiry returns once keep has passed and no turn is running, or when ctx ends.
// awaitTurnEnd waits for a running turn, and reports whether there was one.
func awaitExpiry(ctx context.Context, keep time.Duration, awaitTurnEnd func(context.Context) bool) {
	ctx, cancel := context.WithDeadline(ctx, time.Now().Add(keep).Add(maxUnwatchedTurn))
	defer cancel()
	for pause := keep; ; pause = turnStartDelay {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		if !awaitTurnEnd(ctx) {
			return
		}
	}
}

func (h *Host) threadOf(t *terminal) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return t.thread
}
