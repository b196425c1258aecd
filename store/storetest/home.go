package storetest

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"codex-node/store/sqlite"
)

// epoch is when the first synthetic thread was made. Each is ten minutes newer
// than the one before.
var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// Home is a synthetic Codex home, which it writes to as Codex would. Its
// databases are recorded ones, emptied, so their schema is the real one.
type Home struct {
	Dir string

	t              testing.TB
	version        string
	state, history *writer
	threads        map[string]*file
}

// Thread describes a thread to add. The zero Thread is a listed, paginated one
// with a single turn.
type Thread struct {
	ID, Name, Cwd string
	// Preview is also the first turn's prompt, unless Turns says otherwise.
	Preview string
	// Source is as Codex stores it: "cli", "exec", `{"subagent":"review"}`.
	Source, Originator, Provider string
	Recency                      time.Time
	Turns                        []Turn
	Legacy, Archived             bool
	// NoRow leaves the thread out of both databases.
	NoRow bool
	// Path is where Add put the rollout.
	Path string
}

// New returns an empty home of Codex 0.177.4.
func New(t testing.TB) *Home { return NewVersion(t, "0.177.4") }

// NewVersion returns an empty home of Codex 0.143.0, 0.154.0 or 0.177.4.
func NewVersion(t testing.TB, version string) *Home {
	t.Helper()
	h := &Home{Dir: filepath.Join(t.TempDir(), "codex"), t: t, version: version, threads: map[string]*file{}}
	check(t, os.MkdirAll(filepath.Join(h.Dir, "sessions"), 0o700))
	t.Cleanup(h.Close)
	h.state = h.emptied("state_5.sqlite", "threads", "thread_spawn_edges", "thread_dynamic_tools")
	if version != "0.143.0" {
		h.history = h.emptied("thread_history_1.sqlite", "thread_turns", "thread_items", "thread_history_projection_state")
	}
	return h
}

func (h *Home) emptied(name string, tables ...string) *writer {
	data, err := os.ReadFile(filepath.Join(testdata(h.t), "v"+h.version, "home", name))
	check(h.t, err)
	path := filepath.Join(h.Dir, name)
	check(h.t, os.WriteFile(path, data, 0o600))
	w := &writer{t: h.t, path: path}
	for _, table := range tables {
		w.exec("DELETE FROM " + table)
	}
	w.close()
	return w
}

// Close closes the databases, as Codex does when it exits. The next write opens them again.
func (h *Home) Close() {
	h.state.close()
	h.history.close()
}

// Exec runs SQL on the state database.
func (h *Home) Exec(query string, args ...any) { h.state.exec(query, args...) }

// Add adds a thread, newer than those before unless it says otherwise, and
// returns it with the defaults filled in.
func (h *Home) Add(thread Thread) Thread {
	h.t.Helper()
	n := len(h.threads) + 1
	created := epoch.Add(time.Duration(n) * 10 * time.Minute)
	thread.ID = cmp.Or(thread.ID, fmt.Sprintf("%08x-0000-7000-8000-%012x", created.Unix(), n))
	thread.Preview = cmp.Or(thread.Preview, fmt.Sprintf("Task %06d: fix the queue worker", n))
	thread.Cwd = cmp.Or(thread.Cwd, "/home/dev/src/webapp")
	thread.Source = cmp.Or(thread.Source, "cli")
	thread.Originator = cmp.Or(thread.Originator, "codex-tui")
	thread.Provider = cmp.Or(thread.Provider, "openai")
	thread.Recency = cmp.Or(thread.Recency, created)
	thread.Legacy = thread.Legacy || h.history == nil
	if thread.Turns == nil {
		thread.Turns = []Turn{{Prompt: thread.Preview, Reply: "Done."}}
	}
	folder := filepath.Join("sessions", filepath.FromSlash(created.Format("2006/01/02")))
	if thread.Archived {
		folder = "archived_sessions"
	}
	thread.Path = filepath.Join(h.Dir, folder, "rollout-"+created.Format("2006-01-02T15-04-05")+"-"+thread.ID+".jsonl")
	check(h.t, os.MkdirAll(filepath.Dir(thread.Path), 0o700))

	f := &file{home: h, thread: thread, position: position{rolloutID: thread.ID}, path: thread.Path, now: created}
	h.threads[thread.ID] = f
	f.addHeader(nil)
	for _, turn := range thread.Turns {
		turn.StartedAt = cmp.Or(turn.StartedAt, thread.Recency)
		f.addTurn(turn)
	}
	f.flush()
	check(h.t, os.Chtimes(thread.Path, thread.Recency, thread.Recency))
	if !thread.NoRow {
		h.addRow(thread, created)
	}
	return thread
}

// AddMany adds n threads in one transaction, oldest first, and returns their
// ids. describe may be nil.
func (h *Home) AddMany(n int, describe func(i int) Thread) []string {
	h.t.Helper()
	h.state.exec("BEGIN")
	h.history.exec("BEGIN")
	ids := make([]string, n)
	for i := range ids {
		var thread Thread
		if describe != nil {
			thread = describe(i)
		}
		ids[i] = h.Add(thread).ID
	}
	h.history.exec("COMMIT")
	h.state.exec("COMMIT")
	return ids
}

func (h *Home) addRow(thread Thread, created time.Time) {
	columns := "id, rollout_path, created_at, updated_at, created_at_ms, updated_at_ms, recency_at, recency_at_ms, source, " +
		"model_provider, cwd, title, first_user_message, preview, sandbox_policy, approval_mode, archived, cli_version, git_branch, history_mode"
	title := thread.Preview
	if thread.Legacy {
		title = cmp.Or(thread.Name, title)
	}
	seconds, ms := thread.Recency.Unix(), thread.Recency.UnixMilli()
	values := []any{
		thread.ID, thread.Path, created.Unix(), seconds, created.UnixMilli(), ms, seconds, ms, thread.Source,
		thread.Provider, thread.Cwd, title, thread.Preview, thread.Preview, `{"type":"disabled"}`, "never", thread.Archived,
		h.version, "main", mode(thread.Legacy),
	}
	if h.history != nil {
		columns += ", name, originator"
		values = append(values, sql.NullString{String: thread.Name, Valid: thread.Name != ""}, thread.Originator)
	}
	h.Exec("INSERT INTO threads ("+columns+") VALUES (?"+strings.Repeat(", ?", len(values)-1)+")", values...)
}

// AddTurn appends a turn to a thread and moves it to the top of the list. The
// turn starts now, unless it says otherwise.
func (h *Home) AddTurn(threadID string, turn Turn) {
	turn.StartedAt = cmp.Or(turn.StartedAt, time.Now())
	h.threads[threadID].addTurn(turn)
	h.threads[threadID].flush()
	h.Exec("UPDATE threads SET recency_at_ms = ?1, updated_at_ms = ?1 WHERE id = ?2", turn.StartedAt.UnixMilli(), threadID)
}

// FinishTurn completes the turn that was added as unfinished.
func (h *Home) FinishTurn(threadID string) {
	f := h.threads[threadID]
	f.endTurn("")
	f.ends[len(f.ends)-1] = f.position
	f.flush()
}

// Revert keeps the first n turns of a paginated thread, by starting a further
// rollout that continues the one which holds them.
func (h *Home) Revert(threadID string, n int) {
	f := h.threads[threadID]
	base := f.ends[n-1]
	f.reverts++
	f.rolloutID = fmt.Sprintf("%s%04x%s", threadID[:9], f.reverts, threadID[13:])
	f.path = strings.TrimSuffix(f.thread.Path, ".jsonl") + "_" + f.rolloutID + ".jsonl"
	f.ends, f.ordinal, f.offset = f.ends[:n], base.ordinal, 0
	f.addHeader(object(`"history_base":{"thread_id":%s,"end_ordinal_exclusive":%d,"end_byte_offset":%d},`, base.rolloutID, base.ordinal, base.offset))
	f.flush()
	h.Exec("UPDATE threads SET rollout_path = ? WHERE id = ?", f.path, threadID)
}

// Hold takes a thread's lock as Codex does when it opens the thread. Releasing
// it leaves the lock file behind, as a crash does.
func (h *Home) Hold(threadID string) (release func()) {
	h.t.Helper()
	path := filepath.Join(h.Dir, "thread-writer-locks", threadID+".lock")
	check(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(h.t, os.RemoveAll(path))
	lock := flock.New(path)
	check(h.t, lock.Lock())
	release = func() { check(h.t, lock.Close()) }
	h.t.Cleanup(release)
	return release
}

// Exec runs SQL on a database file, such as one in a recorded home.
func Exec(t testing.TB, path, query string, args ...any) {
	t.Helper()
	w := &writer{t: t, path: path}
	defer w.close()
	w.exec(query, args...)
}

// writer is a connection that opens on first use. A nil one does nothing, like
// the history database of a Codex that has none.
type writer struct {
	t          testing.TB
	path       string
	db         *sql.DB
	statements map[string]*sql.Stmt
}

func (w *writer) exec(query string, args ...any) {
	if w == nil {
		return
	}
	var err error
	if w.db == nil {
		w.db, err = sql.Open("sqlite", sqlite.URI(w.path, "_pragma=busy_timeout(10000)&_pragma=synchronous(OFF)"))
		check(w.t, err)
		w.db.SetMaxOpenConns(1)
		w.statements = map[string]*sql.Stmt{}
	}
	if w.statements[query] == nil {
		w.statements[query], err = w.db.Prepare(query)
		check(w.t, err)
	}
	_, err = w.statements[query].Exec(args...)
	check(w.t, err)
}

func (w *writer) close() {
	if w != nil && w.db != nil {
		check(w.t, w.db.Close())
		w.db = nil
	}
}
