package sqlite_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"codex-node/store/sqlite"
	"codex-node/store/storetest"
)

func create(t *testing.T, value int) string {
	path := filepath.Join(t.TempDir(), "odd #name %41.sqlite")
	storetest.Exec(t, path, "PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (?)", value)
	return path
}

func read(t *testing.T, file *sqlite.File, path string) (state sqlite.State, sum int64) {
	t.Helper()
	state, err := file.Refresh(t.Context(), path)
	if err == nil && state.Exists {
		err = file.Query(t.Context(), func(r sqlite.Row) { sum += r.Int(0) }, "SELECT a FROM t")
	}
	if err != nil {
		t.Fatal(err)
	}
	return state, sum
}

func TestVersionMovesWithCommitsOnly(t *testing.T) {
	path, file := create(t, 1), sqlite.New("t")
	defer file.Close()
	first, _ := read(t, file, path)
	if again, _ := read(t, file, path); again.Version != first.Version {
		t.Errorf("version moved from %d to %d with no commit", first.Version, again.Version)
	}
	storetest.Exec(t, path, "ALTER TABLE t ADD COLUMN b; INSERT INTO t VALUES (2, 0)")
	second, sum := read(t, file, path)
	if second.Version == first.Version || second.Identity != first.Identity || sum != 3 {
		t.Errorf("after a commit: %+v with sum %d, was %+v", second, sum, first)
	}
	if before, after := first.Column("t", "b", "NULL"), second.Column("t", "b", "NULL"); before != "NULL" || after != "b" {
		t.Errorf("the new column reads as %s, then %s", before, after)
	}
}

func TestReplacedFile(t *testing.T) {
	path, file := create(t, 1), sqlite.New()
	defer file.Close()
	first, _ := read(t, file, path)
	if err := os.Rename(create(t, 7), path); err != nil {
		t.Skip("an open database cannot be replaced here:", err)
	}
	if second, sum := read(t, file, path); second.Identity == first.Identity || sum != 7 {
		t.Errorf("got %+v with sum %d, was %+v", second, sum, first)
	}
}

// codexsBusyTimeout is how long Codex waits for other connections to go.
const codexsBusyTimeout = 5 * time.Second

func TestIdleConnectionIsClosedAndMissesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, file := create(t, 1), sqlite.New()
		defer file.Close()
		first, _ := read(t, file, path)
		time.Sleep(codexsBusyTimeout / 2)
		storetest.Exec(t, path, "INSERT INTO t VALUES (2)")
		if _, err := os.Stat(path + "-wal"); err == nil {
			t.Error("an idle connection kept the writer from removing its WAL")
		}
		if second, sum := read(t, file, path); second.Version == first.Version || sum != 3 {
			t.Errorf("after a commit: %+v with sum %d, was %+v", second, sum, first)
		}
	})
}

func TestOnlyReads(t *testing.T) {
	path, file := create(t, 1), sqlite.New()
	defer file.Close()
	if state, _ := read(t, file, path+".missing"); state.Exists {
		t.Error("a missing file exists")
	}
	read(t, file, path)
	if err := file.Query(t.Context(), func(sqlite.Row) {}, "DELETE FROM t"); !errors.Is(err, sqlite.ErrUnreadable) {
		t.Errorf("a write gave %v", err)
	}
	if _, sum := read(t, file, path); sum != 1 {
		t.Errorf("sum is %d", sum)
	}
}

func TestFolderThatCannotBeWritten(t *testing.T) {
	path, file := create(t, 1), sqlite.New()
	defer file.Close()
	dir := filepath.Dir(path)
	if err := os.Chmod(dir, 0o500); err != nil {
		t.Fatal(err)
	}
	_, before := read(t, file, path)
	if err := os.Chmod(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	storetest.Exec(t, path, "INSERT INTO t VALUES (2)")
	if _, after := read(t, file, path); before != 1 || after != 3 {
		t.Errorf("sums are %d and %d", before, after)
	}
}

// Windows does not move a file's time while a writer has it open, and a WAL that
// is being reused does not grow.
func TestCommitThatNoStatShows(t *testing.T) {
	path := create(t, 1)
	writer, err := sql.Open("sqlite", sqlite.URI(path, ""))
	check(t, err)
	defer writer.Close()
	exec := func(query string) {
		_, err := writer.Exec(query)
		check(t, err)
	}
	exec("UPDATE t SET a = 2; UPDATE t SET a = 3; PRAGMA wal_checkpoint(RESTART)")
	before, err := os.Stat(path + "-wal")
	check(t, err)
	synctest.Test(t, func(t *testing.T) {
		file := sqlite.New()
		defer file.Close()
		first, _ := read(t, file, path)
		time.Sleep(time.Minute)
		exec("UPDATE t SET a = 4")
		check(t, os.Chtimes(path+"-wal", time.Time{}, before.ModTime()))
		if second, sum := read(t, file, path); second.Version == first.Version || sum != 4 {
			t.Errorf("after a commit: version %d with sum %d, was version %d", second.Version, sum, first.Version)
		}
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
