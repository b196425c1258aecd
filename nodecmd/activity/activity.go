// Package activity is the one place that says what a thread is doing. Each answer
// is read from Codex's files when it is asked for. File events only wake those who
// wait, so a lost one delays them and makes no answer wrong.
//
// The files cannot tell a call that waits for an approval from one that runs. That
// is learnt from Codex's daemon and from the node's own terminals, or not at all.
//
// A [Snapshot] says what threads are doing now, and [Tracker.Watch] what happens in them.
package activity

import (
	"context"
	"io/fs"
	"slices"
	"sync"
	"time"

	"codex-node/nodecmd/daemon"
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

// maxTails is how many threads each of the Tracker's caches holds: more than a person works on in a day.
const maxTails = 2048

// State is what a listed thread is doing.
type State struct {
	// Status is Active also while only a sub-agent of the thread waits.
	Status Status
	// StartedAt is when the thread's own running turn started, or zero.
	StartedAt time.Time
	// Running holds the calls that this turn is busy with.
	Running []rollout.OpenCall
	// Wait is nil unless the thread is known to wait for its user.
	Wait *Wait
	// WaitsKnown says that an approval would be seen, since the daemon or one of the
	// node's terminals has the thread.
	WaitsKnown bool
	// Failed says that the newest turn failed, in the last 24 hours.
	Failed bool
}

// Tracker knows the threads of one home. Its methods are safe for concurrent use.
type Tracker struct {
	home    *store.Home
	list    *threads.List
	proc    fs.FS
	recheck time.Duration
	watcher watcher

	daemon      *daemon.Client
	daemonLink  link
	askService  AskService
	serviceLink link

	mu        sync.Mutex
	hosted    map[string]time.Time
	tails     map[string]rollout.Tail // by file
	owners    map[string]owner        // by thread id
	subAgents map[string]string       // the parent of each file's thread, or "", by file
	// unfailed has, by file, the time in the row of each closed thread whose last turn did not fail.
	unfailed map[string]int64
	lastScan processScan
	reports
	listeners map[signal]bool // of the reports
	// notDaemons holds processes that were found not to be the daemon.
	notDaemons []int
}

// NewTracker does not read anything yet.
func NewTracker(home *store.Home, list *threads.List) *Tracker {
	return &Tracker{
		home: home, list: list, proc: live.Proc(), recheck: recheckInterval,
		tails: map[string]rollout.Tail{}, owners: map[string]owner{}, subAgents: map[string]string{},
		unfailed: map[string]int64{},
	}
}

// Close ends the connections to the daemon and the service, if there are any.
func (t *Tracker) Close() {
	t.daemonLink.close()
	t.serviceLink.close()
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
	status, _, err := s.newestTurn(ctx, thread)
	return status, err
}

// newestTurn reads the rollout only if the thread is open.
func (s *Snapshot) newestTurn(ctx context.Context, thread *threads.Thread) (Status, rollout.Tail, error) {
	status, tail := NotLoaded, rollout.Tail{}
	for holder := range s.holders(thread.ID, predatesLocks(thread)) {
		status = Idle
		var err error
		tail, err = s.tracker.tail(ctx, thread.File)
		if err != nil || !tail.Unfinished() {
			return Idle, tail, err
		}
		if s.turnIsRunning(ctx, holder, thread.ID, tail) {
			return Active, tail, nil
		}
	}
	return status, tail, nil
}

// State tells all that is known of what a thread is doing. It may wait a moment, once,
// for a connection to the daemon.
func (s *Snapshot) State(ctx context.Context, thread *threads.Thread) State {
	status, tail, _ := s.newestTurn(ctx, thread)
	if status == NotLoaded {
		return State{Status: NotLoaded, Failed: s.tracker.closedThreadFailed(ctx, thread)}
	}
	if s.connect(ctx) {
		status, tail, _ = s.newestTurn(ctx, thread)
	}
	state := State{Status: status, Failed: failedLately(tail)}
	turns := s.subAgentTurns(ctx, thread.ID)
	if status == Active {
		state.StartedAt, state.Running = tail.StartedAt, tail.Running()
		turns = slices.Insert(turns, 0, runningTurn{threadID: thread.ID, tail: tail})
	}
	state.Wait = s.tracker.currentReports().findWait(thread.ID, turns)
	state.WaitsKnown = s.tracker.seesWaits(thread.ID)
	if state.Wait != nil {
		state.Status, state.Failed = Active, false
	}
	return state
}

// tail reads what was added to a rollout since the last call.
func (t *Tracker) tail(ctx context.Context, file string) (rollout.Tail, error) {
	t.mu.Lock()
	known := t.tails[file]
	t.mu.Unlock()

	tail, err := known.Refresh(ctx, t.home.Path(file))
	if err != nil {
		return rollout.Tail{}, err
	}
	remember(t, t.tails, file, tail)
	return tail, nil
}

// remember puts a value in one of the Tracker's caches, which starts afresh when it is full.
func remember[V any](t *Tracker, cache map[string]V, key string, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(cache) >= maxTails {
		clear(cache)
	}
	cache[key] = value
}
