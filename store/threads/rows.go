package threads

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"codex-node/store"
	"codex-node/store/sqlite"
	"codex-node/store/words"
)

// Other requests wait for the database while a batch of rows is read, so a batch is bounded.
const (
	// MaxBatch is the most rows that one query asks for.
	MaxBatch = 128
	// maxBatchBytes ends a batch of huge titles early, after some milliseconds.
	maxBatchBytes = 4 << 20
)

// batch is all the threads from one position up to another, shown or not.
type batch struct {
	threads []*Thread
	// more says that threads may follow, after the position end.
	more bool
	end  Position
}

// readRows returns the threads among the next n rows.
func (v *view) readRows(ctx context.Context, after Position, n int) (batch, error) {
	if !v.db.Ready {
		return batch{}, nil
	}
	query, err := v.pageQuery(ctx)
	if err != nil {
		return batch{}, err
	}
	newThread := func(r sqlite.Row) *Thread { return v.newThread(r, words.Title(r.Text(colPreview))) }
	return v.readPage(ctx, newThread, query, after, n)
}

// readPage runs a query that takes a position, a count and then the further arguments.
// newThread returns nil for a row that is to be left out.
func (v *view) readPage(ctx context.Context, newThread func(sqlite.Row) *Thread, query string, after Position, n int, further ...any) (batch, error) {
	if after.ID == "" {
		after.RecencyMs = math.MaxInt64
	}
	rows := batch{threads: make([]*Thread, 0, n)}
	count, size := 0, 0
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	err := v.db.Query(reading, func(r sqlite.Row) {
		count++
		size += len(r.Text(colTitle)) + len(r.Text(colFirstMessage)) + len(r.Text(colPreview))
		if size > maxBatchBytes {
			stopReading()
		}
		position, ok := positionOf(r)
		if !ok {
			return
		}
		rows.end = position
		if thread := newThread(r); thread != nil {
			rows.threads = append(rows.threads, thread)
		}
	}, query, append([]any{after.RecencyMs, after.ID, int64(n)}, further...)...)
	full := count == n
	if size > maxBatchBytes {
		full, err = true, ctx.Err()
	}
	rows.more = full && rows.end.ID != ""
	return rows, err
}

// pageQuery takes the query for sparse lists where under an eighth of the rows are
// interactive, unless Codex keeps an index of those. It has done so since it
// attached threads.
func (v *view) pageQuery(ctx context.Context) (string, error) {
	if v.chosenQuery != "" {
		return v.chosenQuery, nil
	}
	queries := v.queries()
	v.chosenQuery = queries.page
	if v.db.HasColumn("threads", "attached_thread_parent_id") {
		return v.chosenQuery, nil
	}
	sparse := true
	err := v.db.Query(ctx, func(sqlite.Row) { sparse = false },
		"SELECT 1 FROM threads WHERE source IN ("+interactiveSources+") LIMIT 1 OFFSET (SELECT coalesce(max(rowid), 0) / 8 FROM threads)")
	if sparse {
		v.chosenQuery = queries.sparsePage
	}
	return v.chosenQuery, err
}

// readRow returns the thread with that id, or nil if its row hides it or there is none.
func (v *view) readRow(ctx context.Context, id string) (*Thread, error) {
	if !v.db.Ready {
		return nil, nil
	}
	var row sqlite.Row
	err := v.db.Query(ctx, func(r sqlite.Row) { row = slices.Clone(r) }, v.queries().one, id)
	if row == nil || err != nil {
		return nil, err
	}
	if preview := row.Text(colPreview); preview != "" {
		return v.newThread(row, words.Title(preview)), nil
	}
	file := store.Rebase(row.Text(colPath))
	if exists, err := v.files.HasRollout(file); !exists {
		return nil, err
	}
	title, err := v.blankRowTitle(ctx, file)
	if title == "" {
		return nil, err
	}
	return v.newThread(row, title), nil
}

// positionOf reports false for a row whose id or recency is of the wrong type.
// SQLite sorts such a row apart from the others, so a query cannot go on from it.
func positionOf(r sqlite.Row) (Position, bool) {
	recency, isInteger := r[colRecency].(int64)
	id := r.Text(colID)
	return Position{RecencyMs: recency, ID: id}, isInteger && id != ""
}

// newThread returns nil for a row that names no usable id or file. firstMessage is
// the title if the row has no name.
func (v *view) newThread(r sqlite.Row, firstMessage string) *Thread {
	position, ok := positionOf(r)
	file := store.Rebase(r.Text(colPath))
	if !ok || file == "" || strings.TrimSpace(position.ID) == "" || len(position.ID) > MaxID {
		return nil
	}
	t := &Thread{
		Position: position,
		Details: v.details.get(Details{
			Cwd:           r.Text(colCwd),
			Source:        sourceName(r.Text(colSource)),
			ModelProvider: cmp.Or(r.Text(colProvider), v.config.Provider),
			CLIVersion:    r.Text(colVersion),
			GitBranch:     r.Text(colBranch),
			Model:         r.Text(colModel),
		}),
		File:          file,
		CreatedMs:     r.Int(colCreated),
		UpdatedMs:     r.Int(colUpdated),
		Paginated:     isPaginated(r.Text(colMode)),
		unknownOrigin: r.Text(colOriginator) == "",
	}
	name := r.Text(colTitle)
	if !t.Paginated {
		name = v.legacyName(t.ID, name, r.Text(colFirstMessage), r.Text(colPreview))
	}
	t.setTitle(words.Title(name), firstMessage)
	t.pack()
	return t
}

// withoutRows returns the set of those ids that have no row, hidden or not.
func (v *view) withoutRows(ctx context.Context, ids []string) (map[string]bool, error) {
	set := map[string]bool{}
	if !v.db.Ready || len(ids) == 0 {
		for _, id := range ids {
			set[id] = true
		}
		return set, nil
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	err = v.db.Query(ctx, func(r sqlite.Row) { set[r.Text(0)] = true },
		"SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM threads WHERE threads.id = value)", string(list))
	return set, err
}

// unlisted returns those of the ids that Codex's list lacks for want of a row or of a
// preview, with true for the latter.
func (v *view) unlisted(ctx context.Context, ids []string) (hasBlankRow map[string]bool, err error) {
	hasBlankRow = map[string]bool{}
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return v.previewed[id] })
	if !v.db.Ready || len(ids) == 0 {
		for _, id := range ids {
			hasBlankRow[id] = false
		}
		return hasBlankRow, nil
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	err = v.db.Query(ctx, func(r sqlite.Row) { hasBlankRow[r.Text(0)] = r.Int(1) == 1 }, v.queries().unlisted, string(list))
	return hasBlankRow, err
}

// readPreviewed spares unlisted most of its queries. It pays where all rollouts are to be looked up.
func (v *view) readPreviewed(ctx context.Context) error {
	if !v.db.Ready || !v.db.HasColumn("threads", "recency_at_ms") { // and so lacks the index
		return nil
	}
	v.previewed = map[string]bool{}
	return v.db.Query(ctx, func(r sqlite.Row) { v.previewed[r.Text(0)] = true }, v.queries().previewed)
}

// rowCount is enough about the threads table to tell later whether a row has left it.
type rowCount struct {
	identity, version uint64 // of the database
	rows, lastRowID   int64
	lastID            string
}

// countRows counts anew, and reports whether a row may have gone since the old
// count. SQLite gives a new row a rowid above all others, so none has gone if the
// old last row is in its place and as many rows as before lie up to there.
func (v *view) countRows(ctx context.Context, old rowCount) (now rowCount, lost bool, err error) {
	if v.db.Version <= old.version {
		return old, false, nil
	}
	now = rowCount{identity: v.db.Identity, version: v.db.Version}
	if !v.db.Ready {
		return now, old.rows > 0, nil
	}
	var added int64
	var idAtOldEnd string
	err = v.db.Query(ctx, func(r sqlite.Row) {
		now.rows, now.lastRowID, now.lastID = r.Int(0), r.Int(1), r.Text(2)
		added, idAtOldEnd = r.Int(3), r.Text(4)
	}, `SELECT
		(SELECT count(*) FROM threads),
		(SELECT max(rowid) FROM threads),
		(SELECT id FROM threads ORDER BY rowid DESC LIMIT 1),
		iif(?1 = 0, 0, (SELECT count(*) FROM threads WHERE rowid > ?1)),
		(SELECT id FROM threads WHERE rowid = ?1)`, old.lastRowID)
	kept := now.identity == old.identity && now.rows-added == old.rows && idAtOldEnd == old.lastID
	return now, old.rows > 0 && !kept, err
}
