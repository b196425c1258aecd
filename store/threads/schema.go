package threads

import (
	"slices"
	"strings"

	"codex-node/store/sqlite"
)

var (
	// neededColumns say which rows are listed, in what order, and where their threads
	// are. If the threads table lacks one, the list is made from the rollouts alone.
	neededColumns = []string{"id", "rollout_path", "source", "archived", "cwd", "title", "created_at", "updated_at"}
	// expectedColumns are the others that every Codex so far has had. If one is
	// missing, the rows are still used, and lack what it held.
	expectedColumns = []string{"model_provider", "git_branch", "cli_version", "preview", "first_user_message", "recency_at_ms", "history_mode"}
)

// missingColumns returns those of the names that the threads table does not have.
func missingColumns(db sqlite.State, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return db.HasColumn("threads", name) })
}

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
	colModel
)

// queries is SQL for the schema at hand, since Codex adds columns as it grows.
type queries struct {
	// page takes a recency, an id and a count. sparsePage is the same, but passes
	// over rows of other sources by indexes alone, without reading them.
	page, sparsePage string
	// one takes an id, and gives its row whether or not that is blank.
	one string
	// blank takes a JSON array of ids, and gives those of their rows that are blank.
	blank string
	// blankPage is page for the blank rows. It also takes the earliest recency to look at.
	blankPage string
	// unlisted takes a JSON array of ids. It gives each id that has no row, or the blank row of an
	// interactive thread, and 1 for the latter.
	unlisted string
	// previewed gives the ids of the rows that have a preview and are not archived. Its order
	// is that of an index of Codex's which has all that it needs, so that no row is read.
	previewed string
}

func newQueries(db sqlite.State) queries {
	column := func(name, fallback string) string { return db.Column("threads", name, fallback) }
	var (
		created  = "coalesce(" + column("created_at_ms", "NULL") + ", created_at * 1000)"
		updated  = "coalesce(" + column("updated_at_ms", "NULL") + ", updated_at * 1000)"
		recency  = column("recency_at_ms", updated)
		mode     = column("history_mode", "'legacy'")
		first    = column("first_user_message", "title")
		preview  = column("preview", first)
		isLegacy = mode + " IN ('legacy', '')"
	)
	selected := []string{
		colID:       "id",
		colRecency:  recency,
		colPath:     "rollout_path",
		colSource:   "source",
		colProvider: column("model_provider", "NULL"),
		colCwd:      "cwd",
		colBranch:   column("git_branch", "NULL"),
		colVersion:  column("cli_version", "NULL"),
		colCreated:  created,
		colUpdated:  updated,
		colMode:     mode,
		// Of the long texts, only those that the thread's mode needs are loaded.
		colTitle:        "iif(" + isLegacy + ", title, " + column("name", "NULL") + ")",
		colFirstMessage: "iif(" + isLegacy + ", " + first + ", NULL)",
		colPreview:      preview,
		colOriginator:   column("originator", "NULL"),
		colModel:        column("model", "NULL"),
	}
	conditions := []string{
		"archived = 0",
		column("attached_thread_parent_id", "NULL") + " IS NULL",
		"source IN (" + interactiveSources + ")",
		column("originator", "NULL") + " IS NOT '" + hiddenOriginator + "'",
	}
	columns, shown := strings.Join(selected, ", "), strings.Join(conditions, " AND ")
	listed := "SELECT " + columns + " FROM threads WHERE " + shown + " AND " + preview + " <> ''"
	// This way of asking does not load a long preview.
	isBlank := "coalesce(octet_length(" + preview + "), 0) = 0"
	// The cross join makes SQLite go by the ids, and not by an index of the conditions.
	const ids = "(SELECT DISTINCT value AS wanted FROM json_each(?))"
	// With a bare parameter for a limit, SQLite would plan the query anew each time.
	paged := " AND (" + recency + ", id) < (?1, ?2) ORDER BY " + recency + " DESC, id DESC LIMIT ?3 + 0"
	// The plus sign keeps SQLite from going by an index of these conditions, and sorting all it finds.
	inRange := " WHERE +(" + shown + ") AND " + recency + " >= ?4"
	return queries{
		page:       listed + paged,
		sparsePage: listed + " AND +rowid IN (SELECT rowid FROM threads WHERE source IN (" + interactiveSources + "))" + paged,
		one:        "SELECT " + columns + " FROM threads WHERE " + shown + " AND id = ?",
		blank:      "SELECT " + columns + " FROM " + ids + " CROSS JOIN threads ON id = wanted WHERE " + shown + " AND " + isBlank,
		blankPage:  "SELECT " + columns + " FROM threads" + inRange + " AND " + isBlank + paged,
		previewed:  "SELECT id FROM threads WHERE archived = 0 AND " + preview + " <> '' ORDER BY " + recency + " DESC, id DESC",
		unlisted: "SELECT value, threads.id IS NOT NULL FROM json_each(?) LEFT JOIN threads ON threads.id = value " +
			"WHERE threads.id IS NULL OR (" + isBlank + " AND source IN (" + interactiveSources + "))",
	}
}
