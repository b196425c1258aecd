// Package search finds the threads of a Codex home by what their transcripts show.
//
// An answer always comes from the rollouts. The index only says which of a thread's
// items are worth reading, and only while the thread's files are as it saw them. Any
// other thread is indexed first or, where that cannot be done, read in full. So
// whatever happens to the index costs time, and never an answer.
//
// The index cuts a thread's text into blocks of some kilobytes. For each it keeps a
// Bloom filter of its n-grams, and the places of its items: their offsets in the
// rollouts. A run is a few consecutive blocks of one thread, and a segment is a file of
// many runs.
package search

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"codex-node/store"
	"codex-node/store/history"
	"codex-node/store/paths"
	"codex-node/store/threads"
)

const (
	// maxWorkers is how many threads a search reads at once. Each takes up to about
	// 10 MiB for a compressed rollout.
	maxWorkers = 4
	// maxSearches is how many searches run at once. Others wait.
	maxSearches = 2
)

// Cache says where the index is kept.
type Cache struct {
	// Dir is the program's cache folder. Without one, every search reads the threads.
	Dir string
	// ReadOnly has a search use the index as it is, and write nothing.
	ReadOnly bool
}

// Searcher searches one home. It is safe for concurrent use, and keeps nothing of the
// index in memory between searches.
type Searcher struct {
	home     *store.Home
	list     *threads.List
	history  history.Locator
	folder   folder
	readOnly bool
	searches *semaphore.Weighted
}

// New does not read the home or the index yet.
func New(home *store.Home, list *threads.List, cache Cache) *Searcher {
	if cache.Dir != "" {
		if _, err := programVersion(); err != nil {
			home.Log.Warn("searches use no index, since the program cannot read its own file", "error", err)
			cache.Dir = ""
		}
	}
	return &Searcher{
		home:     home,
		list:     list,
		history:  history.NewLocator(home),
		folder:   folderOf(cache.Dir, home.Dir),
		readOnly: cache.ReadOnly || cache.Dir == "",
		searches: semaphore.NewWeighted(maxSearches),
	}
}

// Query says what to look for.
type Query struct {
	// Terms are words or phrases, all of which must occur somewhere in a thread.
	Terms []string
	// Folders, if there are any, leave out the threads that work neither in nor below one of them.
	Folders []string
	// MatchPlace lets a term occur in the thread's id or folder too.
	MatchPlace bool
	// Limit is how many results are wanted, after the best Skip.
	Limit, Skip int
	// Budget, if set, is how long the search may take. It then answers with what it has.
	Budget time.Duration
	// Progress, if set, is told how many threads have been read in full, of how many that
	// the index lacks. The calls do not overlap.
	Progress func(done, total int)
}

// Answer is what a search found.
type Answer struct {
	// Results has first the threads with every term in the title, then those with the
	// terms together, then the rest. Each group has the newest first.
	Results []Result
	// More says that the limit left results out.
	More bool
	// Unsearched counts the threads that might have been among the results, but for which
	// the budget left no time. Unreadable counts those whose rollouts could not be read.
	Unsearched, Unreadable int
}

// Result is a thread that matches.
type Result struct {
	Thread *threads.Thread
	// Matches has the best first.
	Matches []Match

	rank rank
}

// Search answers a query. Its error is [ErrNoTerms], [ErrLongQuery], the list's or the context's.
func (s *Searcher) Search(ctx context.Context, query Query) (Answer, error) {
	terms, err := parseTerms(query.Terms)
	if err != nil {
		return Answer{}, err
	}
	// Indexing leaves a third of the budget for reading what the index names.
	indexing, stopIndexing := withBudget(ctx, query.Budget*2/3)
	defer stopIndexing()
	reading, stopReading := withBudget(ctx, query.Budget)
	defer stopReading()
	if err := s.searches.Acquire(ctx, 1); err != nil {
		return Answer{}, err
	}
	defer s.searches.Release(1)

	x := newIndex(s.folder, terms)
	defer x.close()
	all, err := s.loadAndList(ctx, x, func(e *entry) {
		if m := newMatcher(e.thread, terms, query.MatchPlace); m.found != 0 {
			e.labelled = new(m)
		}
	})
	if err != nil {
		return Answer{}, err
	}
	wanted := within(all, query.Folders)
	if !s.readOnly {
		s.update(indexing, x, all, wanted, updateOptions{workers: workers(), progress: query.Progress})
	}
	// One result more than is wanted tells whether there are more.
	needed := min(query.Skip, len(wanted)) + min(query.Limit, len(wanted)) + 1
	answer := s.rankThreads(reading, candidates(wanted, terms), needed, query.Progress)
	if !s.readOnly {
		x.discardDamaged()
	}
	answer.Results = answer.Results[min(query.Skip, len(answer.Results)):]
	if len(answer.Results) > query.Limit {
		answer.Results, answer.More = answer.Results[:query.Limit], true
	}
	return answer, ctx.Err()
}

func workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// withBudget takes a budget of zero for no limit.
func withBudget(ctx context.Context, budget time.Duration) (context.Context, context.CancelFunc) {
	if budget == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, budget)
}

// within returns the threads that work in or below any of the folders, or all if there are none.
func within(all []*entry, folders []string) []*entry {
	if len(folders) == 0 {
		return all
	}
	parents := make([]paths.Folder, len(folders))
	for i, folder := range folders {
		parents[i] = paths.NewFolder(folder)
	}
	var kept []*entry
	isWithinByCwd := map[string]bool{} // many threads share a folder
	for _, e := range all {
		isWithin, known := isWithinByCwd[e.thread.Cwd]
		if !known {
			isWithin = slices.ContainsFunc(parents, paths.NewFolder(e.thread.Cwd).IsWithin)
			isWithinByCwd[e.thread.Cwd] = isWithin
		}
		if isWithin {
			kept = append(kept, e)
		}
	}
	return kept
}

func compareResults(a, b Result) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), a.Thread.Compare(b.Thread.Position))
}
