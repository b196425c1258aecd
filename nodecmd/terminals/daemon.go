package terminals

import (
	"context"

	"codex-node/store"
	"codex-node/store/live"
)

// usesDaemon is for a terminal whose program has started.
func (t *terminal) usesDaemon() bool { return t.triedDaemon && !t.pty.FellBack() }

// endIfDaemonStopped ends the terminal of a requested thread if the daemon that it joined
// is gone, so that a working one takes its place. Its Codex would take no message, and only
// try to reconnect.
func (h *Host) endIfDaemonStopped(ctx context.Context, request Request) {
	h.mu.Lock()
	t := h.find(request.Thread)
	joinedDaemon := t != nil && t.pty != nil && t.usesDaemon()
	h.mu.Unlock()
	if !joinedDaemon {
		return
	}
	// A held lock may be that of the terminal's own Codex, if its user has chosen to go on
	// without the daemon.
	locks := live.OpenLocks(live.Proc(), h.options.Catalog.Home.Path(store.LocksDir))
	if _, held := locks.Holder(request.Thread); held {
		return
	}
	program, err := request.Program(ctx)
	if err != nil || program.Fallback != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.end(t, "Codex's daemon has stopped")
}
