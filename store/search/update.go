package search

import (
	"cmp"
	"context"
	"slices"
	"time"

	"codex-node/store/rollout"
)

// segmentColumns is how many columns a segment is saved at. That is 4 MiB of memory, and
// the work of under a second, which is all that a killed process loses.
const segmentColumns = 1024

type updateOptions struct {
	workers int
	// throttled sleeps after each piece of work for as long as it took.
	throttled bool
	progress  func(done, total int)
}

// update indexes those of the wanted threads that need it, newest first, and compacts the
// index. It sets the runs of all. A fault ends it early and leaves some without runs.
func (s *Searcher) update(ctx context.Context, x *index, all, wanted []*entry, options updateOptions) {
	if !slices.ContainsFunc(wanted, isStale) && x.planCompaction(all).isEmpty() {
		return
	}
	unlock, err := x.folder.lock()
	if err != nil {
		s.home.Log.Debug("the search index is not updated", "error", err)
		return
	}
	defer unlock()
	reload := func() {
		if x.load() {
			s.findRuns(context.WithoutCancel(ctx), x, all)
		}
	}
	reload() // another process may have held the lock until now

	u := &updater{Searcher: s, updateOptions: options, index: x, writer: writer{folder: x.folder}}
	err = u.indexAll(ctx, staleOf(wanted))
	reload()
	if ctx.Err() == nil { // also after a fault, since it makes room on a full disk
		indexed := slices.DeleteFunc(slices.Clone(wanted), isStale)
		err = cmp.Or(err, x.compact(x.planCompaction(all)))
		reload()
		err = cmp.Or(err, u.indexAll(ctx, staleOf(indexed))) // the compaction may have dropped some
		reload()
	}
	if err != nil {
		s.home.Log.Debug("the search index cannot be written", "error", err)
	}
}

func isStale(e *entry) bool { return e.runs == nil }

func staleOf(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !isStale(e) })
}

type updater struct {
	*Searcher
	updateOptions
	index  *index
	writer writer
}

// indexAll returns the fault that stopped the writing, if any. A thread that cannot be read
// is passed over: the search meets it again, and counts it.
func (u *updater) indexAll(ctx context.Context, stale []*entry) error {
	indexed := progress{report: u.progress, total: len(stale)}
	inParallel(u.workers, stale, func(e *entry) {
		if ctx.Err() != nil || u.writer.failure() != nil {
			return
		}
		if err := u.indexThread(ctx, e); err != nil {
			u.home.Log.Debug("a thread is not indexed", "thread", e.thread.ID, "error", err)
		}
		indexed.step()
	})
	return u.writer.flush()
}

// indexThread makes the runs that the index lacks of a thread.
func (u *updater) indexThread(ctx context.Context, e *entry) error {
	throttle := u.newThrottle(ctx)
	defer throttle()
	files, err := u.history.Files(ctx, e.thread.File)
	if err != nil {
		return err
	}
	// The state is taken before the reading, so that what is written meanwhile is a change.
	e.newest = newestSource(u.home, e.thread.File)
	next := run{thread: e.key, ancestors: files[:len(files)-1]}
	next.source = e.newest.withAll(u.home, next.ancestors)
	seed, hasGrown := u.index.seedFor(e.key, next.source)
	if !hasGrown { // a growing thread will be read again soon, so its rollouts stay cached
		defer u.history.Forget(files)
	}
	contents, err := u.history.Contents(ctx, files)
	if err != nil {
		return err
	}
	next.seed = seed
	next.from, contents = u.index.skipIndexed(seed, contents)

	b := newRunBuilder(next)
	err = u.readItems(ctx, files, contents, "", func(file int, item rollout.Item, p passage) bool {
		b.add(file, item, p.text)
		if b.isFull() {
			u.writer.add(b.finish(false))
			throttle()
		}
		return u.writer.failure() == nil
	})
	if err == nil {
		u.writer.add(b.finish(true))
	}
	return err
}

// newThrottle returns a function that sleeps for as long as the work since its last call
// took. It does nothing unless the update is throttled.
func (u *updater) newThrottle(ctx context.Context) func() {
	began := time.Now()
	return func() {
		if u.throttled {
			sleep(ctx, time.Since(began))
			began = time.Now()
		}
	}
}

// seedFor returns the seed of the thread's latest runs if its files have only grown since,
// and otherwise one that no run has.
func (x *index) seedFor(thread uint64, now source) (seed uint64, hasGrown bool) {
	runs := x.byThread[thread]
	if len(runs) > 0 {
		latest := slices.MaxFunc(runs, func(a, b *run) int {
			return cmp.Or(cmp.Compare(a.source.modTime, b.source.modTime), cmp.Compare(a.source.size, b.source.size))
		})
		if now.continues(latest.source) {
			return latest.seed, true
		}
	}
	return hashNumber(thread, now.state), false
}

// skipIndexed returns the items that follow the longest chain of runs which is still true,
// and the hash at that chain's end. A rollback, or a call that has got its result, changes
// the hash from there on.
func (x *index) skipIndexed(seed uint64, contents [][]rollout.Item) (from uint64, rest [][]rollout.Item) {
	from, rest = seed, slices.Clone(contents)
	hash := seed
	var place []byte
	for file, items := range contents {
		for i, item := range items {
			place = appendPlace(place[:0], file, item)
			hash = hashString(hash, place)
			if r := x.byEnd[hash]; r != nil && r.from == from {
				clear(rest[:file])
				from, rest[file] = hash, items[i+1:]
			}
		}
	}
	return from, rest
}
