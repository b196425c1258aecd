package catalog_test

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"codex-node/store"
	"codex-node/store/sqlite"
	"codex-node/store/storetest"
)

// allocated returns how many MiB the process allocates while do runs, which
// bounds what do can hold at once.
func allocated(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int((after.TotalAlloc - before.TotalAlloc) >> 20)
}

func prompts(texts ...string) []storetest.Turn {
	return collect(texts, func(text string) storetest.Turn { return storetest.Turn{Prompt: text} })
}

func TestFullPageBelowManyNonInteractiveRuns(t *testing.T) {
	for _, version := range []string{"0.143.0", "0.177.4"} {
		home := storetest.NewVersion(t, version)
		ids := home.AddMany(60, nil)
		addHiddenRows(home, sized(1000, 49_000))
		slices.Reverse(ids)
		c := serve(t, home.Dir)
		same(t, version, ids[:50], threadIDs(c.call(c.ListThreads, params{}).Sessions))
	}
}

func TestFirstRequestsNeedNoWarmUp(t *testing.T) {
	home := storetest.New(t)
	ids := home.AddMany(sized(200, 10_000), nil)
	c := serve(t, home.Dir)
	c.wantTexts(ids[0], "Task 000001: fix the queue worker", "Done.")
	same(t, "rows", 50, len(c.call(c.ListThreads, params{}).Sessions))
}

func TestMillionCharacterTitles(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		home := storetest.New(t)
		ids := home.AddMany(sized(6, 100), func(int) storetest.Thread { return storetest.Thread{Legacy: legacy} })
		long := "a" + strings.Repeat("😀", sized(200_000, 1_000_000))
		home.Exec("UPDATE threads SET title = ?1, preview = ?1, first_user_message = ?1", long)
		home.Exec("UPDATE threads SET title = 'b' || substr(title, 2), name = 'b' || substr(title, 2) WHERE id = ?", ids[0])

		c, before := open(t, home.Dir), liveHeap()
		rows := c.rows()
		if kept := liveHeap() - before; kept > 0.5 {
			t.Errorf("the list keeps %.1f MiB", kept)
		}
		same(t, "rows", len(ids), len(rows))
		same(t, "fallback name", "a"+strings.Repeat("😀", 249), rows[0].FallbackName)
		same(t, "name", new("b"+strings.Repeat("😀", 249)), rows[len(rows)-1].Name)
	})
}

func TestRolloutOfMostlyCompactionRecords(t *testing.T) {
	home := storetest.New(t)
	big, other := home.Add(storetest.Thread{Legacy: true, Turns: []storetest.Turn{{Prompt: "Old", Unfinished: true}}}), home.Add(storetest.Thread{})
	record := `{"timestamp":"2025-01-01T00:00:00.000Z","type":"compacted","payload":{"message":"` + strings.Repeat("summary ", 128<<10) + "\"}}\n"
	size := sized(48, 4096)
	for range size {
		appendFile(t, big.Path, record)
	}
	home.FinishTurn(big.ID)
	home.AddTurn(big.ID, storetest.Turn{Prompt: "New"})

	c := serve(t, home.Dir)
	used := allocated(func() {
		var reading sync.WaitGroup
		defer reading.Wait()
		reading.Go(func() { _, _ = c.ListTurns(t.Context(), params{"threadId": big.ID}.encode(t)) })
		c.wantListed(big.ID, other.ID)
		c.wantTexts(big.ID, "Old", "New")
	})
	if used > size/2 {
		t.Errorf("reading %d MiB allocated %d MiB", size, used)
	}
}

func TestOneLineOfInlineImages(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		size := sized(21, 64)
		home := storetest.New(t)
		id := home.Add(storetest.Thread{Legacy: legacy, Turns: []storetest.Turn{
			{Prompt: "Before"}, {Prompt: "Look", Image: "data:image/png;base64," + strings.Repeat("A", size<<20)}, {Prompt: "After"},
		}}).ID
		c := open(t, home.Dir)
		if used := allocated(func() { c.wantTexts(id, "Before", "Look\n[Image attachment]", "After") }); used >= size {
			t.Errorf("a line of %d MiB allocated %d MiB", size, used)
		}
		turns := c.turns(id, 50)
		same(t, "turns", []string{"turn-3", "turn-2", "turn-1"}, turnIDs(turns))
		same(t, "the cut is marked", true, strings.Contains(string(turns[1].Items[0]), "bytes left out]"))
	})
}

func TestLockedDatabase(t *testing.T) {
	t.Parallel()
	home := storetest.New(t)
	id := home.Add(storetest.Thread{}).ID
	home.Close()
	other, err := sql.Open("sqlite", sqlite.URI(filepath.Join(home.Dir, "state_5.sqlite"), "_pragma=locking_mode(EXCLUSIVE)"))
	check(t, err)
	_, err = other.ExecContext(t.Context(), "UPDATE threads SET tokens_used = 1")
	check(t, err)

	c := serve(t, home.Dir)
	c.refusal(c.ListThreads, params{}, "UNAVAILABLE", "locked")
	check(t, other.Close())
	c.wantListed(id)
}

func TestInvalidDatabase(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{}).ID
	home.Close()
	path := filepath.Join(home.Dir, "state_5.sqlite")
	sound := readFile(t, path)
	c := serve(t, home.Dir)
	for _, damaged := range [][]byte{[]byte(strings.Repeat("not SQLite ", 999)), sound[:5000]} {
		c.wantListed(id)
		check(t, os.WriteFile(path, damaged, 0o600))
		c.refusal(c.ListThreads, params{}, "UNAVAILABLE", "damaged")
		c.refusal(c.ListTurns, params{"threadId": id}, "UNAVAILABLE", "damaged")
		same(t, "the damaged file", string(damaged), string(readFile(t, path)))
		check(t, os.WriteFile(path, sound, 0o600))
	}
	c.wantListed(id)
}

func TestDatabasesThatCodexIsStillSettingUp(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Preview: "Early", Name: "In the row"}).ID
	c := serve(t, home.Dir)
	c.wantListed(id)
	home.Exec("ALTER TABLE threads RENAME TO later")
	same(t, "titles", []string{"Early"}, collect(c.rows(), row.title))
	c.wantTexts(id, "Early", "Done.")
	same(t, "faults", 1, len(c.List.Diagnose(t.Context()).Faults))

	home.Exec(`CREATE TABLE threads AS SELECT id, rollout_path, created_at, updated_at, source, model_provider, cwd,
		'From the first schema' AS title, archived, git_branch FROM later`)
	same(t, "titles", []string{"From the first schema"}, collect(c.rows(), row.title))
}

// contents returns every file under dir but SQLite's own side files.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, ".sqlite-wal") && !strings.HasSuffix(path, ".sqlite-shm") {
			files[path] = string(readFile(t, path))
		}
		return err
	}))
	return files
}

func TestCodexClosedAndThenRunning(t *testing.T) {
	home := storetest.New(t)
	first := home.Add(storetest.Thread{Preview: "First"}).ID
	home.Close()
	before := contents(t, home.Dir)
	c := serve(t, home.Dir)
	c.wantListed(first)
	c.wantTexts(first, "First", "Done.")
	same(t, "the home", before, contents(t, home.Dir))

	second := home.Add(storetest.Thread{Preview: "Second", Name: "Only in the WAL"}).ID
	same(t, "titles", []string{"Only in the WAL", "First"}, collect(c.rows(), row.title))
	c.wantTexts(second, "Second", "Done.")
	home.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	same(t, "the WAL after a checkpoint that nothing blocked", 0, len(readFile(t, filepath.Join(home.Dir, "state_5.sqlite-wal"))))
	c.wantListed(second, first)
}

func TestRowWithoutFileAndFileWithoutRow(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		home := storetest.New(t)
		check(t, os.Remove(home.Add(storetest.Thread{Legacy: legacy}).Path))
		empty := home.Add(storetest.Thread{Legacy: true})
		check(t, os.Truncate(empty.Path, 0))
		stray := home.Add(storetest.Thread{Legacy: legacy, NoRow: true, Preview: "Copied"}).ID
		c := serve(t, home.Dir)
		c.wantTexts(stray, "Copied", "Done.")
		c.wantTexts(empty.ID)
		c.wantListed(stray, empty.ID)
		d := c.List.Diagnose(t.Context())
		same(t, "counts", []int{2, 1, 1}, []int{d.Listed, d.RowsWithoutFiles, d.FilesWithoutRows})
	})
}

func TestMovedHome(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Preview: "Moved"}).ID
	home.Close()
	moved := filepath.Join(t.TempDir(), "sessions", "new #home %41")
	check(t, os.Mkdir(filepath.Dir(moved), 0o700))
	check(t, os.Rename(home.Dir, moved))
	open(t, moved).wantTexts(id, "Moved", "Done.")
}

func TestWindowsPathsAndLostFolders(t *testing.T) {
	home := storetest.New(t)
	for i, cwd := range []string{`\\?\C:\src\app`, `C:\src\app`, `\\?\UNC\wsl$\Ubuntu\src`, "/mnt/c/gone"} {
		thread := home.Add(storetest.Thread{Cwd: cwd, Preview: "Here"})
		stored := []string{`\\?\C:\Users\me\.codex`, `C:\Users\me\.codex`}[i%2] + strings.ReplaceAll(thread.Path[len(home.Dir):], "/", `\`)
		home.Exec("UPDATE threads SET rollout_path = ? WHERE id = ?", stored, thread.ID)
	}
	c := open(t, home.Dir)
	rows := c.rows()
	same(t, "folders", []string{"/mnt/c/gone", `\\wsl$\Ubuntu\src`, `C:\src\app`, `C:\src\app`}, collect(rows, func(r row) string { return r.Cwd }))
	same(t, "by folder", rows[2:], c.call(c.ListThreads, params{"cwd": `\\?\C:\src\app`}).Sessions)
	for _, id := range threadIDs(rows) {
		c.wantTexts(id, "Here", "Done.")
	}
}

func TestRowsNeverLeadOutside(t *testing.T) {
	outside := storetest.New(t).Add(storetest.Thread{ID: "ffffffff-0000-7000-8000-000000000000", Legacy: true})
	home := storetest.New(t)
	kept := home.Add(storetest.Thread{Preview: "Kept"})
	sessions, disk := filepath.Join(home.Dir, "sessions"), filepath.Join(t.TempDir(), "disk")
	check(t, os.Rename(sessions, disk))
	if err := os.Symlink(disk, sessions); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	check(t, os.Symlink(outside.Path, filepath.Join(sessions, "file.jsonl")))
	check(t, os.Symlink(filepath.Dir(outside.Path), filepath.Join(sessions, "folder")))
	check(t, os.Symlink(kept.Path, filepath.Join(sessions, "inside.jsonl")))
	replaceFile(t, filepath.Join(home.Dir, "auth.json"), readFile(t, outside.Path))
	climb, err := filepath.Rel(sessions, outside.Path)
	check(t, err)

	c := open(t, home.Dir)
	for _, path := range []string{
		sessions + "/" + climb, sessions + "/../auth.json", home.Dir + "/auth.json", sessions + "/file.jsonl",
		sessions + "/folder/" + filepath.Base(outside.Path), sessions + "/2025", sessions, "",
	} {
		id := home.Add(storetest.Thread{Legacy: true}).ID
		home.Exec("UPDATE threads SET rollout_path = ? WHERE id = ?", path, id)
		c.refusal(c.ReadTranscript, params{"threadId": id}, "INVALID_REQUEST", "not a listed")
	}
	c.wantListed(kept.ID)
	home.Exec("UPDATE threads SET rollout_path = ? WHERE id = ?", sessions+"/inside.jsonl", kept.ID)
	c.wantTexts(kept.ID, "Kept", "Done.")
}

func TestMovedDatabases(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{}).ID
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	copyAs := func(name, dir string) string {
		home.Exec("UPDATE threads SET name = ?", name)
		home.Close()
		check(t, os.MkdirAll(dir, 0o700))
		replaceFile(t, filepath.Join(dir, "state_5.sqlite"), readFile(t, filepath.Join(home.Dir, "state_5.sqlite")))
		return dir
	}
	dirs := map[string]string{
		"variable": copyAs("variable", t.TempDir()),
		"relative": copyAs("relative", filepath.Join(home.Dir, "db")),
		"tilde":    copyAs("tilde", filepath.Join(user, "db")),
	}
	home.Exec("UPDATE threads SET name = 'stale'")
	config := filepath.Join(home.Dir, "config.toml")

	c := openWith(t, store.Options{Dir: home.Dir, SQLiteHome: dirs["variable"]})
	for _, test := range []struct{ config, want string }{
		{"[profiles.other]\nsqlite_home = 'db'\n", "variable"},
		{"\ufeffmodel = 'x'\r\nsqlite_home = \"db\" # here\r\n", "relative"},
		{"sqlite_home = '~/db'", "tilde"},
		{fmt.Sprintf("sqlite_home = '%s'", dirs["relative"]), "relative"},
		{"a mistake elsewhere", "variable"},
	} {
		replaceFile(t, config, []byte(test.config))
		same(t, test.config, []string{test.want}, collect(c.rows(), row.title))
		d := c.List.Diagnose(t.Context())
		same(t, "database in use", filepath.Join(dirs[test.want], "state_5.sqlite"), d.State.Path)
		same(t, "the stale copy is named", true, slices.Contains(d.Ignored, filepath.Join(home.Dir, "state_5.sqlite")))
	}
	replaceFile(t, config, []byte("sqlite_home = unquoted"))
	c.refusal(c.ListTurns, params{"threadId": id}, "UNAVAILABLE", "config.toml")
}

func TestCompressedRollout(t *testing.T) {
	for _, thread := range []storetest.Thread{{}, {Legacy: true}, {NoRow: true}, {NoRow: true, Legacy: true}} {
		home := storetest.New(t)
		thread.Preview = "Packed"
		thread = home.Add(thread)
		c := serve(t, home.Dir)
		for _, step := range []func(){func() {}, func() { compress(t, thread.Path) }, func() { check(t, os.Remove(thread.Path)) }} {
			step()
			before := contents(t, filepath.Dir(thread.Path))
			c.wantListed(thread.ID)
			c.wantTexts(thread.ID, "Packed", "Done.")
			same(t, "the folder", before, contents(t, filepath.Dir(thread.Path)))
		}
	}
}

func TestTornRecords(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Legacy: true, Turns: prompts("Sound")})
	const start = `{"timestamp":"2025-01-01T00:00:00.000Z","type":"event_msg","payload":{"type":"user_message","message":"`
	c := open(t, home.Dir)
	appendFile(t, thread.Path, start+"torn \xe6\x97\n"+start+"Next\"}}\n"+start+"\xe6\x97")
	c.wantTexts(thread.ID, "Sound", "Next")
	appendFile(t, thread.Path, "\xa5\"}}\n")
	c.wantTexts(thread.ID, "Sound", "Next", "日")
}

func TestUndoneAndInheritedTurns(t *testing.T) {
	home := storetest.New(t)
	legacy := home.Add(storetest.Thread{Legacy: true, Turns: prompts("Kept", "Undone")})
	appendFile(t, legacy.Path, `{"timestamp":"2025-01-01T00:00:00.000Z","type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}`+"\n")
	thread := home.Add(storetest.Thread{Turns: prompts("One", "Two", "Three")})
	c := open(t, home.Dir)
	c.wantTexts(legacy.ID, "Kept")

	home.Revert(thread.ID, 2)
	home.AddTurn(thread.ID, storetest.Turn{Prompt: "Four"})
	c.wantTexts(thread.ID, "One", "Two", "Four")
	check(t, os.Mkdir(filepath.Join(home.Dir, "archived_sessions"), 0o700))
	archived := filepath.Join(home.Dir, "archived_sessions", filepath.Base(thread.Path))
	check(t, os.Rename(thread.Path, archived))
	c.wantTexts(thread.ID, "One", "Two", "Four")
	check(t, os.Remove(archived)) // Codex refuses the whole thread here
	c.wantTexts(thread.ID, "Four")
}

func TestOnlyInteractiveThreadsOfAnyProviderAreListed(t *testing.T) {
	for _, version := range []string{"0.143.0", "0.154.0", "0.177.4"} {
		home := storetest.NewVersion(t, version)
		var want []string
		for _, noRow := range []bool{false, true} {
			for _, thread := range []storetest.Thread{
				{Source: "exec"}, {Source: `{"subagent":"review"}`}, {Source: `{"subagent":{"other":"guardian"}}`},
				{Source: `{"custom":"other"}`}, {Originator: "openclaw"}, {Archived: true},
			} {
				thread.NoRow = noRow
				home.Add(thread)
			}
			for i, source := range []string{"cli", "vscode", `{"custom":"atlas"}`, `{"custom":"chatgpt"}`} {
				provider := fmt.Sprint("provider-", i)
				home.Add(storetest.Thread{Source: source, Provider: provider, NoRow: noRow})
				want = slices.Insert(want, 0, []string{"cli", "vscode", "atlas", "chatgpt"}[i]+" "+provider)
			}
		}
		same(t, version, want, collect(open(t, home.Dir).rows(), func(r row) string { return r.Source + " " + r.ModelProvider }))
	}
}
