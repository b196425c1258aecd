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
	Dir string `json:"dir"`
	// ChosenBy names the setting that moved the databases out of Dir, if any.
	ChosenBy string   `json:"chosenBy,omitempty"`
	State    Database `json:"state"`
	History  Database `json:"history"`
	// Ignored holds databases that Codex does not use: of another number, or
	// left in the home after a move.
	Ignored []string `json:"ignored,omitempty"`
	// Newer holds databases of a higher number, which a newer Codex wrote.
	Newer []string `json:"newer,omitempty"`
	// Listed counts the threads in the list.
	Listed int `json:"listed"`
	// RowsWithoutFiles counts threads that are hidden only for want of a rollout.
	RowsWithoutFiles int `json:"rowsWithoutFiles"`
	// FilesWithoutRows counts threads that are listed from their rollout alone.
	FilesWithoutRows int `json:"filesWithoutRows"`
	// Faults holds what is wrong, for errors.Is with ErrConfig, fs.ErrNotExist
	// and the kinds in package database.
	Faults []error `json:"-"`
}

// Database describes one of Codex's SQLite files.
type Database struct {
	Path   string `json:"path"`
	Exists bool   `json:"exists"`
	// Schema is the last migration applied, or zero.
	Schema int `json:"schema"`
}

// Diagnose looks at every thread, so it is slower than a list.
func (h *Home) Diagnose(ctx context.Context) Diagnosis {
	d := Diagnosis{Dir: h.dir}
	if _, err := os.ReadDir(h.dir); d.note(err) {
		return d
	}
	settings, err := h.settings()
	if d.note(err) {
		return d
	}
	if c, _ := h.config.get(); c.fault != nil {
		d.note(fmt.Errorf("%s: %w", h.config.path, c.fault))
	}
	d.ChosenBy = settings.chosenBy
	d.State, err = inspect(ctx, h.state, filepath.Join(settings.dir, stateFile))
	if !d.note(err) {
		d.note(h.count(ctx, &d))
	}
	d.History, err = inspect(ctx, h.history, filepath.Join(settings.dir, historyFile))
	d.note(err)
	d.findUnused(settings.dir, true)
	if settings.dir != h.dir {
		d.findUnused(h.dir, false)
	}
	return d
}

func (d *Diagnosis) note(err error) (failed bool) {
	if err != nil {
		d.Faults = append(d.Faults, err)
	}
	return err != nil
}

func inspect(ctx context.Context, file *sqlite.File, path string) (Database, error) {
	state, err := file.Refresh(ctx, path)
	d := Database{Path: path, Exists: state.Exists}
	if err == nil && state.Exists && !state.Ready {
		err = fmt.Errorf("%s is %w: it lacks Codex's tables", path, sqlite.ErrDamaged)
	}
	if err == nil && state.Exists {
		err = file.Query(ctx, func(r sqlite.Row) { d.Schema = int(r.Int(0)) }, "SELECT max(version) FROM _sqlx_migrations")
	}
	return d, err
}

func (h *Home) count(ctx context.Context, d *Diagnosis) error {
	if err := h.strays.await(ctx, true); err != nil {
		return err
	}
	l, err := h.List(ctx)
	if err != nil {
		return err
	}
	strays, err := l.withoutRows(ctx, l.strays)
	d.FilesWithoutRows = len(strays)
	for after, more := (Position{}), true; more && err == nil; {
		var refs []Ref
		after, more, err = l.Read(ctx, after, MaxBatch, func(t *Thread) { refs = append(refs, t.Ref) })
		for _, ref := range refs {
			if l.Shows(ctx, ref) {
				d.Listed++
			} else if !l.files.has(ref.file) {
				d.RowsWithoutFiles++
			}
		}
	}
	return err
}

// findUnused notes the databases in dir that are not the ones read.
func (d *Diagnosis) findUnused(dir string, chosen bool) {
	entries, _ := os.ReadDir(dir) // inspect has reported any fault
	for _, entry := range entries {
		kind, number := splitDatabaseName(entry.Name())
		for _, name := range [...]string{stateFile, historyFile} {
			switch ourKind, ours := splitDatabaseName(name); {
			case kind != ourKind:
			case chosen && number > ours:
				d.Newer = append(d.Newer, filepath.Join(dir, entry.Name()))
			case !chosen || number < ours:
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
