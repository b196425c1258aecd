package catalog

import (
	"context"
	"errors"

	"codex-node/nodecmd/request"
	"codex-node/store/search"
)

// SearchResult is a thread that a search found.
type SearchResult struct {
	ThreadID string `json:"threadId"`
	Title    string `json:"title"`
	Cwd      string `json:"cwd"`
	// UpdatedAt is in Unix seconds.
	UpdatedAt int64          `json:"updatedAt"`
	Matches   []search.Match `json:"matches"`
}

// SearchPage is a [search.Answer] as it is shown.
type SearchPage struct {
	Results []SearchResult
	// More says that a query which skips these results too would find more.
	More bool
	// The page is complete if both of these are zero. They count the threads for which the
	// query's budget left no time, and those whose rollouts cannot be read.
	Unsearched, Unreadable int
}

// SetSearchCache says where the search index is kept. Call it before any other method.
// Without it, each search reads the threads themselves.
func (c *Catalog) SetSearchCache(dir string, readOnly bool) {
	c.Searcher = search.New(c.Home, c.List, search.Cache{Dir: dir, ReadOnly: readOnly})
}

// Search finds threads by what their transcripts show, best first.
func (c *Catalog) Search(ctx context.Context, query search.Query) (SearchPage, error) {
	answer, err := c.Searcher.Search(ctx, query)
	if errors.Is(err, search.ErrNoTerms) || errors.Is(err, search.ErrLongQuery) {
		return SearchPage{}, request.Invalid("%v", err)
	}
	if err != nil {
		return SearchPage{}, Explain(err)
	}
	page := SearchPage{More: answer.More, Unsearched: answer.Unsearched, Unreadable: answer.Unreadable}
	for _, result := range answer.Results {
		t := result.Thread
		page.Results = append(page.Results, SearchResult{ThreadID: t.ID, Title: t.Title, Cwd: t.Cwd, UpdatedAt: t.UpdatedAt().Unix(), Matches: result.Matches})
	}
	return page, nil
}

// KeepSearchIndex keeps the index current at low priority until ctx ends. Unless always is
// set, it waits for a search to make one.
func (c *Catalog) KeepSearchIndex(ctx context.Context, always bool) { c.Searcher.Keep(ctx, always) }
