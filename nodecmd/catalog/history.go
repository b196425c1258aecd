package catalog

import (
	"bytes"
	"context"

	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/threads"
)

const (
	defaultEntries = 20
	maxEntries     = 50
	// maxPageBytes is the Gateway's limit on a page, once escaped as a string,
	// less room for the cursors and the wrapping.
	maxPageBytes = 20<<20 - 16<<10
)

// HistoryQuery asks for a page of a thread, newest first.
type HistoryQuery struct {
	ThreadID string
	// Limit is at least 1. A page that would be too large holds fewer.
	Limit  int
	Cursor string
}

func parseHistoryQuery(params []byte) (HistoryQuery, error) {
	p := request.Parse(params)
	query := HistoryQuery{
		ThreadID: p.Required("threadId", threads.MaxID),
		Limit:    p.Int("limit", 1, maxEntries, defaultEntries),
		Cursor:   p.String("cursor", maxCursor),
	}
	return query, p.Err()
}

// read calls page with the place that the query starts at, and again if Codex
// changes the thread's files meanwhile.
func (c *Catalog) read(ctx context.Context, query HistoryQuery, scope scope, page func(*history.History, history.Place) error) error {
	return Explain(c.History.Read(ctx, query.ThreadID, func(h *history.History) error {
		if query.Cursor == "" {
			return page(h, h.Newest())
		}
		var cursor historyCursor
		if err := scope.decode(query.Cursor, &cursor); err != nil {
			return err
		}
		place, err := h.Find(ctx, history.Place(cursor))
		if err != nil {
			return err
		}
		return page(h, place)
	}))
}

// escapedSize returns how long some JSON is inside a JSON string.
func escapedSize(value []byte) int {
	size := len(value)
	for _, special := range [...]byte{'"', '\\', '\n', '\r', '\t'} {
		size += bytes.Count(value, []byte{special})
	}
	return size
}
