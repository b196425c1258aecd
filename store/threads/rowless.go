package threads

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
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
// which in an unchanged home costs a stat of each folder and of each such rollout.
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
	r.update(func() { r.running = true })
	defer r.update(func() { r.running, r.catchingUp = false, false })
	// Starting now, with no list waiting, makes it likely that the first list is whole.
	if v, err := l.newView(ctx); err == nil {
		_, _ = r.forList(ctx, v, false) // a fault will show in the first list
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

// catchUp scans with a budget that doubles, so that lists fill in as it goes.
func (l *List) catchUp(ctx context.Context) error {
	for budget := 2 * listBudget; ; budget *= 2 {
		v, err := l.newView(ctx)
		if err != nil {
			return err
		}
		_, err = l.rowless.scan(ctx, v, budget)
		if !errors.Is(err, errBudgetSpent) {
			return err
		}
	}
}

// forList returns all the threads without a row where that takes little work, or
// Run is not there to do it; otherwise those found so far.
func (r *rowless) forList(ctx context.Context, v *view, laterPage bool) (rowlessThreads, error) {
	r.mu.Lock()
	found, running, catchingUp := r.found, r.running, r.catchingUp
	recent := time.Since(r.scannedAt) < laterPageReuse
	r.mu.Unlock()
	switch {
	case catchingUp, laterPage && recent:
		return found, nil
	case !running:
		return r.scan(ctx, v, noBudget)
	}
	found, err := r.scan(ctx, v, listBudget)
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

// find returns the thread with that id, or nil. It says nil only after a whole scan.
func (r *rowless) find(ctx context.Context, v *view, id string) (*Thread, error) {
	found, err := r.forList(ctx, v, false)
	if err != nil {
		return nil, err
	}
	if thread := found.thread(id); thread != nil {
		return thread, nil
	}
	found, err = r.scan(ctx, v, noBudget)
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
func (r *rowless) scan(ctx context.Context, v *view, budget int) (rowlessThreads, error) {
	if err := r.scanning.Acquire(ctx, 1); err != nil {
		return rowlessThreads{}, err
	}
	defer r.scanning.Release(1)
	err := r.scanner.scan(ctx, v, budget)
	found := r.scanner.threads()
	r.update(func() {
		r.found = found
		if err == nil {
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
