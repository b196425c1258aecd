package catalog

import (
	"bytes"
	"context"
	"runtime"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	defaultEntries = 20
	maxEntries     = 50
	// maxPageBytes is the Gateway's limit on a page, once escaped as a string,
	// less what the cursors and the wrapping take.
	maxPageBytes = 20<<20 - 16<<10
	// maxIDBytes bounds the id of a turn or an item, which is short unless damaged.
	maxIDBytes = 4 << 10
)

// HistoryQuery asks for a page of a thread, newest first.
type HistoryQuery struct {
	ThreadID string
	// Limit is at least 1. A page that would be too large holds fewer.
	Limit  int
	Cursor string
	// Permit is told how large the page grows. It may be nil.
	Permit *request.Permit
}

func parseHistoryQuery(params []byte, permit *request.Permit) (HistoryQuery, error) {
	p := request.Parse(params)
	query := HistoryQuery{
		ThreadID: p.Required("threadId", threads.MaxID),
		Limit:    p.Int("limit", 1, maxEntries, defaultEntries),
		Cursor:   p.String("cursor", maxCursor),
		Permit:   permit,
	}
	return query, p.Err()
}

// read calls page with the place that the query starts at, perhaps several times:
// see [history.Reader.Read].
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

func cutID(id string) string { return text.Head(id, maxIDBytes) }

// pageOptions send items out as they are. They were checked when they were read.
var pageOptions = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// newPageBuffer returns a buffer for a page whose entries take about size bytes. The
// encoder writes straight into it, and would copy one that is over four fifths full.
func newPageBuffer(size int) *bytes.Buffer {
	const cursorBytes = 2 << 10 // for both, at their usual length
	if size > maxPageBytes/2 {
		// Only one such page is in use at a time, but the one before may not have been
		// collected yet. A run of them would then take three times the memory.
		runtime.GC()
	}
	return bytes.NewBuffer(make([]byte, 0, size+size/4+cursorBytes))
}

// escapedSize returns how long some JSON is inside a JSON string.
func escapedSize(value []byte) int {
	size := len(value)
	for _, special := range [...]byte{'"', '\\', '\n', '\r', '\t'} {
		size += bytes.Count(value, []byte{special})
	}
	return size
}

// escapedTextSize returns how long a text is as a JSON string inside a JSON string,
// without its quotes. It may err high by a little.
func escapedTextSize(s string) int {
	size := len(s)
	for i := range len(s) {
		size += int(escapeGrowth[s[i]])
	}
	return size
}

// escapeGrowth is how many bytes each byte gains when it is escaped twice.
var escapeGrowth = [256]uint8{
	6, 6, 6, 6, 6, 6, 6, 6, 2, 2, 2, 6, 2, 2, 6, 6,
	6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6,
	'"': 3, '\\': 3,
}
