package threads

import (
	"context"
	"errors"
	"slices"

	"codex-node/store"
	"codex-node/store/sqlite"
)

// view is the home as one request sees it. It is for one goroutine.
type view struct {
	list         *List
	config       store.Config
	db           sqlite.State // not Ready when the list must do without rows
	namesVersion uint64
	rowless      rowlessThreads
	files        store.Finder
	details      sharedDetails

	// These are set on first use.
	madeQueries *queries
	chosenQuery string
	loggedNames map[string]string
	blankRows   []*Thread       // in list order
	previewed   map[string]bool // by id
}

func (l *List) newView(ctx context.Context) (*view, error) {
	config, err := l.home.Config()
	if err != nil {
		return nil, err
	}
	db, err := l.home.StateDB(ctx, config)
	// With these two faults the database is sound, but of no use to us for as long as they last.
	unusable := errors.Is(err, sqlite.ErrSchema) || errors.Is(err, sqlite.ErrNeedsWriting)
	if err != nil && !unusable {
		return nil, err
	}
	if unusable || len(missingColumns(db, neededColumns)) > 0 {
		db.Ready = false
	}
	return &view{
		list:         l,
		config:       config,
		db:           db,
		namesVersion: l.names.Refresh(),
		files:        l.home.NewFinder(),
		details:      sharedDetails{},
	}, nil
}

func (v *view) queries() *queries {
	if v.madeQueries == nil {
		v.madeQueries = new(newQueries(v.db))
	}
	return v.madeQueries
}

// walk yields the threads after a position, whether or not they are shown, until
// yield returns false. Where the cache ends it reads n rows, and more each time.
func (v *view) walk(ctx context.Context, after Position, n int, yield func(*Thread) bool) error {
	revision := revision{config: v.config, rows: v.db.Version, names: v.namesVersion, rowless: v.rowless.version}
	for ctx.Err() == nil {
		next, cached := v.list.cache.after(revision, after)
		if !cached {
			var err error
			next, err = v.read(ctx, after, n)
			if err != nil {
				return err
			}
			v.list.cache.extend(revision, after, next)
			n = min(2*n, MaxBatch)
		}
		for _, thread := range next.threads {
			if !yield(thread) {
				return nil
			}
		}
		if !next.more {
			break
		}
		after = next.end
	}
	return ctx.Err()
}

// read returns about n threads after a position, with a row or without.
func (v *view) read(ctx context.Context, after Position, n int) (batch, error) {
	rows, err := v.readRows(ctx, after, n)
	if err != nil {
		return batch{}, err
	}
	// The rows come first so that a thread which gains one meanwhile is not listed twice.
	others, err := v.readRowless(ctx, after, n)
	if err != nil {
		return batch{}, err
	}
	blank, err := v.readBlankRows(ctx, after, rows, n)
	if err != nil {
		return batch{}, err
	}
	return merge(merge(rows, others), blank), nil
}

// merge joins two batches that start at one position. It ends where the first of them does.
func merge(a, b batch) batch {
	if len(b.threads) == 0 && !b.more {
		return a
	}
	merged := a
	if b.endsBefore(a) {
		merged = b
	}
	merged.threads = slices.Concat(a.threads, b.threads)
	slices.SortFunc(merged.threads, inListOrder)
	if merged.more {
		beyond := threadsAfter(merged.threads, merged.end)
		merged.threads = merged.threads[:len(merged.threads)-len(beyond)]
	}
	return merged
}

// endsBefore reports whether b stops short of threads that other covers.
func (b batch) endsBefore(other batch) bool {
	if !b.more {
		return false
	}
	return !other.more || b.end.Compare(other.end) < 0
}

func inListOrder(a, b *Thread) int { return a.Compare(b.Position) }

// batchAfter returns the first n threads after a position. It takes them in list order.
func batchAfter(threads []*Thread, after Position, n int) batch {
	threads = threadsAfter(threads, after)
	if len(threads) <= n {
		return batch{threads: threads}
	}
	return batch{threads: threads[:n], more: true, end: threads[n-1].Position}
}

// readRowless returns the next n of the threads that were found without a row,
// less those that Codex has given one since.
func (v *view) readRowless(ctx context.Context, after Position, n int) (batch, error) {
	next := batchAfter(v.rowless.threads, after, n)
	found := next.threads
	next.threads = nil
	ids := make([]string, len(found))
	for i, thread := range found {
		ids[i] = thread.ID
	}
	stillRowless, err := v.withoutRows(ctx, ids)
	for _, thread := range found {
		if stillRowless[thread.ID] {
			next.threads = append(next.threads, v.complete(thread))
		}
	}
	return next, err
}

// complete adds to a thread without a row what its rollout does not say.
func (v *view) complete(found *Thread) *Thread {
	name := v.loggedName(found.ID)
	if found.ModelProvider != "" && name == "" {
		return found
	}
	thread := *found
	if thread.Paginated || name != thread.Title {
		thread.setTitle(name, thread.Title)
	}
	if thread.ModelProvider == "" {
		details := *thread.Details
		details.ModelProvider = v.config.Provider
		thread.Details = v.details.get(details)
	}
	return &thread
}

// find returns the thread with that id, shown or not, or nil.
func (v *view) find(ctx context.Context, id string) (*Thread, error) {
	thread, err := v.readRow(ctx, id)
	if thread != nil || err != nil || !store.IsUUID(id) {
		return thread, err
	}
	rowless, err := v.withoutRows(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if rowless[id] {
		thread, err = v.list.rowless.find(ctx, v, id)
	}
	if err != nil {
		return nil, err
	}
	if thread != nil {
		return v.complete(thread), nil
	}
	return v.readRow(ctx, id) // Codex may have added the row since we first looked
}

// isShown is the final check of a thread, and must be asked for each answer: a
// rollout can come and go with no change to the database. Where there is no
// telling whether the rollout exists, the row is believed; but a thread that might
// be OpenClaw's is left out.
func (v *view) isShown(ctx context.Context, t *Thread, checkOrigin bool) bool {
	exists, err := v.files.HasRollout(t.File)
	if err == nil && !exists {
		return false
	}
	if !checkOrigin {
		return true
	}
	hidden, err := v.list.IsOpenClaws(ctx, t)
	return err == nil && !hidden
}
