package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"codex-node/nodecmd/catalog"
	"codex-node/packaging/account"
	"codex-node/store"
	"codex-node/store/sqlite"
)

// checkOwner reports whether the home is one that we may open.
func (d *Doctor) checkOwner(dir string) bool {
	err := account.CheckOwner(dir)
	if err != nil {
		d.fail("codex home", "run doctor as the home's owner", "%v", err)
	}
	return err == nil
}

func (d *Doctor) checkHome(ctx context.Context, dir, sqliteHome string) {
	if _, err := os.ReadDir(dir); err != nil {
		d.fail("codex home", "run Codex once, or name its home: "+d.command("install")+" --codex-home FOLDER", "%v", err)
		return
	}
	d.pass("codex home", "%s", dir)
	home := catalog.Open(store.Options{Dir: dir, SQLiteHome: sqliteHome})
	defer home.Close()
	found := home.List.Diagnose(ctx)
	d.checkDatabases(found)
	listed := true
	for _, fault := range found.Faults {
		d.fail("database", fixFor(fault), "%v", fault)
		// With a schema that we cannot use, threads are listed from their rollouts.
		if !errors.Is(fault, sqlite.ErrSchema) {
			listed = false
		}
	}
	if !listed {
		return
	}
	d.pass("threads", "%d listed, %d rows without a rollout file, %d rollout files without a row", found.Listed, found.RowsWithoutFiles, found.FilesWithoutRows)
	if found.RowsWithoutFiles > 0 {
		d.warn("threads", "to see them again, restore their files under "+filepath.Join(dir, "sessions"),
			"%d hidden, here as in Codex, because the rollout file is gone", found.RowsWithoutFiles)
	}
	if n := len(found.Unreadable); n > 0 {
		d.warn("threads", "check that "+account.CurrentName()+" may read them; restore damaged ones from a backup; if a newer Codex wrote them, upgrade codex-node",
			"%d of the rollout files cannot be read, such as %s", n, found.Unreadable[0])
	}
}

func (d *Doctor) checkDatabases(found store.Diagnosis) {
	chosen := ""
	if found.ChosenBy != "" {
		chosen = ", chosen by " + found.ChosenBy
	}
	if db := found.State; db.Exists && db.Schema > 0 {
		d.pass("database", "%s, schema %d%s", db.Path, db.Schema, chosen)
	}
	if found.State.Path != "" && !found.State.Exists && len(found.Faults) == 0 {
		d.warn("database", "run Codex once, or check sqlite_home and CODEX_SQLITE_HOME",
			"there is no %s%s, so threads are listed from their rollout files", found.State.Path, chosen)
	}
	if found.State.Schema > store.NewestKnownSchema {
		d.warn("database", "if threads look wrong, upgrade codex-node", "schema %d is newer than %d, the last that this version knows", found.State.Schema, store.NewestKnownSchema)
	}
	for _, path := range found.Newer {
		d.fail("database", "upgrade codex-node", "%s is from a newer Codex, and is not read", path)
	}
	for _, path := range found.Ignored {
		d.pass("database", "%s is not read, since Codex does not use it", path)
	}
}

func fixFor(fault error) string {
	switch {
	case errors.Is(fault, sqlite.ErrSchema):
		return "upgrade codex-node; nothing is wrong with Codex's files, and until then threads are listed from their rollout files"
	case errors.Is(fault, sqlite.ErrLocked):
		return "wait, or close the program that holds it; the node recovers by itself"
	case errors.Is(fault, sqlite.ErrDamaged):
		return "quit Codex, then restore the file from a backup or move it aside with its -wal and -shm; threads are then read from their rollout files"
	case errors.Is(fault, store.ErrConfig):
		return "correct config.toml"
	case errors.Is(fault, sqlite.ErrUnreadable), errors.Is(fault, fs.ErrPermission):
		return "let " + account.CurrentName() + " read it, and write to its folder"
	}
	return "check that the disk is mounted, and that Codex itself can list its threads"
}
