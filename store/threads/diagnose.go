package threads

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// Diagnose is [store.Home.Diagnose] with the threads counted. It looks at every
// one of them, so it is slower than a list.
func (l *List) Diagnose(ctx context.Context) store.Diagnosis {
	d := l.home.Diagnose(ctx)
	if d.State.Path == "" {
		return d
	}
	v, err := l.newView(ctx)
	if err != nil {
		return d // it has that fault already
	}
	missing := missingColumns(v.db, slices.Concat(neededColumns, expectedColumns))
	if v.db.HasTable("threads") && len(missing) > 0 {
		d.Faults = append(d.Faults, fmt.Errorf("%s is %w: its threads have no %s", d.State.Path, sqlite.ErrSchema, strings.Join(missing, ", ")))
	}
	if err := v.count(ctx, &d); err != nil {
		d.Faults = append(d.Faults, err)
	}
	return d
}

func (v *view) count(ctx context.Context, d *store.Diagnosis) (err error) {
	v.rowless, err = v.list.rowless.scan(ctx, v, scope{budget: noBudget})
	if err != nil {
		return err
	}
	rowless, err := v.readRowless(ctx, Position{}, len(v.rowless.threads))
	if err != nil {
		return err
	}
	d.FilesWithoutRows = len(rowless.threads)
	var unreadable error
	err = v.walk(ctx, Position{}, MaxBatch, func(t *Thread) bool {
		exists, err := v.files.HasRollout(t.File)
		switch {
		case err != nil:
			unreadable = err
		case !exists:
			d.RowsWithoutFiles++
		}
		if v.isShown(ctx, t, true) {
			d.Listed++
		}
		if exists && !v.canRead(ctx, t.File) {
			d.Unreadable = append(d.Unreadable, v.list.home.Path(t.File))
		}
		return true
	})
	if err != nil {
		return err
	}
	others, err := v.unreadableAndUnlisted(ctx)
	d.Unreadable = slices.Compact(slices.Sorted(slices.Values(append(d.Unreadable, others...))))
	return cmp.Or(err, unreadable)
}

func (v *view) canRead(ctx context.Context, file string) bool {
	summary, err := rollout.ReadSummary(ctx, v.list.home.Path(file))
	if err != nil {
		return false
	}
	return !summary.Unreadable || sourceName(summary.Source) == ""
}

// unreadableAndUnlisted returns the paths of the rollouts that are missing from the
// list because nothing can be made of them. It must follow a whole scan.
func (v *view) unreadableAndUnlisted(ctx context.Context) (paths []string, err error) {
	r := v.list.rowless
	if err := r.scanning.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	files := r.scanner.untitled()
	r.scanning.Release(1)
	for _, file := range files {
		if !v.canRead(ctx, file) {
			paths = append(paths, v.list.home.Path(file))
		}
	}
	// The very first Codex wrote each thread as one JSON document.
	sessions := v.list.home.Path(store.SessionsDir)
	documents, err := fs.Glob(os.DirFS(sessions), "rollout-*.json")
	for _, name := range documents {
		paths = append(paths, filepath.Join(sessions, name))
	}
	return paths, err
}
