package terminals

import (
	"context"
	"slices"
	"time"

	"codex-node/nodecmd/catalog"
	"codex-node/store/paths"
	"codex-node/store/rollout"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	locateTimeout = 5 * time.Second
	// recentThreads is how far down the list a new conversation is looked for.
	recentThreads = 100
	// maxEnterToTurn is how long after Enter a turn may start and still be put down to it.
	maxEnterToTurn = 3 * time.Second
)

// evidence is what is known of a terminal at one moment, from which its thread is
// worked out with no lock held.
type evidence struct {
	thread  string // as last known
	request Request
	started time.Time
	enters  []time.Time
	owns    func(pid int) bool
}

// LocateNew looks for the threads of terminals that have none yet. A new
// conversation gets its thread only with its first message.
func (h *Host) LocateNew(ctx context.Context) {
	if slices.ContainsFunc(h.List(), func(t Info) bool { return t.Thread == "" }) {
		h.locate(ctx)
	}
}

// locate finds out anew which thread each terminal is on, since /new and /resume
// change that and Codex does not say so.
func (h *Host) locate(ctx context.Context) {
	running, all := h.gatherEvidence()
	if len(running) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	l := locator{catalog: h.options.Catalog, holders: h.options.Catalog.Activity.Holders(), terminals: all}
	found := l.run(ctx)

	h.mu.Lock()
	defer h.mu.Unlock()
	for i, t := range running {
		thread := found[i]
		if thread != "" && h.find(thread) == nil {
			t.thread = thread
			h.log("terminal is on a thread", thread)
			h.publish()
		}
	}
}

func (h *Host) gatherEvidence() (running []*terminal, all []evidence) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.terminals {
		if t.pty != nil {
			running = append(running, t)
			all = append(all, evidence{t.thread, t.request, t.started, t.pty.Enters(), t.pty.Owns})
		}
	}
	return running, all
}

// locator works out the threads of a set of terminals.
type locator struct {
	catalog   *catalog.Catalog
	holders   map[string]int // the process that has each thread open
	terminals []evidence
}

// run returns, for each terminal, the thread that it has moved to, or "".
func (l *locator) run(ctx context.Context) []string {
	moved := make([]string, len(l.terminals))
	for i := range l.terminals {
		t := &l.terminals[i]
		found := l.heldThread(ctx, t)
		if found == "" && t.thread == "" {
			found = l.newThread(ctx, t)
		}
		if found != "" && !l.hasTerminal(found) {
			t.thread, moved[i] = found, found
		}
	}
	return moved
}

// heldThread returns the latest listed thread that the terminal's own Codex has open.
func (l *locator) heldThread(ctx context.Context, t *evidence) string {
	latest := &threads.Thread{}
	for id, pid := range l.holders {
		if !t.owns(pid) {
			continue
		}
		thread, err := l.catalog.List.Thread(ctx, id)
		if err == nil && thread.RecencyMs >= latest.RecencyMs {
			latest = thread
		}
	}
	return latest.ID
}

// newThread finds a new conversation's thread where its holder is Codex's daemon, or
// the system names no holder. It returns "" unless exactly one thread fits.
func (l *locator) newThread(ctx context.Context, t *evidence) string {
	var fitting []string
	seen := 0
	for thread, err := range l.catalog.List.All(ctx, threads.Query{Expected: recentThreads}) {
		if err != nil {
			return "" // the thread stays unknown until the next try
		}
		if l.couldHaveStarted(ctx, t, thread) {
			fitting = append(fitting, thread.ID)
		}
		seen++
		if seen == recentThreads {
			break
		}
	}
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0]
}

func (l *locator) couldHaveStarted(ctx context.Context, t *evidence, thread *threads.Thread) bool {
	if thread.CreatedAt.Unix() < t.started.Unix() {
		return false
	}
	if l.hasTerminal(thread.ID) || l.isHeldByATerminal(thread.ID) {
		return false
	}
	if !paths.Same(thread.Cwd, t.request.Command.Dir) {
		return false
	}
	return t.startedLatestTurn(thread) || l.beginsWith(ctx, thread, t.request.FirstMessage)
}

func (l *locator) hasTerminal(thread string) bool {
	return slices.ContainsFunc(l.terminals, func(t evidence) bool { return t.thread == thread })
}

func (l *locator) isHeldByATerminal(thread string) bool {
	pid, held := l.holders[thread]
	return held && slices.ContainsFunc(l.terminals, func(t evidence) bool { return t.owns(pid) })
}

// beginsWith reports whether a message is the thread's first, as far as a title goes.
func (l *locator) beginsWith(ctx context.Context, thread *threads.Thread, message string) bool {
	if message == "" {
		return false
	}
	first := thread.Title
	if thread.Named { // Codex names a thread by itself, soon after its first message
		summary, err := rollout.ReadSummary(ctx, l.catalog.Home.Path(thread.File))
		if err != nil {
			return false
		}
		first = text.OneLine(summary.Preview, threads.MaxLabel)
	}
	return first == text.OneLine(message, threads.MaxLabel)
}

func (t *evidence) startedLatestTurn(thread *threads.Thread) bool {
	return slices.ContainsFunc(t.enters, func(enter time.Time) bool {
		delay := thread.RecencyMs - enter.UnixMilli()
		return delay >= 0 && delay <= maxEnterToTurn.Milliseconds()
	})
}
