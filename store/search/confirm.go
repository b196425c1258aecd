package search

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rollout"
	"codex-node/store/threads"
)

// maxAttempts is how often a thread is read while Codex keeps moving or rewriting its files.
const maxAttempts = 4

// A candidate is a thread that its labels and the index do not rule out.
type candidate struct {
	*entry
	// start has seen the thread's labels and nothing else.
	start matcher
	// best is the best rank that the thread can turn out to have.
	best rank
}

// candidates returns them in the order in which to read them: the most promising first,
// but those that must be read in full last, since the others may make that needless.
func candidates(entries []*entry, terms []string) []*candidate {
	// A transcript leaves the thread's folder out of a changed path, or a word of the folder
	// would match every change. It stays in for a term that may be a pasted path, and for a
	// phrase, which the index has seen only with whole paths.
	mayBeWholePath := strings.ContainsAny(strings.Join(terms, ""), `/\ `)
	var indexed, others []*candidate
	for _, e := range entries {
		m := matcher{terms: terms}
		if e.labelled != nil {
			m = *e.labelled
		}
		if !mayBeWholePath {
			m.folder = e.thread.Cwd
		}
		if e.runs == nil {
			others = append(others, &candidate{e, m, min(m.rank(), together)})
			continue
		}
		if best := e.bestRank(m); best != noMatch {
			indexed = append(indexed, &candidate{e, m, best})
		}
	}
	byRank := func(a, b *candidate) int { return cmp.Compare(a.best, b.best) }
	slices.SortStableFunc(indexed, byRank)
	slices.SortStableFunc(others, byRank)
	return append(indexed, others...)
}

// bestRank returns the rank that a thread has if it holds every term that its filters allow.
func (e *entry) bestRank(m matcher) rank {
	for _, r := range e.runs {
		for block := 0; block < r.blocks && !m.together; block++ {
			terms := r.termsIn(block)
			m.found |= terms
			m.together = terms == allOf(m.terms)
		}
	}
	return m.rank()
}

// rankThreads reads candidates until the best n results are certain.
func (s *Searcher) rankThreads(ctx context.Context, candidates []*candidate, n int, report func(done, total int)) Answer {
	read := progress{report: report}
	for _, c := range candidates {
		if c.runs == nil {
			read.total++
		}
	}
	var mu sync.Mutex
	var answer Answer
	mayBeAmongBest := func(c *candidate) bool {
		mu.Lock()
		defer mu.Unlock()
		return len(answer.Results) < n || compareResults(Result{Thread: c.thread, rank: c.best}, answer.Results[n-1]) < 0
	}
	inParallel(workers(), candidates, func(c *candidate) {
		if c.runs == nil {
			defer read.step()
		}
		if !mayBeAmongBest(c) {
			return
		}
		m, err := s.match(ctx, c)
		result := m.result(c.thread)
		if result.rank != noMatch {
			// The budget does not apply here, or its end would cost a result that is in hand.
			hidden, originErr := s.list.IsOpenClaws(context.WithoutCancel(ctx), c.thread)
			if hidden || originErr != nil {
				result.rank, err = noMatch, originErr
			}
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case errors.Is(err, threads.ErrNotListed):
			return
		case err == nil, result.rank == c.best: // reading more could not have improved the rank
		case ctx.Err() != nil:
			answer.Unsearched++
		default:
			s.home.Log.Debug("a thread cannot be searched", "thread", c.thread.ID, "error", err)
			answer.Unreadable++
		}
		if result.rank != noMatch {
			at, _ := slices.BinarySearchFunc(answer.Results, result, compareResults)
			answer.Results = slices.Insert(answer.Results, at, result)
			answer.Results = answer.Results[:min(n, len(answer.Results))]
		}
	})
	return answer
}

// match reads a candidate. After an error, the matcher has what was found until then.
func (s *Searcher) match(ctx context.Context, c *candidate) (matcher, error) {
	m := c.start
	if ctx.Err() != nil {
		return m, ctx.Err()
	}
	if c.runs != nil {
		err := s.matchBlocks(ctx, c.entry, &m)
		if err == nil || ctx.Err() != nil {
			return m, err
		}
	}
	file := c.thread.File
	for attempt := 1; ; attempt++ {
		m = c.start
		err := s.matchAll(ctx, file, &m)
		hasChanged := errors.Is(err, fs.ErrNotExist) || errors.Is(err, rollout.ErrChanged)
		if !hasChanged || attempt == maxAttempts {
			return m, err
		}
		thread, err := s.list.Thread(ctx, c.thread.ID)
		if err != nil {
			return m, err
		}
		file = thread.File
	}
}

// matchBlocks reads only the blocks that the index names, and only as many as it must.
func (s *Searcher) matchBlocks(ctx context.Context, e *entry, m *matcher) error {
	files := e.files()
	readUntil := func(terms termSet, isDone func() bool) error {
		contents, err := e.itemsWith(terms)
		if err != nil {
			return err
		}
		return s.readItems(ctx, files, contents, m.folder, func(_ int, _ rollout.Item, p passage) bool {
			m.add(p)
			return !isDone()
		})
	}
	if err := readUntil(allOf(m.terms), m.isFull); err != nil {
		return err
	}
	for _, term := range e.rarestFirst(len(m.terms)) {
		isFound := func() bool { return m.found.has(term) }
		if isFound() {
			continue
		}
		if err := readUntil(1<<term, isFound); err != nil {
			return err
		}
		if !isFound() {
			break
		}
	}
	// Had a file been replaced meanwhile, other records would have been read.
	last := e.runs[len(e.runs)-1]
	if !newestSource(s.home, e.thread.File).withAll(s.home, last.ancestors).continues(last.source) {
		return rollout.ErrChanged
	}
	return nil
}

// rarestFirst orders the terms by how many blocks may have them, since the rarest is the
// quickest to be found absent. It leaves out a lone term, whose blocks have all the terms.
func (e *entry) rarestFirst(terms int) []int {
	if terms == 1 {
		return nil
	}
	order, blocks := make([]int, terms), make([]int, terms)
	for term := range terms {
		order[term] = term
		for _, r := range e.runs {
			blocks[term] += r.countBlocksWith(1 << term)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(blocks[a], blocks[b]) })
	return order
}

// matchAll reads a thread without the index.
func (s *Searcher) matchAll(ctx context.Context, file string, m *matcher) error {
	files, err := s.history.Files(ctx, file)
	if err != nil {
		return err
	}
	defer s.history.Forget(files)
	contents, err := s.history.Contents(ctx, files)
	if err != nil {
		return err
	}
	return s.readItems(ctx, files, contents, m.folder, func(_ int, _ rollout.Item, p passage) bool {
		m.add(p)
		return !m.isFull()
	})
}

// readItems visits the items that contents lists for each file, until visit returns false.
// folder is that of [passageOf].
func (s *Searcher) readItems(ctx context.Context, files []string, contents [][]rollout.Item, folder string, visit func(file int, item rollout.Item, p passage) bool) error {
	goOn := true
	for file, items := range contents {
		if len(items) == 0 {
			continue
		}
		err := rollout.ReadEach(ctx, s.home.Path(files[file]), items, func(item rollout.Item, content jsontext.Value) bool {
			goOn = visit(file, item, passageOf(content, folder))
			return goOn
		})
		if err != nil || !goOn {
			return err
		}
	}
	return nil
}
