package catalog_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"codex-node/store/storetest"
)

func TestRolloutsWithoutRowsAreFollowed(t *testing.T) {
	home := storetest.New(t)
	old := home.Add(storetest.Thread{Preview: "Old", Name: "In the row"})
	c := serve(t, home.Dir)
	c.wantListed(old.ID)

	stray := home.Add(storetest.Thread{NoRow: true, Turns: []storetest.Turn{}})
	c.wantListed(old.ID) // no message yet
	home.AddTurn(stray.ID, storetest.Turn{Prompt: "Copied"})
	same(t, "titles", []string{"Copied", "In the row"}, collect(c.rows(), row.title))

	home.Exec("CREATE TABLE aside AS SELECT * FROM threads; DELETE FROM threads")
	same(t, "once the row is lost", []string{"Copied", "Old"}, collect(c.rows(), row.title))
	home.Exec("INSERT INTO threads SELECT * FROM aside")
	same(t, "once it is back", []string{"Copied", "In the row"}, collect(c.rows(), row.title))
	home.Exec("UPDATE threads SET archived = 1")
	c.wantListed(stray.ID)

	check(t, os.Remove(stray.Path))
	c.wantListed()
}

func TestRenamedRolloutIsListedByItsHeader(t *testing.T) {
	home := storetest.New(t)
	stray, known := home.Add(storetest.Thread{NoRow: true, Preview: "Renamed"}), home.Add(storetest.Thread{})
	check(t, os.Rename(stray.Path, strings.Replace(stray.Path, "-8000-", "-9000-", 1)))
	replaceFile(t, strings.Replace(known.Path, "-8000-", "-9000-", 1), readFile(t, known.Path))
	c := open(t, home.Dir)
	c.wantListed(known.ID, stray.ID)
	c.wantTexts(stray.ID, "Renamed", "Done.")
}

func TestDatabaseLostWhileServing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open database cannot be removed")
	}
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Preview: "Kept"}).ID
	home.Close()
	c := serve(t, home.Dir)
	c.wantTexts(id, "Kept", "Done.")
	c.wantListed(id)
	databases, err := filepath.Glob(filepath.Join(home.Dir, "*.sqlite*"))
	check(t, err)
	for _, path := range databases {
		check(t, os.Remove(path))
	}
	c.wantListed(id)
	c.wantTexts(id, "Kept", "Done.")
}

func TestHomeThatAppearsLater(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "later")
	c := serve(t, dir)
	c.wantListed()
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("the home was created")
	}
	home := storetest.New(t)
	id := home.Add(storetest.Thread{NoRow: true}).ID
	home.Close()
	check(t, os.Rename(home.Dir, dir))
	c.wantListed(id)
}

func TestManyRolloutsWithoutRows(t *testing.T) {
	t.Parallel()
	home := storetest.New(t)
	ids := home.AddMany(sized(900, 20_000), func(int) storetest.Thread { return storetest.Thread{NoRow: true} })
	slices.Reverse(ids)
	open(t, home.Dir).wantListed(ids...)

	c := serve(t, home.Dir)
	same(t, "the first page", ids[:50], threadIDs(c.call(c.ListThreads, params{}).Sessions))
	c.wantTexts(ids[len(ids)-1], "Task 000001: fix the queue worker", "Done.")
	c.wantListed(ids...)

	// Only a sweep looks into a folder this old.
	const id = "00000000-0000-7000-8000-000000000000"
	late := storetest.New(t).Add(storetest.Thread{ID: id})
	_, inside, _ := strings.Cut(late.Path, "sessions")
	check(t, os.Rename(late.Path, filepath.Join(home.Dir, "sessions", inside)))
	eventually(t, "the late rollout is listed", func() bool { return slices.Contains(threadIDs(c.rows()), id) })
}
