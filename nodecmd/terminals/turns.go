package terminals

import (
	"context"
	"slices"

	"codex-node/pty/screen"
)

// reportsTurn is true while Codex says that it works or waits in the thread on its
// screen, listed or not. The caller holds h.mu.
func (t *terminal) reportsTurn() bool { return t.state != screen.Unreported && t.state != screen.Idle }

// threadsOf returns the threads in which a terminal's Codex may be running a turn.
// holders is the process that has each thread open, where the system tells.
func (h *Host) threadsOf(t *terminal, holders map[string]int) []string {
	h.mu.Lock()
	ids := slices.Clone(t.visited)
	h.mu.Unlock()
	for id, pid := range holders {
		if t.pty.Owns(pid) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// awaitTurnEnd waits for the end of one of a terminal's turns, and reports whether there was one.
func (h *Host) awaitTurnEnd(ctx context.Context, t *terminal) bool {
	h.Locate(ctx)
	if h.awaitIdleReport(ctx, t) {
		return true
	}
	tracker := h.options.Catalog.Activity
	return slices.ContainsFunc(h.threadsOf(t, tracker.Holders()), func(id string) bool { return tracker.AwaitTurnEnd(ctx, id) })
}

// awaitIdleReport waits while Codex reports a turn, and says whether it had to.
func (h *Host) awaitIdleReport(ctx context.Context, t *terminal) (waited bool) {
	for {
		h.mu.Lock()
		running, changed := t.reportsTurn(), h.changed
		h.mu.Unlock()
		if !running {
			return waited
		}
		waited = true
		select {
		case <-changed:
		case <-ctx.Done():
			return true
		}
	}
}

// OwnTurns returns the thread of each turn that would end with its terminal, because no
// daemon runs it. A thread that is not known is "".
func (h *Host) OwnTurns(ctx context.Context) (ids []string) {
	h.Locate(ctx)
	h.mu.Lock()
	running := slices.DeleteFunc(slices.Clone(h.terminals), func(t *terminal) bool { return t.pty == nil })
	for _, t := range running {
		if t.reportsTurn() && !t.usesDaemon() {
			ids = append(ids, t.thread)
		}
	}
	h.mu.Unlock()
	if len(running) == 0 {
		return nil
	}

	holders := h.options.Catalog.Activity.Holders()
	for _, t := range running {
		for _, id := range h.threadsOf(t, holders) {
			if !t.holds(id, holders) || slices.Contains(ids, id) {
				continue
			}
			thread, err := h.options.Catalog.List.Thread(ctx, id)
			if err == nil && h.options.Catalog.Activity.IsActive(ctx, thread) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// holds reports whether the terminal's own Codex has one of its threads open, rather
// than the daemon or another window.
func (t *terminal) holds(thread string, holders map[string]int) bool {
	if pid, known := holders[thread]; known {
		return t.pty.Owns(pid)
	}
	return !t.usesDaemon()
}
