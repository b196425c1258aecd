package terminals

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/pty/screen"
	"codex-node/store/threads"
)

const (
	// switchDelay is how long after Enter the title usually takes to show the effect of
	// /new, /resume or /fork, and maxSwitchDelay is how long it may for a huge thread.
	switchDelay    = time.Second
	maxSwitchDelay = 30 * time.Second

	movedNotice = "this terminal has just moved to another thread; open your thread again"
)

// idInTitle matches a thread's id, of which Codex shows the first 29 characters.
var idInTitle = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{5,12}`)

// location is which thread a terminal is on. Codex names it in the terminal's title.
// Until the first title it is the thread that was asked for.
type location struct {
	// thread is empty while the title names no listed thread, or cannot be believed.
	thread string
	since  time.Time
	// visited holds every thread that the terminal has been on. A turn may go on in one
	// that it has left.
	visited []string

	// prefix is the start of an id, as the title last had it.
	prefix string
	// trusted is set for the first title of a new conversation, which comes before
	// anything that could imitate one.
	trusted bool
	state   screen.State
}

func (l *location) setThread(thread string) {
	l.thread, l.since = thread, time.Now()
	if thread != "" && !slices.Contains(l.visited, thread) {
		l.visited = append(l.visited, thread)
	}
}

// follow keeps a terminal's thread and state up to date until ctx ends.
func (h *Host) follow(ctx context.Context, t *terminal) {
	var prefix string
	var state screen.State
	for {
		select {
		case <-t.pty.Reported():
		case <-ctx.Done():
			return
		}
		// A spinner in the title changes it many times a second.
		report := t.pty.Report()
		if now := idInTitle.FindString(report.Title); now != prefix || report.State != state {
			prefix, state = now, report.State
			h.Locate(ctx)
		}
	}
}

// readReports updates each terminal from the title and state that its Codex last reported.
// If the title no longer names the terminal's thread, the terminal has no thread until
// Locate has looked up the new one. The caller holds h.mu.
func (h *Host) readReports() {
	changed := false
	for _, t := range h.terminals {
		if t.pty == nil {
			continue
		}
		report := t.pty.Report()
		if report.State != t.state {
			t.state, changed = report.State, true
		}
		prefix := idInTitle.FindString(report.Title)
		namesItsThread := prefix != "" && strings.HasPrefix(t.thread, prefix)
		if prefix != t.prefix {
			t.trusted = len(t.visited) == 0 && t.prefix == ""
			t.prefix = prefix
			if prefix != "" && !namesItsThread {
				t.dismissLateViewer()
			}
		}
		if report.Titled && t.thread != "" && !namesItsThread {
			h.log("terminal left its thread", t.thread)
			t.setThread("")
			changed = true
		}
	}
	if changed {
		h.publish()
	}
}

// dismissLateViewer disconnects a viewer who joined after the previous viewer had entered
// a command such as /new, but before Codex switched threads. That viewer would otherwise
// type into a thread that it did not ask for. The caller holds h.mu.
func (t *terminal) dismissLateViewer() {
	if enter := t.pty.LastEnter(); enter.Before(t.joined) && time.Since(enter) < maxSwitchDelay {
		t.pty.Dismiss(movedNotice)
	}
}

// awaitLastEnter gives the thread's terminal the time to act on the last Enter, which
// may take it to another thread.
func (h *Host) awaitLastEnter(ctx context.Context, thread string) {
	var enter time.Time
	h.mu.Lock()
	if t := h.find(thread); t != nil && t.pty != nil {
		enter = t.pty.LastEnter()
	}
	h.mu.Unlock()
	select {
	case <-time.After(time.Until(enter.Add(switchDelay))):
	case <-ctx.Done():
	}
}

// Locate looks up the threads that titles name and that are not known yet. A new
// conversation is listed only after its first message.
func (h *Host) Locate(ctx context.Context) {
	unknown := map[*terminal]location{}
	h.mu.Lock()
	h.readReports()
	for _, t := range h.terminals {
		if t.thread == "" && t.prefix != "" {
			unknown[t] = t.location
		}
	}
	h.mu.Unlock()

	for t, seen := range unknown {
		thread := h.onlyThreadWith(ctx, seen.prefix)
		if thread == nil {
			continue
		}
		if !seen.trusted && !h.titleIsPlausible(ctx, t, thread) {
			continue
		}
		h.mu.Lock()
		h.readReports()
		if t.thread == "" && t.prefix == seen.prefix {
			t.setThread(thread.ID)
			h.log("terminal is on a thread", thread.ID)
			h.publish()
		}
		h.mu.Unlock()
	}
}

// onlyThreadWith returns nil unless exactly one listed thread has an id with that start.
func (h *Host) onlyThreadWith(ctx context.Context, prefix string) (only *threads.Thread) {
	for thread, err := range h.options.Catalog.List.All(ctx, threads.Query{IDPrefix: prefix}) {
		if err != nil || only != nil {
			return nil
		}
		only = thread
	}
	return only
}

// titleIsPlausible checks a title against who has the thread open, since older versions of
// Codex let the model's text set the title.
func (h *Host) titleIsPlausible(ctx context.Context, t *terminal, thread *threads.Thread) bool {
	tracker := h.options.Catalog.Activity
	if pid, known := tracker.Holders()[thread.ID]; known {
		return t.usesDaemon() || t.pty.Owns(pid)
	}
	return tracker.Snapshot().Status(ctx, thread) != activity.NotLoaded
}
