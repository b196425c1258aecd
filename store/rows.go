package store

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/store/sqlite"
)

// The columns of a thread query.
const (
	colID = iota
	colRecency
	colPath
	colSource
	colProvider
	colCwd
	colBranch
	colVersion
	colCreated
	colUpdated
	colMode
	colTitle
	colFirstMessage
	colPreview
	colOriginator
)

// threadQueries is SQL for the schema at hand. Codex adds columns as it grows.
type threadQueries struct{ page, sparsePage, one, idRange string }

func newThreadQueries(state sqlite.State) threadQueries {
	column := func(name, fallback string) string { return state.Column("threads", name, fallback) }
	var (
		created = "coalesce(" + column("created_at_ms", "NULL") + ", created_at * 1000)"
		updated = "coalesce(" + column("updated_at_ms", "NULL") + ", updated_at * 1000)"
		recency = column("recency_at_ms", updated)
		mode    = column("history_mode", "'legacy'")
		first   = column("first_user_message", "title")
		preview = column("preview", first)
	)
	// Of the long texts, only those that the thread's mode needs are loaded.
	listed := "SELECT " + strings.Join([]string{
		"id", recency, "rollout_path", "source", "model_provider", "cwd", "git_branch", column("cli_version", "NULL"),
		created, updated, mode,
		"iif(" + mode + " = 'paginated', " + column("name", "NULL") + ", title)",
		"iif(" + mode + " = 'paginated', NULL, " + first + ")",
		preview, column("originator", "NULL"),
	}, ", ") + " FROM threads WHERE archived = 0 AND " + preview + " <> '' AND " +
		column("attached_thread_parent_id", "NULL") + " IS NULL AND source IN (" + interactiveSources + ") AND " +
		column("originator", "NULL") + " IS NOT '" + hiddenOriginator + "'"
	// With a bare parameter for a limit, SQLite plans the query anew each time.
	paged := " AND (" + recency + ", id) < (?, ?) ORDER BY " + recency + " DESC, id DESC LIMIT ? + 0"
	return threadQueries{
		page: listed + paged,
		// This passes over other sources by indexes alone, without reading their rows.
		sparsePage: listed + " AND +rowid IN (SELECT rowid FROM threads WHERE source IN (" + interactiveSources + "))" + paged,
		one:        listed + " AND id = ?",
		// Left to itself, SQLite would walk all that the filter's index holds.
		idRange: listed + " AND likelihood(id >= ?, 0.0001) AND likelihood(id < ?, 0.0001) ORDER BY id DESC LIMIT ? + 0",
	}
}

// readRows calls each for those of the next n rows that are candidates. It
// returns the last row's position, and whether more may follow.
func (l *List) readRows(ctx context.Context, after Position, n int, each func(*Thread)) (last Position, full bool, err error) {
	if !l.state.Ready {
		return last, false, nil
	}
	if after.ID == "" {
		after.RecencyMs = math.MaxInt64
	}
	if l.pageQuery == "" {
		if l.pageQuery, err = l.choosePageQuery(ctx); err != nil {
			return last, false, err
		}
	}
	var t Thread
	count, size := 0, 0
	batch, cut := context.WithCancel(ctx)
	defer cut()
	err = l.home.state.Query(batch, func(r sqlite.Row) {
		count++
		if size += len(r.Text(colTitle)) + len(r.Text(colFirstMessage)) + len(r.Text(colPreview)); size > maxBatchBytes {
			cut()
		}
		if l.fill(&t, r) {
			each(&t)
		}
		if t.ID != "" && r[colRecency] == t.RecencyMs { // a bad row is no place to go on from
			last = t.Position
		}
	}, l.pageQuery, after.RecencyMs, after.ID, int64(n))
	if size > maxBatchBytes {
		count, err = n, ctx.Err()
	}
	return last, count == n && last.ID != "", err
}

// choosePageQuery takes the query for sparse lists where under an eighth of the
// rows are interactive, unless Codex keeps an index of those. It has done so
// since it attached threads.
func (l *List) choosePageQuery(ctx context.Context) (string, error) {
	queries := newThreadQueries(l.state)
	if l.state.Columns["threads.attached_thread_parent_id"] {
		return queries.page, nil
	}
	query := queries.sparsePage
	err := l.home.state.Query(ctx, func(sqlite.Row) { query = queries.page },
		"SELECT 1 FROM threads WHERE source IN ("+interactiveSources+") LIMIT 1 OFFSET (SELECT coalesce(max(rowid), 0) / 8 FROM threads)")
	return query, err
}

// readRow returns the thread with that id if it is a candidate, and whether it
// has a row at all.
func (l *List) readRow(ctx context.Context, id string) (t *Thread, hasRow bool, err error) {
	if !l.state.Ready {
		return nil, false, nil
	}
	err = l.home.state.Query(ctx, func(r sqlite.Row) {
		if t, hasRow = new(Thread), true; !l.fill(t, r) {
			t = nil
		}
	}, newThreadQueries(l.state).one, id)
	if err == nil && !hasRow {
		err = l.home.state.Query(ctx, func(sqlite.Row) { hasRow = true }, "SELECT 1 FROM threads WHERE id = ?", id)
	}
	return t, hasRow, err
}

// fill sets t from a row, and reports whether the row is sound and not hidden.
func (l *List) fill(t *Thread, r sqlite.Row) bool {
	paginated, knownMode := parseMode(r.Text(colMode))
	*t = Thread{
		Ref: Ref{
			Position:      Position{RecencyMs: r.Int(colRecency), ID: r.Text(colID)},
			paginated:     paginated,
			unknownOrigin: r.Text(colOriginator) == "",
			lockless:      !paginated && takesNoLocks(r.Text(colVersion)),
		},
		Preview:       r.Text(colPreview),
		Cwd:           CleanCwd(r.Text(colCwd)),
		Source:        sourceName(r.Text(colSource)),
		ModelProvider: cmp.Or(r.Text(colProvider), l.settings.provider),
		CLIVersion:    r.Text(colVersion),
		GitBranch:     r.Text(colBranch),
		CreatedAt:     time.UnixMilli(r.Int(colCreated)),
		UpdatedAt:     time.UnixMilli(r.Int(colUpdated)),
	}
	// The copy drops the old home's path, and the id can then share its bytes.
	t.file = strings.Clone(rebase(r.Text(colPath)))
	if at := strings.Index(t.file, t.ID); at >= 0 {
		t.ID = t.file[at : at+len(t.ID)]
	}
	if paginated {
		t.Name = strings.TrimSpace(r.Text(colTitle))
	} else {
		t.Name = l.home.legacyName(t, r.Text(colTitle), r.Text(colFirstMessage))
	}
	return knownMode && t.file != "" && strings.TrimSpace(t.ID) != "" && len(t.ID) <= maxIDBytes &&
		r[colRecency] == t.RecencyMs
}

// rowless returns those of the ids that have no row, hidden or not.
func (l *List) rowless(ctx context.Context, ids []string) (map[string]bool, error) {
	rowless := map[string]bool{}
	if !l.state.Ready || len(ids) == 0 {
		for _, id := range ids {
			rowless[id] = true
		}
		return rowless, nil
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	return rowless, l.home.state.Query(ctx, func(r sqlite.Row) { rowless[r.Text(0)] = true },
		"SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM threads WHERE threads.id = value)", string(list))
}

// census is enough about the table to notice later that a row has left it.
type census struct {
	identity, version uint64 // of the database
	rows, lastRowID   int64
	lastID            string
}

// recount takes a new census, and reports whether a row may have gone since the old one.
func (h *Home) recount(ctx context.Context, state sqlite.State, old census) (now census, lost bool, err error) {
	if state.Version <= old.version {
		return old, false, nil
	}
	now = census{identity: state.Identity, version: state.Version}
	if !state.Ready {
		return now, old.rows > 0, nil
	}
	err = h.state.Query(ctx, func(r sqlite.Row) {
		now.rows, now.lastRowID, now.lastID = r.Int(0), r.Int(1), r.Text(2)
		lost = now.identity != old.identity || now.rows-r.Int(3) != old.rows || r.Text(4) != old.lastID
	}, `SELECT (SELECT count(*) FROM threads), (SELECT max(rowid) FROM threads),
		(SELECT id FROM threads ORDER BY rowid DESC LIMIT 1),
		iif(?1 = 0, 0, (SELECT count(*) FROM threads WHERE rowid > ?1)), (SELECT id FROM threads WHERE rowid = ?1)`, old.lastRowID)
	return now, lost && old.rows > 0, err
}
