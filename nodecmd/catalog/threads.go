package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/request"
	"codex-node/store/paths"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	defaultRows = 50
	maxRows     = 100
)

// ThreadQuery asks for a page of the list.
type ThreadQuery struct {
	// Search is a part of the title, in any case. Cwd is a whole folder.
	Search, Cwd string
	// Subfolders also takes the threads in folders below Cwd.
	Subfolders bool
	// Active takes only threads in which a turn runs or waits, and Waiting only those that wait.
	Active, Waiting bool
	// Limit is at least 1.
	Limit int
	// Cursor is from a page with the same Search and Cwd.
	Cursor string
}

// ThreadPage is a page of the list, as the Gateway expects it. A cursor is empty
// where no page follows.
type ThreadPage struct {
	Rows            []Row  `json:"sessions"`
	NextCursor      string `json:"nextCursor,omitzero"`
	BackwardsCursor string `json:"backwardsCursor,omitzero"`
	// Without these two, a Codex plugin later than 2026.9.5 offers no Continue.
	HomeID      string `json:"sourceHomeId"`
	CanContinue bool   `json:"canContinueCodex"`
}

// ListThreads answers codex.appServer.threads.list.v1.
func (c *Catalog) ListThreads(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	query := ThreadQuery{
		Limit:  p.Int("limit", 1, maxRows, defaultRows),
		Cursor: p.String("cursor", maxCursor),
		Search: p.String("searchTerm", threads.MaxLabel),
		Cwd:    p.String("cwd", threads.MaxCwd),
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	page, err := c.threadPage(ctx, query, false)
	if err != nil {
		return nil, err
	}
	page.HomeID, page.CanContinue = c.HomeID(), c.CanContinue
	for i := range page.Rows {
		row := &page.Rows[i]
		if strings.TrimSpace(query.Search) == "" {
			row.markTitle()
		}
		// The Gateway searches the titles again, and takes two Unicode forms for different.
		row.respell(query.Search)
		row.WaitingOn, row.Failed = "", false // these are not sent to the Gateway
	}
	return json.Marshal(&page, jsontext.AllowInvalidUTF8(true)) // an invalid byte becomes U+FFFD
}

// Threads returns a page of the list, newest first.
func (c *Catalog) Threads(ctx context.Context, query ThreadQuery) (ThreadPage, error) {
	return c.threadPage(ctx, query, true)
}

// threadPage says what each wait is for only if describe is set, since that may take a question to the daemon.
func (c *Catalog) threadPage(ctx context.Context, query ThreadQuery, describe bool) (ThreadPage, error) {
	wanted := threads.Query{Title: strings.TrimSpace(query.Search), Cwd: query.Cwd, Subfolders: query.Subfolders}
	scope := scope{"threads", text.Fold(wanted.Title), paths.CleanCwd(wanted.Cwd)}
	var cursor listCursor
	if query.Cursor != "" {
		if err := scope.decode(query.Cursor, &cursor); err != nil {
			return ThreadPage{}, err
		}
	}
	read := c.pageAfter
	if cursor.Backwards {
		read = c.pageBefore
	}
	snapshot := c.Activity.Snapshot()
	if query.Cursor != "" {
		snapshot.ReuseProcessScan()
	}
	if query.Active || query.Waiting {
		read = func(ctx context.Context, wanted threads.Query, start threads.Position, limit int) (foundThreads, error) {
			return c.busyAfter(ctx, snapshot, query.Waiting, wanted, start, limit)
		}
	}
	found, err := read(ctx, wanted, cursor.position(), query.Limit)
	if err != nil {
		return ThreadPage{}, Explain(err)
	}
	page := ThreadPage{Rows: c.rowsAt(ctx, snapshot, found.threads, describe)}
	if len(found.threads) == 0 {
		return page, nil
	}
	if last := found.threads[len(found.threads)-1]; found.hasNext {
		page.NextCursor = scope.encode(listCursor{RecencyMs: last.RecencyMs, ID: last.ID})
	}
	if first := found.threads[0]; found.hasPrevious {
		page.BackwardsCursor = scope.encode(listCursor{RecencyMs: first.RecencyMs, ID: first.ID, Backwards: true})
	}
	return page, nil
}

// rows adds to each thread what it is doing now.
func (c *Catalog) rows(ctx context.Context, found []*threads.Thread) []Row {
	return c.rowsAt(ctx, c.Activity.Snapshot(), found, false)
}

func (c *Catalog) rowsAt(ctx context.Context, snapshot *activity.Snapshot, found []*threads.Thread, describe bool) []Row {
	rows := make([]Row, len(found))
	for i, thread := range found {
		state := snapshot.State(ctx, thread)
		rows[i] = newRow(thread, state)
		if describe && state.Wait != nil {
			rows[i].WaitingFor = c.Activity.Describe(ctx, state.Wait)
		}
	}
	return rows
}

// busyAfter is pageAfter for the threads that are active, or only those that wait. It
// leaves the list as soon as it has passed every thread that is open.
func (c *Catalog) busyAfter(ctx context.Context, snapshot *activity.Snapshot, waiting bool, wanted threads.Query, start threads.Position, limit int) (foundThreads, error) {
	var found foundThreads
	open, err := snapshot.OpenThreads(ctx)
	if err != nil {
		return found, err
	}
	open = slices.DeleteFunc(open, func(thread *threads.Thread) bool {
		state := snapshot.State(ctx, thread)
		if waiting {
			return state.Wait == nil
		}
		return state.Status != activity.Active
	})
	if len(open) == 0 {
		return found, nil
	}
	oldest := slices.MaxFunc(open, func(a, b *threads.Thread) int { return a.Compare(b.Position) })
	wanted.After = start
	for thread, err := range c.List.All(ctx, wanted) {
		if err != nil || thread.Compare(oldest.Position) > 0 {
			return found, err
		}
		if !slices.ContainsFunc(open, func(t *threads.Thread) bool { return t.ID == thread.ID }) {
			continue
		}
		if len(found.threads) == limit {
			found.hasNext = true
			break
		}
		found.threads = append(found.threads, thread)
	}
	return found, nil
}

type foundThreads struct {
	threads              []*threads.Thread
	hasPrevious, hasNext bool
}

func (c *Catalog) pageAfter(ctx context.Context, wanted threads.Query, start threads.Position, limit int) (foundThreads, error) {
	found := foundThreads{hasPrevious: start.ID != ""}
	wanted.After = start
	wanted.Expected = min(limit, threads.MaxBatch) + 1 // one more tells whether a page follows
	for thread, err := range c.List.All(ctx, wanted) {
		if err != nil {
			return found, err
		}
		if len(found.threads) == limit {
			found.hasNext = true
			break
		}
		found.threads = append(found.threads, thread)
	}
	return found, nil
}

// pageBefore walks from the top, which is simple, and fast enough for a cursor
// that the sidebar never uses.
func (c *Catalog) pageBefore(ctx context.Context, wanted threads.Query, end threads.Position, limit int) (foundThreads, error) {
	var found foundThreads
	for thread, err := range c.List.All(ctx, wanted) {
		if err != nil {
			return found, err
		}
		if thread.Compare(end) >= 0 {
			found.hasNext = true
			break
		}
		found.threads = append(found.threads, thread)
		if len(found.threads) > limit {
			found.threads = found.threads[1:]
			found.hasPrevious = true
		}
	}
	return found, nil
}
