// Package activity says what each thread is doing.
package activity

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"codex-node/store"
	"codex-node/store/live"
	"codex-node/store/rollout"
	"codex-node/store/threads"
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

// Tracker follows the threads of one home. It is safe for concurrent use.
type Tracker struct {
	// Held reports threads open in the node's own terminals, for systems with
	// no passive sign. It may be nil.
	Held func(threadID string) (since time.Time, ok bool)

	home     *store.Home
	list     *threads.List
	rollouts *rollout.Cache
	writers  *live.Writers
}

// NewTracker does not look at anything yet.
func NewTracker(home *store.Home, list *threads.List) *Tracker {
	return &Tracker{home: home, list: list, rollouts: rollout.NewCache(), writers: live.NewWriters(home.Path(store.SessionsDir))}
}

// Status returns NotLoaded for a thread that is not listed.
func (h *Tracker) Status(ctx context.Context, id string) Status {
	thread, err := h.list.Thread(ctx, id)
	if err != nil {
		return NotLoaded
	}
	return h.Snapshot().Status(ctx, thread)
}

// IsActive reports whether a turn is running in a thread.
func (h *Tracker) IsActive(ctx context.Context, thread *threads.Thread) bool {
	return h.Snapshot().Status(ctx, thread) == Active
}

// Snapshot is what one request has learnt of who holds what.
type Snapshot struct {
	tracker *Tracker
	locks   *live.Locks
	writers map[string]live.Holder
	maxAge  time.Duration
}

// Snapshot is for asking about many threads at once, on one goroutine.
func (h *Tracker) Snapshot() *Snapshot { return &Snapshot{tracker: h} }

// Continued says that the list follows on from one given a moment ago, whose
// slowest look at other processes may then serve again.
func (l *Snapshot) Continued() { l.maxAge = writersReuse }

// Holders maps each open thread, listed or not, to the process that has it
// open, where the system tells.
func (h *Tracker) Holders() map[string]int {
	held := h.writersByThread(0)
	maps.Copy(held, live.OpenLocks(h.home.Path(store.LocksDir)).All())
	pids := map[string]int{}
	for id, holder := range held {
		if holder.PID > 0 {
			pids[id] = holder.PID
		}
	}
	return pids
}

func (h *Tracker) writersByThread(maxAge time.Duration) map[string]live.Holder {
	held := map[string]live.Holder{}
	for file, holder := range h.writers.Find(maxAge) {
		if id, _, ok := store.ParseRolloutName(file); ok {
			held[id] = holder
		}
	}
	return held
}

// Status tells whether a thread is open, and whether a turn is running in it.
func (l *Snapshot) Status(ctx context.Context, ref *threads.Thread) Status {
	since, held := l.heldSince(ref)
	if !held {
		return NotLoaded
	}
	// A turn older than its holder was left unfinished by a crash. Codex gives
	// a turn's start in whole seconds.
	activity, err := l.tracker.rollouts.Activity(ctx, l.tracker.home.Path(ref.File))
	if err == nil && activity.Unfinished && activity.StartedAt.Unix() >= since.Unix() {
		return Active
	}
	return Idle
}

func (l *Snapshot) heldSince(ref *threads.Thread) (time.Time, bool) {
	if l.locks == nil {
		l.locks = live.OpenLocks(l.tracker.home.Path(store.LocksDir))
	}
	if holder, ok := l.locks.Holder(ref.ID); ok {
		return holder.Since, true
	}
	if !ref.Paginated && takesNoLocks(ref.CLIVersion) {
		if l.writers == nil {
			l.writers = l.tracker.writersByThread(l.maxAge)
		}
		if holder, ok := l.writers[ref.ID]; ok {
			return holder.Since, true
		}
	}
	if l.tracker.Held == nil {
		return time.Time{}, false
	}
	return l.tracker.Held(ref.ID)
}
