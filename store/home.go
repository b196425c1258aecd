// Package store reads a Codex home and never writes to it: which threads
// there are, whether they are in use, and their turns.
//
// Open a [Home], then take a [List] or [Home.Read] a thread. Each answer is
// checked against the files when it is asked for, so nothing needs to be told
// of a change.
package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"codex-node/store/live"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// What lies in a Codex home. The numbers are fixed in Codex's binaries, which
// ignore any other file and migrate these in place.
const (
	stateFile   = "state_5.sqlite"
	historyFile = "thread_history_1.sqlite"
	configFile  = "config.toml"
	namesFile   = "session_index.jsonl"
	sessionsDir = "sessions"
	archiveDir  = "archived_sessions"
	locksDir    = "thread-writer-locks"
)

// ErrNotListed is the one answer for a thread that is unknown or hidden.
var ErrNotListed = errors.New("no such thread")

// Options says which home to read.
type Options struct {
	Dir string
	// SQLiteHome is CODEX_SQLITE_HOME as Codex sees it.
	SQLiteHome string
	// Log may be nil.
	Log *slog.Logger
	// Held reports threads open in the node's own terminals, for systems with
	// no passive sign. It may be nil.
	Held func(threadID string) (since time.Time, ok bool)
}

// Home is one Codex home. Its methods are safe for concurrent use.
type Home struct {
	dir, sqliteHome string
	log             *slog.Logger
	held            func(threadID string) (time.Time, bool)

	state, history *sqlite.File
	config         parsedFile[config]
	names          parsedFile[map[string]string]
	rollouts       *rollout.Cache
	writers        *live.Writers
	origins        memo[bool]     // by rollout: did OpenClaw create it?
	sightings      memo[sighting] // by rollout: was it there?
	ancestors      memo[string]   // by rollout id: where the file was last seen
	strays         *strays
}

// Open never fails: a fault shows in each answer until it has cleared.
func Open(options Options) *Home {
	dir := absolute(options.Dir)
	h := &Home{
		dir:        dir,
		sqliteHome: options.SQLiteHome,
		log:        cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		held:       options.Held,
		state:      sqlite.New("threads"),
		history:    sqlite.New("thread_turns", "thread_items", "thread_history_projection_state"),
		config:     parsedFile[config]{path: filepath.Join(dir, configFile), parse: parseConfig},
		names:      parsedFile[map[string]string]{path: filepath.Join(dir, namesFile), parse: parseNames},
		rollouts:   rollout.NewCache(),
		writers:    live.NewWriters(filepath.Join(dir, sessionsDir)),
	}
	h.strays = newStrays(h)
	return h
}

// Run looks for rollouts without a row in the background, until ctx ends.
// Without it, each list waits for that search itself.
func (h *Home) Run(ctx context.Context) { h.strays.watch(ctx) }

// Close stops all work and releases the databases.
func (h *Home) Close() error {
	h.strays.stop()
	return errors.Join(h.state.Close(), h.history.Close())
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
