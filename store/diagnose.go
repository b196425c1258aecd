package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"codex-node/store/sqlite"
)

// NewestKnownSchema is the last migration of the state database that this
// version was checked against, which is Codex 0.177's.
const NewestKnownSchema = 64

// Diagnosis is what a close look at a home shows.
type Diagnosis struct {
	Dir string
	// ChosenBy names the setting that moved the databases out of Dir, if any.
	ChosenBy string
	// State and History have no Path if there is no telling where they are.
	State, History Database
	// Ignored holds databases that Codex does not use: of a lower number, or
	// left in the home after a move.
	Ignored []string
	// Newer holds databases of a higher number, which a newer Codex wrote.
	Newer []string
	// Faults holds what is wrong, for errors.Is with ErrConfig, fs.ErrNotExist
	// and the kinds in package sqlite.
	Faults []error

	// Package threads fills in the counts.

	// Listed counts the threads in the list.
	Listed int
	// RowsWithoutFiles counts threads that are hidden only for want of a rollout.
	RowsWithoutFiles int
	// FilesWithoutRows counts threads that are listed from their rollout alone.
	FilesWithoutRows int
}

// Database describes one of Codex's SQLite files.
type Database struct {
	Path   string
	Exists bool
	// Schema is the last migration applied, or zero.
	Schema int
}

// Diagnose checks the home's settings and databases.
func (h *Home) Diagnose(ctx context.Context) Diagnosis {
	d := Diagnosis{Dir: h.Dir}
	if _, err := os.ReadDir(h.Dir); err != nil {
		d.Faults = append(d.Faults, err)
		return d
	}
	config, err := h.Config()
	if err != nil {
		d.Faults = append(d.Faults, err)
		return d
	}
	if values, _ := h.config.Get(); values.fault != nil {
		d.Faults = append(d.Faults, fmt.Errorf("%s: %w", h.Path(configFile), values.fault))
	}
	d.ChosenBy = config.ChosenBy
	d.State = d.inspect(ctx, h.state, filepath.Join(config.DatabaseDir, stateFile))
	d.History = d.inspect(ctx, h.history, filepath.Join(config.DatabaseDir, historyFile))
	d.findUnused(config.DatabaseDir, true)
	if config.DatabaseDir != h.Dir {
		d.findUnused(h.Dir, false)
	}
	return d
}

func (d *Diagnosis) inspect(ctx context.Context, file *sqlite.File, path string) Database {
	db, err := file.Refresh(ctx, path)
	found := Database{Path: path, Exists: db.Exists}
	switch {
	case err != nil, !db.Exists:
	case !db.Ready:
		err = fmt.Errorf("%s is %w: it lacks the tables that this version reads", path, sqlite.ErrSchema)
	default:
		err = db.Query(ctx, func(r sqlite.Row) { found.Schema = int(r.Int(0)) }, "SELECT max(version) FROM _sqlx_migrations")
	}
	if err != nil {
		d.Faults = append(d.Faults, err)
	}
	return found
}

// findUnused notes the databases in dir that are not the ones read. chosen says
// that dir is where Codex keeps its databases.
func (d *Diagnosis) findUnused(dir string, chosen bool) {
	entries, _ := os.ReadDir(dir) // inspect has reported any fault
	for _, entry := range entries {
		kind, number := splitDatabaseName(entry.Name())
		for _, name := range [...]string{stateFile, historyFile} {
			ourKind, ourNumber := splitDatabaseName(name)
			switch {
			case kind != ourKind:
			case chosen && number > ourNumber:
				d.Newer = append(d.Newer, filepath.Join(dir, entry.Name()))
			case !chosen || number < ourNumber:
				d.Ignored = append(d.Ignored, filepath.Join(dir, entry.Name()))
			}
		}
	}
}

// splitDatabaseName takes apart <kind>_<number>.sqlite.
func splitDatabaseName(name string) (kind string, number int) {
	stem, ok := strings.CutSuffix(name, ".sqlite")
	at := strings.LastIndexByte(stem, '_')
	number, err := strconv.Atoi(stem[at+1:])
	if !ok || at < 0 || err != nil {
		return "", 0
	}
	return stem[:at], number
}
