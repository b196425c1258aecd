package catalog

import (
	"context"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store"
)

const (
	defaultRows = 50
	maxRows     = 100
	// rowBytes is what a typical row takes besides its title, folder and branch.
	rowBytes = 340
)

// ThreadQuery asks for a page of the list.
type ThreadQuery struct {
	// Search is a part of the title, in any case. Cwd is a whole folder.
	Search, Cwd string
	// Limit is at least 1.
	Limit int
	// Cursor is from a page with the same Search and Cwd.
	Cursor string
}

// ThreadPage is a page of the list. A cursor is empty where no page follows.
type ThreadPage struct {
	Rows                        []Row
	NextCursor, BackwardsCursor string
}

// ListThreads answers codex.appServer.threads.list.v1.
func (c *Catalog) ListThreads(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	query := ThreadQuery{
		Limit:  p.Int("limit", 1, maxRows, defaultRows),
		Cursor: p.String("cursor", maxCursor),
		Search: p.String("searchTerm", maxLabel),
		Cwd:    p.String("cwd", maxCwd),
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	page, err := c.Threads(ctx, query)
	if err != nil {
		return nil, err
	}
	size := rowBytes // for the cursors
	for _, row := range page.Rows {
		size += rowBytes + len(row.Name) + len(row.FallbackName) + len(row.Cwd) + len(row.GitBranch)
	}
	out := append(make([]byte, 0, size), `{"sessions":[`...)
	for i := range page.Rows {
		out = page.Rows[i].appendJSON(appendComma(out))
	}
	return closePage(out, page.NextCursor, page.BackwardsCursor), nil
}

// Threads returns a page of the list, newest first.
func (c *Catalog) Threads(ctx context.Context, query ThreadQuery) (ThreadPage, error) {
	wanted := newFilter(strings.TrimSpace(query.Search), query.Cwd)
	scope := scope{"threads", wanted.term, wanted.cwd}
	var cursor listCursor
	if query.Cursor != "" {
		if err := scope.decode(query.Cursor, &cursor); err != nil {
			return ThreadPage{}, err
		}
	}
	found, err := c.page(ctx, wanted, cursor, query.Limit)
	if err != nil {
		return ThreadPage{}, Explain(err)
	}
	page := ThreadPage{Rows: make([]Row, len(found.rows))}
	for i, e := range found.rows {
		page.Rows[i] = e.row(found.list.Status(ctx, e.Ref))
	}
	if len(found.rows) == 0 {
		return page, nil
	}
	if last := found.rows[len(found.rows)-1]; found.hasNext {
		page.NextCursor = scope.encode(listCursor{RecencyMs: last.RecencyMs, ID: last.ID})
	}
	if first := found.rows[0]; found.hasPrevious {
		page.BackwardsCursor = scope.encode(listCursor{RecencyMs: first.RecencyMs, ID: first.ID, Backwards: true})
	}
	return page, nil
}

type entryPage struct {
	list                 *store.List
	rows                 []*entry
	hasPrevious, hasNext bool
}

func (c *Catalog) page(ctx context.Context, wanted filter, cursor listCursor, limit int) (entryPage, error) {
	list, err := c.home.List(ctx)
	if err != nil {
		return entryPage{}, err
	}
	page := entryPage{list: list, rows: make([]*entry, 0, min(limit, maxRows)), hasPrevious: cursor.ID != ""}
	if page.hasPrevious {
		list.Continued()
	}
	if cursor.Backwards {
		return c.pageBefore(ctx, page, wanted, cursor.position(), limit)
	}
	batch := store.MaxBatch
	if wanted == (filter{}) {
		batch = min(batch-1, limit) + 1 // one more tells whether a page follows
	}
	for e, err := range c.matches(ctx, list, wanted, cursor.position(), batch) {
		if page.hasNext = len(page.rows) == limit; page.hasNext || err != nil {
			return page, err
		}
		page.rows = append(page.rows, e)
	}
	return page, ctx.Err()
}

// pageBefore walks from the top, which is simple, and fast enough for a cursor
// that the sidebar never uses.
func (c *Catalog) pageBefore(ctx context.Context, page entryPage, wanted filter, end store.Position, limit int) (entryPage, error) {
	page.hasPrevious = false
	for e, err := range c.matches(ctx, page.list, wanted, store.Position{}, store.MaxBatch) {
		if page.hasNext = err == nil && e.Compare(end) >= 0; page.hasNext || err != nil {
			return page, err
		}
		if page.rows = append(page.rows, e); len(page.rows) > limit {
			page.rows, page.hasPrevious = page.rows[1:], true
		}
	}
	return page, ctx.Err()
}

// matches yields the threads after a position that are wanted and shown.
func (c *Catalog) matches(ctx context.Context, list *store.List, wanted filter, after store.Position, batch int) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for ctx.Err() == nil {
			s, entries, err := c.rows.after(ctx, list, after, batch)
			if err != nil {
				yield(nil, err)
				return
			}
			for entries = wanted.next(entries); len(entries) > 0; entries = wanted.next(entries[1:]) {
				if list.Shows(ctx, entries[0].Ref) && !yield(&entries[0], nil) {
					return
				}
			}
			if s.final {
				return
			}
			after, batch = s.last, min(2*batch, store.MaxBatch)
		}
	}
}
