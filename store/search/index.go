package search

import (
	"context"
	"slices"

	"codex-node/store"
	"codex-node/store/threads"
)

// An index is the segments of a folder, opened for one search.
type index struct {
	folder folder
	probes []probe // one for each term

	segments []*segment
	// unusable names the segments that are damaged, or that another build has left.
	unusable []string
	byThread map[uint64][]*run
	// byEnd has the runs that others may follow, by the hash at their end.
	byEnd map[uint64]*run
}

func newIndex(f folder, terms []string) *index {
	x := &index{folder: f}
	for _, term := range terms {
		x.probes = append(x.probes, probeOf(term))
	}
	return x
}

// load opens the segments that the folder has now, and reports whether they have changed.
func (x *index) load() (changed bool) {
	opened := map[string]*segment{}
	for _, s := range x.segments {
		opened[s.name] = s
	}
	before := x.segments
	x.segments, x.unusable = nil, x.folder.expiredSegments()
	for _, name := range x.folder.segments() {
		s := opened[name]
		delete(opened, name)
		var err error
		if s == nil {
			s, err = openSegment(x.folder.path(name), name, x.probes)
		}
		if err != nil {
			x.unusable = append(x.unusable, name)
			continue
		}
		x.segments = append(x.segments, s)
	}
	for _, gone := range opened {
		_ = gone.file.Close() // it was only read
	}
	if slices.Equal(before, x.segments) {
		return false
	}
	x.byThread, x.byEnd = map[uint64][]*run{}, map[uint64]*run{}
	for _, s := range x.segments {
		for _, r := range s.runs {
			x.byThread[r.thread] = append(x.byThread[r.thread], r)
			if !r.isLast {
				x.byEnd[r.to] = r
			}
		}
	}
	return true
}

func (x *index) close() {
	for _, s := range x.segments {
		_ = s.file.Close() // it was only read
	}
}

// chain returns the runs from a thread's start to the given one, or nil if any is lost.
func (x *index) chain(last *run) []*run {
	runs := []*run{last}
	for r := last; r.from != r.seed; {
		r = x.byEnd[r.from]
		if r == nil || len(runs) > len(x.byEnd) { // only damage makes a circle
			return nil
		}
		runs = append(runs, r)
	}
	slices.Reverse(runs)
	return runs
}

// An entry is a thread with what the index has of it. It is listed, unless it turns out to be OpenClaw's.
type entry struct {
	thread *threads.Thread
	// key is a hash of its id.
	key uint64
	// newest is the state of its newest rollout, at some moment since the search began.
	newest source
	// runs covers the whole thread in that state. It is nil if the index lacks any of it.
	runs []*run
	// labelled is a matcher that has seen the thread's title, branch and the like. It is
	// nil if they have no term.
	labelled *matcher
}

// loadAndList loads the index, and returns all the listed threads, newest first. Listing
// takes most of a search's time, so a second goroutine does the other work meanwhile: it
// loads the index, finds each thread's runs, and calls prepare for it, unless that is nil.
func (s *Searcher) loadAndList(ctx context.Context, x *index, prepare func(*entry)) ([]*entry, error) {
	const backlog = 256 // batches
	listed := make(chan []*entry, backlog)
	var all []*entry
	var failure error
	list := func() {
		defer close(listed)
		sent := 0
		for thread, err := range s.list.All(ctx, threads.Query{UncheckedOrigin: true, Whole: true}) {
			if err != nil {
				failure = err
				return
			}
			all = append(all, &entry{thread: thread, key: hashString(emptyHash, thread.ID)})
			if len(all)-sent == threads.MaxBatch {
				listed <- all[sent:]
				sent = len(all)
			}
		}
		listed <- all[sent:]
	}
	load := func() {
		defer func() {
			for range listed { // or after a panic the listing would wait for ever
			}
		}()
		// Reading the folders puts them in the home's cache, where the listing will find them.
		for range s.home.Folders(store.SessionsDir) {
		}
		x.load()
		for batch := range listed {
			for _, e := range batch {
				e.newest = newestSource(s.home, e.thread.File)
				if prepare != nil {
					prepare(e)
				}
			}
			s.findRuns(ctx, x, batch)
		}
	}
	inParallel(2, []func(){list, load}, func(job func()) { job() })
	return all, failure
}

// findRuns sets the runs of each entry.
func (s *Searcher) findRuns(ctx context.Context, x *index, entries []*entry) {
	for _, e := range entries {
		e.runs = nil
		for _, r := range slices.Backward(x.byThread[e.key]) {
			if r.isLast && s.isCurrent(ctx, e, r) {
				e.runs = x.chain(r)
				break
			}
		}
	}
}

// isCurrent reports whether the thread's files are as they were when the run was made.
func (s *Searcher) isCurrent(ctx context.Context, e *entry, r *run) bool {
	if e.newest.withAll(s.home, r.ancestors) != r.source {
		return false
	}
	if len(r.ancestors) == 0 || r.ancestors[0] != "" {
		return true
	}
	// The oldest rollout was lost, and may have come back under any name.
	files, err := s.history.Files(ctx, e.thread.File)
	return err == nil && files[0] == ""
}
