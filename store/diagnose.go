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
	// State has no Path if there is no telling where it is.
	State Database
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
	// Unreadable holds the paths of rollouts that cannot be read, listed or not.
	Unreadable []string
}

// Database describes one of Codex's SQLite files.
type Database struct {
	Path   string
	Exists bool
	// Schema is the last migration applied, or zero.
	Schema int
}

// Diagnose checks the home's settings and state database.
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
	for _, file := range h.configFiles {
		if values, _ := file.Get(); values.fault != nil {
			d.Faults = append(d.Faults, fmt.Errorf("%s: %w", file.Path, values.fault))
		}
	}
	d.ChosenBy = config.ChosenBy
	d.State = d.inspect(ctx, h.state, filepath.Join(config.DatabaseDir, stateFile))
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
	ours, _ := stateNumber(stateFile)
	entries, _ := os.ReadDir(dir) // inspect has reported any fault
	for _, entry := range entries {
		number, isState := stateNumber(entry.Name())
		switch {
		case !isState:
		case chosen && number > ours:
			d.Newer = append(d.Newer, filepath.Join(dir, entry.Name()))
		case !chosen || number < ours:
			d.Ignored = append(d.Ignored, filepath.Join(dir, entry.Name()))
		}
	}
}

// stateNumber takes the N from state_N.sqlite.
func stateNumber(name string) (int, bool) {
	rest, isState := strings.CutPrefix(name, "state_")
	digits, isDatabase := strings.CutSuffix(rest, ".sqlite")
	number, err := strconv.Atoi(digits)
	return number, isState && isDatabase && err == nil
}
