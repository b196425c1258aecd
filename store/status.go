package store

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"codex-node/store/live"
	"codex-node/store/rollout"
)

// Status says whether a thread is in use, in the Gateway's words.
type Status string

// The statuses of a thread.
const (
	NotLoaded Status = "notLoaded" // no process has it open
	Idle      Status = "idle"      // open, with no turn running
	Active    Status = "active"    // a turn is running
)

const (
	// firstLockingMinor is the first 0.x version of Codex known to lock the
	// threads that it has open.
	firstLockingMinor = 154
	// writersReuse is how long a search of every process's descriptors may
	// serve lists that can do with an older one.
	writersReuse = time.Second
)

func takesNoLocks(cliVersion string) bool {
	major, rest, _ := strings.Cut(cliVersion, ".")
	digits, _, _ := strings.Cut(rest, ".")
	minor, err := strconv.Atoi(digits)
	return err != nil || major == "0" && minor < firstLockingMinor
}

// Status returns NotLoaded for a thread that is not listed.
func (h *Home) Status(ctx context.Context, id string) Status {
	l, err := h.rowsOnly(ctx)
	if err != nil {
		return NotLoaded
	}
	t, err := l.thread(ctx, id)
	if err != nil {
		return NotLoaded
	}
	return l.Status(ctx, t.Ref)
}

// Holders maps each open thread, listed or not, to the process that has it
// open, where the system tells.
func (h *Home) Holders() map[string]int {
	held := h.writersByThread(0)
	maps.Copy(held, live.OpenLocks(filepath.Join(h.dir, locksDir)).All())
	pids := map[string]int{}
	for id, holder := range held {
		if holder.PID > 0 {
			pids[id] = holder.PID
		}
	}
	return pids
}

func (h *Home) writersByThread(maxAge time.Duration) map[string]live.Holder {
	held := map[string]live.Holder{}
	for file, holder := range h.writers.Find(maxAge) {
		if id, _, ok := parseRolloutName(path.Base(file)); ok {
			held[id] = holder
		}
	}
	return held
}

// holderView is what one request has learnt of who holds what.
type holderView struct {
	locks   *live.Locks
	writers map[string]live.Holder
	maxAge  time.Duration
}

// Continued says that the list follows on from one given a moment ago, whose
// slowest look at other processes may then serve again.
func (l *List) Continued() { l.holders.maxAge = writersReuse }

// Status tells whether a thread is open, and whether a turn is running in it.
func (l *List) Status(ctx context.Context, ref Ref) Status {
	since, held := l.heldSince(ref)
	if !held {
		return NotLoaded
	}
	// A turn older than its holder was left unfinished by a crash. Codex gives
	// a turn's start in whole seconds.
	activity, err := l.home.rollouts.Activity(ctx, l.home.path(ref.file))
	if err == nil && activity.Unfinished && activity.StartedAt.Unix() >= since.Unix() ||
		ref.paginated && l.rowIsRunning(ctx, ref, since) {
		return Active
	}
	return Idle
}

// rowIsRunning reports whether the history database has a running turn, and is
// not merely behind the rollout. No order between the two is promised.
func (l *List) rowIsRunning(ctx context.Context, ref Ref, since time.Time) bool {
	state, err := l.home.history.Refresh(ctx, filepath.Join(l.settings.dir, historyFile))
	if err != nil || !state.Ready {
		return false
	}
	_, id, _ := parseRolloutName(path.Base(ref.file))
	p, err := l.home.openProjection(ctx, state, link{rolloutID: id})
	if err != nil || p == nil || p.unfinishedSince == nil || *p.unfinishedSince < since.Unix() {
		return false
	}
	size, known, _ := rollout.Length(l.home.path(ref.file))
	return known && p.nextOffset >= size
}

func (l *List) heldSince(ref Ref) (time.Time, bool) {
	view := &l.holders
	if view.locks == nil {
		view.locks = live.OpenLocks(l.home.path(locksDir))
	}
	if holder, ok := view.locks.Holder(ref.ID); ok {
		return holder.Since, true
	}
	if ref.lockless {
		if view.writers == nil {
			if l.state.Columns["threads.originator"] { // a Codex that locks has taken over the home
				view.maxAge = writersReuse
			}
			view.writers = l.home.writersByThread(view.maxAge)
		}
		if holder, ok := view.writers[ref.ID]; ok {
			return holder.Since, true
		}
	}
	if l.home.held == nil {
		return time.Time{}, false
	}
	return l.home.held(ref.ID)
}
