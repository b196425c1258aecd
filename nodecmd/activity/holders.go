package activity

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"codex-node/store"
	"codex-node/store/live"
	"codex-node/store/threads"
)

// firstLockingMinor is the first 0.x version of Codex known to lock the threads that
// it has open.
const firstLockingMinor = 154

// Snapshot answers for many threads, and asks the system who holds what only once,
// when it first needs to. It is for one request and one goroutine.
type Snapshot struct {
	tracker *Tracker
	hosted  map[string]time.Time
	locks   *live.Locks
	writers map[string]live.Holder // by thread id
	takenAt time.Time
	// running holds the turns under every lock, listed or not. It is nil until needed.
	running   []runningTurn
	connected bool
}

// Snapshot does not read anything yet.
func (t *Tracker) Snapshot() *Snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &Snapshot{tracker: t, hosted: t.hosted, takenAt: time.Now()}
}

// processScan is the outcome of one look at every process. It is never modified.
type processScan struct {
	at      time.Time
	writers map[string]live.Holder // by thread id
}

const processScanReuse = time.Second

// ReuseProcessScan is for the later pages of a list. Finding the Codexes that take no locks
// costs a system call for each process, which is more than all the rest of a page, and
// the Gateway reads up to a hundred pages in a row. So the snapshot does without that
// scan if another has made it in the last second.
func (s *Snapshot) ReuseProcessScan() {
	s.tracker.mu.Lock()
	defer s.tracker.mu.Unlock()
	if last := s.tracker.lastScan; time.Since(last.at) < processScanReuse {
		s.writers = last.writers
	}
}

// Holders maps each open thread, listed or not, to the process that has it open,
// where the system tells.
func (t *Tracker) Holders() map[string]int {
	s := t.Snapshot()
	held := maps.Clone(s.loadWriters())
	maps.Copy(held, s.loadLocks().All())
	pids := map[string]int{}
	for id, holder := range held {
		if holder.PID > 0 {
			pids[id] = holder.PID
		}
	}
	return pids
}

// holders yields those who have a thread open, the cheapest to find first. Only a
// Codex that takes no lock can share a thread with another, and it is looked for
// only if the thread mayLackLock.
func (s *Snapshot) holders(threadID string, mayLackLock bool) iter.Seq[live.Holder] {
	return func(yield func(live.Holder) bool) {
		if holder, held := s.loadLocks().Holder(threadID); held {
			yield(holder)
			return
		}
		if since, hosted := s.hosted[threadID]; hosted && !yield(live.Holder{Since: since}) {
			return
		}
		if !mayLackLock {
			return
		}
		if holder, held := s.loadWriters()[threadID]; held {
			yield(holder)
		}
	}
}

func (s *Snapshot) loadLocks() *live.Locks {
	if s.locks == nil {
		s.locks = live.OpenLocks(s.tracker.proc, s.tracker.home.Path(store.LocksDir))
	}
	return s.locks
}

func (s *Snapshot) loadWriters() map[string]live.Holder {
	if s.writers != nil {
		return s.writers
	}
	t := s.tracker
	s.writers = map[string]live.Holder{}
	scan := processScan{at: time.Now(), writers: s.writers}
	for file, holder := range live.FindWriters(t.proc, t.home.Path(store.SessionsDir), s.loadLocks()) {
		if id, _, ok := store.ParseRolloutName(file); ok {
			s.writers[id] = holder
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastScan = scan
	return s.writers
}

// predatesLocks reports whether a thread may have been made by a Codex that takes no locks.
func predatesLocks(thread *threads.Thread) bool {
	if thread.Paginated {
		return false
	}
	major, rest, _ := strings.Cut(thread.CLIVersion, ".")
	digits, _, _ := strings.Cut(rest, ".")
	minor, err := strconv.Atoi(digits)
	if err != nil {
		return true
	}
	return major == "0" && minor < firstLockingMinor
}

// OpenThreads returns the listed threads that some process has open, in no order.
func (s *Snapshot) OpenThreads(ctx context.Context) ([]*threads.Thread, error) {
	ids := slices.Concat(
		slices.Collect(maps.Keys(s.loadLocks().All())),
		slices.Collect(maps.Keys(s.hosted)),
		slices.Collect(maps.Keys(s.loadWriters())),
	)
	slices.Sort(ids)
	var open []*threads.Thread
	for _, id := range slices.Compact(ids) {
		thread, err := s.tracker.list.Thread(ctx, id)
		if errors.Is(err, threads.ErrNotListed) {
			continue
		}
		if err != nil {
			return nil, err
		}
		open = append(open, thread)
	}
	return open, nil
}
