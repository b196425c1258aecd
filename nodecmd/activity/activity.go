// Package activity is the one place that says what a thread is doing. Each answer
// is read from Codex's files when it is asked for. File events only wake those who
// wait, so a lost one delays them and makes no answer wrong.
package activity

import (
	"context"
	"io/fs"
	"sync"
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

// maxTails is how many rollouts' tails are remembered: more than a person has threads open.
const maxTails = 256

// Tracker knows the threads of one home. Its methods are safe for concurrent use.
type Tracker struct {
	home    *store.Home
	list    *threads.List
	proc    fs.FS
	recheck time.Duration
	watcher watcher

	mu     sync.Mutex
	hosted map[string]time.Time
	tails  map[string]rollout.Tail // by file
}

// NewTracker does not read anything yet. A Tracker needs no closing.
func NewTracker(home *store.Home, list *threads.List) *Tracker {
	return &Tracker{home: home, list: list, proc: live.Proc(), recheck: recheckInterval, tails: map[string]rollout.Tail{}}
}

// SetHosted says which threads the node's own terminals are on, and when each
// terminal started. They count as open even where the system shows no holder. The
// Tracker keeps the map.
func (t *Tracker) SetHosted(since map[string]time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hosted = since
}

// IsActive reports whether a turn is running in a thread. To ask about several, take
// a Snapshot.
func (t *Tracker) IsActive(ctx context.Context, thread *threads.Thread) bool {
	return t.Snapshot().Status(ctx, thread) == Active
}

// Status tells whether a thread is open, and whether a turn is running in it. An
// open thread whose rollout cannot be read is Idle.
func (s *Snapshot) Status(ctx context.Context, thread *threads.Thread) Status {
	status, _ := s.status(ctx, thread)
	return status
}

func (s *Snapshot) status(ctx context.Context, thread *threads.Thread) (Status, error) {
	status := NotLoaded
	for holder := range s.holders(thread) {
		status = Idle
		tail, err := s.tracker.tail(ctx, thread)
		if err != nil || !tail.Unfinished {
			return Idle, err
		}
		if couldHaveStarted(holder, tail) {
			return Active, nil
		}
	}
	return status, nil
}

// couldHaveStarted tells an unfinished turn of the holder's from one that a crash left
// behind, which is older than the holder. Codex gives a turn's start in whole seconds.
func couldHaveStarted(holder live.Holder, turn rollout.Tail) bool {
	return turn.StartedAt.Unix() >= holder.Since.Unix()
}

// tail reads what was added to a thread's rollout since the last call.
func (t *Tracker) tail(ctx context.Context, thread *threads.Thread) (rollout.Tail, error) {
	t.mu.Lock()
	known := t.tails[thread.File]
	t.mu.Unlock()

	tail, err := known.Refresh(ctx, t.home.Path(thread.File))
	if err != nil {
		return rollout.Tail{}, err
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.tails) >= maxTails {
		clear(t.tails)
	}
	t.tails[thread.File] = tail
	return tail, nil
}
