// Package store opens a Codex home for reading, and never writes to it. It knows
// where things are: the settings, the state database and the rollouts.
//
// Its subpackages each do one job with a [Home]: threads lists them, history
// reads one, and live tells who has it open. Each answer is checked against the
// files when it is asked for, so nothing needs to be told of a change.
package store

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"

	"codex-node/store/sqlite"
	"codex-node/store/stamp"
)

// What lies in a Codex home. The database's number is fixed in Codex's binaries,
// which ignore a file with any other and migrate this one in place.
const (
	SessionsDir = "sessions"
	ArchiveDir  = "archived_sessions"
	LocksDir    = "thread-writer-locks"
	NamesFile   = "session_index.jsonl"
	stateFile   = "state_5.sqlite"
)

// Options says which home to read.
type Options struct {
	// Dir is an absolute path.
	Dir string
	// SQLiteHome is CODEX_SQLITE_HOME as Codex sees it.
	SQLiteHome string
	// SystemDir holds the settings that Codex takes from the system. It defaults to /etc/codex, or its like on Windows.
	SystemDir string
	// Log may be nil.
	Log *slog.Logger
}

// Home is one Codex home. Its methods are safe for concurrent use.
type Home struct {
	Dir string
	Log *slog.Logger

	sqliteHome  string
	configFiles []*stamp.Cached[configValues]
	state       *sqlite.File
	folders     folderCache
}

// Open never fails: a fault shows in each answer until it has cleared.
func Open(options Options) *Home {
	dir := filepath.Clean(options.Dir)
	return &Home{
		Dir:         dir,
		Log:         cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		sqliteHome:  options.SQLiteHome,
		configFiles: newConfigFiles(dir, options.SystemDir),
		state:       sqlite.New("threads"),
	}
}

// Close releases the database.
func (h *Home) Close() error {
	return h.state.Close()
}

// Path returns where a file inside the home is. Such a file's name has slashes on every system.
func (h *Home) Path(file string) string {
	return h.Dir + string(filepath.Separator) + filepath.FromSlash(file)
}

// StateDB looks at the database that holds a row for each thread.
func (h *Home) StateDB(ctx context.Context, config Config) (sqlite.State, error) {
	return h.state.Refresh(ctx, filepath.Join(config.DatabaseDir, stateFile))
}
