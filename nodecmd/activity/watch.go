package activity

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"codex-node/store"
	"codex-node/store/live"
	"codex-node/store/threads"
)

const (
	// idleRechecks is how many times longer the pause between full checks is while no turn runs.
	idleRechecks = 7
	// rowDelay is how long after the time that it puts in a thread's row Codex may write it.
	rowDelay = 5 * time.Second
	// recentThreads is how many threads at the top of the list a check expects to look at.
	recentThreads = 4
	// followedTime is how long after its last event a closed thread is forgotten. What is
	// older is never told, so that none of its events is repeated when it is opened again.
	followedTime = 24 * time.Hour
)

// Watch calls tell for each event from now on, in order, until ctx ends. Of the past it
// tells only the waits that still stand. A slow tell delays events and loses none of a
// turn's start or end, since those are read from the rollouts.
func (t *Tracker) Watch(ctx context.Context, tell func(Event)) {
	s := t.newStream(time.Now())
	defer t.onReport(s.wake)()
	defer s.setWatches(nil)
	s.findWriters(ctx)
	for ctx.Err() == nil {
		for _, event := range s.pass(ctx) {
			tell(event)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(s.nextPass())):
		case <-s.wake:
		}
	}
}

// stream is the state of one Watch. Only wake and changed are used by other goroutines.
type stream struct {
	tracker *Tracker
	began   time.Time
	wake    signal

	followers map[string]*follower // by file
	// locked holds the ids on the lock files that the last check found.
	locked  map[string]bool
	watches map[string]func() // how to stop each, by path
	// checkAt is when to check everything next. The list, which is slow to read, is read no
	// sooner than listAt, and was last read at listedUpTo.
	checkAt, listAt, listedUpTo time.Time
	reportCount                 int

	mu      sync.Mutex
	changed map[string]bool // paths
}

func (t *Tracker) newStream(began time.Time) *stream {
	return &stream{
		tracker: t, began: began, listedUpTo: began, wake: newSignal(),
		followers: map[string]*follower{}, watches: map[string]func(){}, changed: map[string]bool{},
	}
}

func (s *stream) noteChange(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed[path] = true
	s.wake.raise()
}

func (s *stream) takeChanges() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.changed
	s.changed = map[string]bool{}
	return changed
}

// pass returns the events since the last pass. Usually it reads only the rollouts that have
// changed. A full check also looks for new threads, and at who holds each running one.
func (s *stream) pass(ctx context.Context) (events []Event) {
	check := !time.Now().Before(s.checkAt)
	// A call is recorded before its wait is reported, though we may hear of it later. So
	// the reports are taken first, and new ones have every running turn read again.
	reported := s.tracker.currentReports()
	reread := check || reported.count != s.reportCount
	s.reportCount = reported.count
	for path := range s.takeChanges() {
		if s.handleChange(ctx, path) {
			check = true
		}
	}
	if check {
		s.findThreads(ctx)
	}

	for _, f := range s.followers {
		if reread && f.running {
			f.stale = true
		}
		if f.stale {
			f.read(ctx)
		}
	}
	// Asking who holds the threads is slow, so it is not done for each write of a turn.
	var snapshot *Snapshot
	if check || s.needsHolders() {
		snapshot = s.tracker.Snapshot()
	}
	turns := s.runningTurns(ctx, snapshot)
	s.tracker.openLinks(turns)
	for _, f := range s.followers {
		f.updateWait(ctx, reported, turns)
		events = append(events, f.flush(ctx)...)
	}
	sortEvents(events)
	s.scheduleCheck(check, len(turns) > 0)
	return events
}

// handleChange acts on one file event, and reports whether it calls for a full check.
func (s *stream) handleChange(ctx context.Context, path string) (needsCheck bool) {
	if id, ok := live.LockedThread(path); ok {
		s.followThread(ctx, id) // the lock may be gone before the check sees it
		return true
	}
	if _, _, isRollout := store.ParseRolloutName(filepath.ToSlash(path)); isRollout {
		s.follow(s.fileOf(path))
		return false
	}
	if s.leadsToWantedFolder(path) {
		// Threads may have started in the new folder before it is watched. The list has them.
		s.listAt = time.Time{}
		return true
	}
	return false
}

// leadsToWantedFolder reports whether a path is, or leads to, one of the folders that we want to watch.
func (s *stream) leadsToWantedFolder(path string) bool {
	return slices.ContainsFunc(s.folders(), func(folder string) bool { return strings.HasPrefix(folder, path) })
}

// folders returns those in which a lock file or a new thread's rollout may appear.
func (s *stream) folders() (paths []string) {
	for _, folder := range append(foldersAround(time.Now()), store.LocksDir) {
		paths = append(paths, s.tracker.home.Path(folder))
	}
	return paths
}

// needsHolders reports whether a turn has been found whose holder is not known yet.
func (s *stream) needsHolders() bool {
	for _, f := range s.followers {
		if !f.checked && f.tail.Unfinished() {
			return true
		}
	}
	return false
}

// runningTurns checks, if snapshot is not nil, that each turn still has its Codex.
func (s *stream) runningTurns(ctx context.Context, snapshot *Snapshot) (turns []runningTurn) {
	for _, f := range s.followers {
		abandoned := f.checked && !f.running
		if snapshot != nil && f.tail.Unfinished() && !abandoned {
			f.checkHolder(ctx, snapshot)
		}
		if f.running {
			turns = append(turns, runningTurn{f.threadID, f.holderPID, f.tail, f.ancestors})
		}
	}
	sortTurns(turns)
	return turns
}

func (s *stream) scheduleCheck(checked, running bool) {
	interval := s.tracker.recheck
	if !running {
		interval *= idleRechecks
	}
	if next := time.Now().Add(interval); checked || next.Before(s.checkAt) {
		s.checkAt = next
	}
}

// nextPass is when to look again if nothing wakes us.
func (s *stream) nextPass() time.Time {
	next := s.checkAt
	for _, f := range s.followers {
		for _, due := range []time.Time{f.resumeAt, f.lookUpAt} {
			if !due.IsZero() && due.Before(next) {
				next = due
			}
		}
	}
	return next
}

// findThreads follows every thread in which a turn may start or may have started, and
// watches for more. A new thread's rollout appears in today's folder, and an old thread
// gets a lock file, or has a stale one that Codex will reuse. The top of the list makes up
// for lost file events, and for a Codex that takes no locks.
func (s *stream) findThreads(ctx context.Context) {
	home := s.tracker.home
	wanted := map[string]bool{}
	for _, folder := range s.folders() {
		wanted[s.watchFolder(folder)] = true
	}

	s.locked = map[string]bool{}
	for id := range live.OpenLocks(s.tracker.proc, home.Path(store.LocksDir)).Threads() {
		s.locked[id] = true
		s.followThread(ctx, id)
	}
	if !time.Now().Before(s.listAt) {
		s.listAt = time.Now().Add((idleRechecks - 1) * s.tracker.recheck) // before the next idle check
		s.followRecent(ctx)
	}
	for file, f := range s.followers {
		if s.locked[f.threadID] || f.running || f.stale {
			// A watch on a file in a watched folder would only double its events.
			if path := home.Path(file); !wanted[filepath.Dir(path)] {
				wanted[path] = true
			}
		} else if f.wait == nil && len(f.queue) == 0 && time.Since(f.since) > followedTime {
			delete(s.followers, file)
		}
	}
	s.setWatches(wanted)
}

func (s *stream) followRecent(ctx context.Context) {
	since, now := s.listedUpTo.Add(-rowDelay), time.Now()
	for thread, err := range s.tracker.list.All(ctx, threads.Query{Expected: recentThreads}) {
		if err != nil {
			return
		}
		if time.UnixMilli(thread.RecencyMs).Before(since) {
			break
		}
		s.follow(thread.File)
	}
	s.listedUpTo = now
}

// findWriters follows the threads that a Codex which takes no locks has open.
func (s *stream) findWriters(ctx context.Context) {
	for id := range s.tracker.Snapshot().loadWriters() {
		s.followThread(ctx, id)
	}
}

func (s *stream) followThread(ctx context.Context, id string) {
	s.follow(s.tracker.rolloutOf(ctx, id))
}

// follow marks a rollout to be read, and gives it a follower if it has none. It ignores "".
func (s *stream) follow(file string) {
	id, _, ok := store.ParseRolloutName(file)
	if !ok {
		return
	}
	if s.followers[file] == nil {
		s.followers[file] = &follower{tracker: s.tracker, threadID: id, file: file, since: s.oldUpTo()}
	}
	s.followers[file].stale = true
}

// oldUpTo is the latest time on a record from before the Watch began, or from over
// followedTime ago. If the clock has been set back since, this goes back with it, or else
// new records would seem old.
func (s *stream) oldUpTo() time.Time {
	began := s.began.Round(0) // Round drops the monotonic reading, which time.Since needs
	byClockNow := time.Now().Round(0).Add(-time.Since(s.began))
	if began.Sub(byClockNow) > time.Second {
		began = byClockNow
	}
	if time.Since(began) > followedTime {
		return time.Now().Round(0).Add(-followedTime)
	}
	return began.Add(-time.Millisecond) // a record's time is rounded down
}

func (s *stream) fileOf(path string) string {
	file, _ := filepath.Rel(s.tracker.home.Dir, path) // every watched path is inside the home
	return store.PlainName(filepath.ToSlash(file))
}

func (s *stream) addWatch(path string) {
	if s.watches[path] == nil {
		s.watches[path] = s.tracker.watcher.watch(path, s.noteChange)
	}
}

func (s *stream) setWatches(wanted map[string]bool) {
	for path := range wanted {
		s.addWatch(path)
	}
	for path, stop := range s.watches {
		if !wanted[path] {
			stop()
			delete(s.watches, path)
		}
	}
}

// watchFolder watches a folder or, until Codex has made it, the nearest above it, and
// returns which.
func (s *stream) watchFolder(folder string) (watched string) {
	// Codex makes several levels at once, so more may be there once the watch is.
	for nearest := nearestFolder(folder); nearest != watched; nearest = nearestFolder(folder) {
		s.addWatch(nearest)
		watched = nearest
	}
	return watched
}

func nearestFolder(path string) string {
	for {
		parent := filepath.Dir(path)
		if _, err := os.Stat(path); err == nil || parent == path {
			return path
		}
		path = parent
	}
}
