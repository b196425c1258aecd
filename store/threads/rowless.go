package threads

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"codex-node/store"
)

const (
	// listBudget is how much new work a list does itself: a few milliseconds of
	// names, or a home of 200 rollouts with no database. It is counted and not
	// timed, so that what a first list holds does not depend on the machine's load.
	listBudget = 1024
	noBudget   = math.MaxInt
	// laterPageReuse is how long after a scan the later pages of a list do without another.
	laterPageReuse = time.Second
)

// rowless keeps track of the rollouts that have no row. Each list scans for them,
// which in an unchanged home costs a stat of each such rollout, and of each folder
// unless a [store.SessionsWatch] vouches for them.
// In a service, a list that meets much that is new leaves the rest to [List.Run].
type rowless struct {
	// catchUp asks Run to finish a scan.
	catchUp chan struct{}

	scanning *semaphore.Weighted // guards scanner
	scanner  scanner

	mu         sync.Mutex
	found      rowlessThreads
	scannedAt  time.Time
	running    bool // Run is there to catch up
	catchingUp bool
}

// rowlessThreads is what the scans have found so far. It is never modified.
type rowlessThreads struct {
	version uint64
	threads []*Thread // in list order
	// blankTitles has a title for each rollout that has turns and a blank row, by file.
	blankTitles map[string]string
}

func newRowless() *rowless {
	return &rowless{catchUp: make(chan struct{}, 1), scanning: semaphore.NewWeighted(1)}
}

// Run does the long searches for rollouts without a row, until ctx ends. Without
// it, each list waits for the whole search.
func (l *List) Run(ctx context.Context) {
	r := l.rowless
	watch := l.home.WatchSessions()
	defer watch.Close()
	r.setWatch(watch)
	defer r.setWatch(nil)
	r.update(func() { r.running = true })
	defer r.update(func() { r.running, r.catchingUp = false, false })
	// Starting now, with no list waiting, makes it likely that the first list is whole.
	if v, err := l.newView(ctx); err == nil {
		_, _ = r.forList(ctx, v, Query{}) // a fault will show in the first list
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.catchUp:
		}
		if err := l.catchUp(ctx); err != nil && ctx.Err() == nil {
			l.home.Log.Warn("the search for rollouts without a row failed; the next list starts another", "error", err)
		}
		r.update(func() { r.catchingUp = false })
	}
}

func (r *rowless) setWatch(watch *store.SessionsWatch) {
	_ = r.scanning.Acquire(context.Background(), 1) // fails only with its context
	defer r.scanning.Release(1)
	r.scanner.watch = watch
}

// catchUp scans with a budget that doubles, so that lists fill in as it goes.
func (l *List) catchUp(ctx context.Context) error {
	for budget := 2 * listBudget; ; budget *= 2 {
		v, err := l.newView(ctx)
		if err != nil {
			return err
		}
		_, err = l.rowless.scan(ctx, v, scope{budget: budget})
		if !errors.Is(err, errBudgetSpent) {
			return err
		}
	}
}

// forList returns all the threads without a row. Only for the top of the list, where
// that takes much work and Run is there to do it, does it return those found so far.
// A search or a later page would take a thread that is not among them for missing.
func (r *rowless) forList(ctx context.Context, v *view, query Query) (rowlessThreads, error) {
	r.mu.Lock()
	found, running, catchingUp := r.found, r.running, r.catchingUp
	recent := time.Since(r.scannedAt) < laterPageReuse
	r.mu.Unlock()
	laterPage := query.After.ID != ""
	switch {
	case laterPage && recent && !catchingUp && !query.Whole:
		return found, nil
	case laterPage, query.isFiltered(), query.Whole, !running:
		return r.scan(ctx, v, scope{budget: noBudget})
	case catchingUp:
		return found, nil
	}
	found, err := r.scan(ctx, v, scope{budget: listBudget})
	if !errors.Is(err, errBudgetSpent) {
		return found, err
	}
	r.update(func() { r.catchingUp = r.running })
	select {
	case r.catchUp <- struct{}{}:
	default: // another list has asked already
	}
	return found, nil
}

// find returns the thread with that id, or nil. It first reads only the rollouts that
// are named after the id. But a header may give another id than its file's name, so
// find says nil only after a whole scan.
func (r *rowless) find(ctx context.Context, v *view, id string) (*Thread, error) {
	r.mu.Lock()
	found, catchingUp := r.found, r.catchingUp
	r.mu.Unlock()
	if thread := found.thread(id); thread != nil && catchingUp {
		return thread, nil // a scan of our own would have to wait for the long one
	}
	found, err := r.scan(ctx, v, scope{budget: noBudget, id: id})
	if err != nil {
		return nil, err
	}
	if thread := found.thread(id); thread != nil && strings.Contains(thread.File, id) {
		return thread, nil
	}
	found, err = r.scan(ctx, v, scope{budget: noBudget})
	return found.thread(id), err
}

func (found rowlessThreads) thread(id string) *Thread {
	at := slices.IndexFunc(found.threads, func(t *Thread) bool { return t.ID == id })
	if at < 0 {
		return nil
	}
	return found.threads[at]
}

// scan returns what has been found when it ends, also with errBudgetSpent.
func (r *rowless) scan(ctx context.Context, v *view, scope scope) (rowlessThreads, error) {
	if err := r.scanning.Acquire(ctx, 1); err != nil {
		return rowlessThreads{}, err
	}
	defer r.scanning.Release(1)
	err := r.scanner.scan(ctx, v, scope)
	found := r.scanner.threads()
	r.update(func() {
		r.found = found
		if err == nil && scope.id == "" {
			r.scannedAt = time.Now()
		}
	})
	return found, err
}

func (r *rowless) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}
