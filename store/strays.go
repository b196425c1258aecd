package store

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"codex-node/store/sqlite"
	"codex-node/store/stamp"
)

const (
	// sweepInterval is how long a list trusts that no file event was missed. The
	// sidebar polls far less often, so each of its lists looks for itself.
	sweepInterval = time.Second
	// eventDelay gathers the events of one copy into one sweep.
	eventDelay = 100 * time.Millisecond
	// maxWatches leaves most of the user's inotify watches to other programs.
	// At a folder a day it covers the last five years.
	maxWatches = 2000
)

// strays keeps track of rollouts that have no row: copied from another machine,
// or left behind by a lost database. One sweep at a time looks for them.
type strays struct {
	home    *Home
	sweeper *sweeper // belongs to the sweep under way
	ctx     context.Context
	cancel  context.CancelFunc
	sweeps  sync.WaitGroup

	mu       sync.Mutex
	found    findings
	sweep    *sweep    // under way, or nil
	sweptAt  time.Time // start of the last sweep; zero when another is needed
	census   census
	rowsLost bool // so files that had a row need a new look
	serving  bool // watch is running, so no list waits for a long sweep
	watcher  *fsnotify.Watcher
	watches  int
}

// findings is what the sweeps have found so far. It is never changed.
type findings struct {
	version uint64
	threads []*Thread // in list order
	// sentinels are the few paths most likely to change, which every list checks.
	sentinels []sentinel
}

func (f findings) thread(id string) *Thread {
	for _, t := range f.threads {
		if t.ID == id {
			return t
		}
	}
	return nil
}

type sentinel struct {
	path  string
	stamp stamp.Stamp
}

type sweep struct {
	// enough closes once the sweep has done as much as a list should wait for.
	enough, done chan struct{}
	err          error
}

func newStrays(h *Home) *strays {
	s := &strays{home: h}
	s.sweeper = newSweeper(s)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *strays) stop() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.sweeps.Wait()
}

// current returns the strays for a list: all of them where that takes little
// work, and otherwise those found so far.
func (s *strays) current(ctx context.Context, state sqlite.State) (findings, error) {
	if due, err := s.due(ctx, state); err != nil || !due {
		return s.findings(), err
	}
	s.mu.Lock()
	whole := !s.serving
	s.mu.Unlock()
	err := s.await(ctx, whole)
	return s.findings(), err
}

// find returns the stray with that id, or nil. It says nil only after a whole sweep.
func (s *strays) find(ctx context.Context, state sqlite.State, id string) (*Thread, error) {
	found, err := s.current(ctx, state)
	if t := found.thread(id); err != nil || t != nil && s.home.newFinder().has(t.file) {
		return t, err
	}
	err = s.await(ctx, true)
	return s.findings().thread(id), err
}

func (s *strays) findings() findings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.found
}

// due reports whether the findings may be out of date.
func (s *strays) due(ctx context.Context, state sqlite.State) (bool, error) {
	s.mu.Lock()
	old := s.census
	s.mu.Unlock()
	now, lost, err := s.home.recount(ctx, state, old)
	if err != nil {
		return false, err
	}

	s.mu.Lock()
	if now.version > s.census.version {
		s.census = now
	}
	s.rowsLost = s.rowsLost || lost
	due := s.rowsLost || s.sweep != nil || !s.serving || time.Since(s.sweptAt) > sweepInterval
	sentinels := s.found.sentinels
	s.mu.Unlock()

	for i := 0; i < len(sentinels) && !due; i++ {
		due = !sentinels[i].stamp.Holds(stamp.Of(sentinels[i].path))
	}
	return due, nil
}

// await waits for a sweep that began after the call. Unless whole is set, it
// gives up on one that turns out long.
func (s *strays) await(ctx context.Context, whole bool) error {
	for joined := false; ; joined = true {
		sweep, started := s.start()
		enough := sweep.enough
		if whole {
			enough = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-enough:
			return nil
		case <-sweep.done:
		}
		if started || joined {
			return sweep.err
		}
	}
}

// start returns the sweep under way, starting one if there is none.
func (s *strays) start() (_ *sweep, started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweep != nil {
		return s.sweep, false
	}
	next := &sweep{enough: make(chan struct{}), done: make(chan struct{}), err: s.ctx.Err()}
	if next.err != nil {
		close(next.done)
		return next, true
	}
	s.sweep, s.sweptAt = next, time.Now()
	s.sweeps.Go(func() {
		defer close(next.done)
		next.err = s.run(sync.OnceFunc(func() { close(next.enough) }))
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.sweep = nil; next.err != nil {
			s.sweptAt = time.Time{}
		}
	})
	return next, true
}

func (s *strays) run(enough func()) (err error) {
	defer func() { // it must fail the requests that wait, as their own would, and not the service
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in the search for rollouts: %v\n%s", cause, debug.Stack())
		}
	}()
	l, err := s.home.rowsOnly(s.ctx)
	if err != nil {
		return err
	}
	if _, err := s.due(s.ctx, l.state); err != nil {
		return err
	}
	s.mu.Lock()
	rows, lost := s.census.rows, s.rowsLost
	s.rowsLost = false
	s.mu.Unlock()
	s.sweeper.noteRows(rows, lost)
	return s.sweeper.sweep(s.ctx, l, enough)
}

func (s *strays) publish(found findings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = found
}

// watch sweeps once, and again after each file event, until ctx ends.
func (s *strays) watch(ctx context.Context) {
	var events <-chan fsnotify.Event
	var faults <-chan error
	watcher := s.newWatcher()
	if watcher != nil {
		defer watcher.Close()
		events, faults = watcher.Events, watcher.Errors
	}
	s.serve(true, watcher)
	defer s.serve(false, nil)

	for pending := time.After(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-pending:
			if _, started := s.start(); started {
				pending = nil
			} else {
				pending = time.After(eventDelay)
			}
			continue
		case event := <-events:
			if !event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
				continue // Codex appending to a rollout
			}
		case <-faults: // events were lost
		}
		s.mu.Lock()
		s.sweptAt = time.Time{}
		s.mu.Unlock()
		if pending == nil {
			pending = time.After(eventDelay)
		}
	}
}

// newWatcher returns nil where events cost too much. On macOS a watch holds a
// descriptor for each file, and on Windows it keeps the folder from being moved.
func (s *strays) newWatcher() *fsnotify.Watcher {
	if runtime.GOOS != "linux" {
		return nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		s.home.log.Debug("no file events; copied rollouts are found at each list instead", "error", err)
	}
	return watcher
}

func (s *strays) serve(serving bool, watcher *fsnotify.Watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving, s.watcher, s.watches = serving, watcher, 0
}

// watchFolder asks for a folder's events, and reports whether they will come.
func (s *strays) watchFolder(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher == nil || s.watches >= maxWatches || s.watcher.Add(path) != nil {
		return false
	}
	s.watches++
	return true
}
