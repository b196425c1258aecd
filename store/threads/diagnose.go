package threads

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"codex-node/store"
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
	v.rowless, err = v.list.rowless.scan(ctx, v, noBudget)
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
		if v.isShown(ctx, t) {
			d.Listed++
		}
		return true
	})
	if err != nil {
		return err
	}
	return unreadable
}
