package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"codex-node/store/sqlite"
	"codex-node/store/storetest"
)

func open(t *testing.T, dir string) *Home {
	h := Open(Options{Dir: dir})
	t.Cleanup(func() { check(t, h.Close()) })
	return h
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func recentIDs(t *testing.T, h *Home, n int) (ids []string) {
	t.Helper()
	threads, err := h.Recent(t.Context(), n)
	check(t, err)
	for _, thread := range threads {
		ids = append(ids, thread.ID)
	}
	return ids
}

func TestThreadAndRecent(t *testing.T) {
	made := storetest.New(t)
	long := made.Add(storetest.Thread{Name: " Named ", Preview: "a" + strings.Repeat("é", maxTextBytes), Cwd: "/src/"})
	check(t, os.Remove(made.Add(storetest.Thread{}).Path))
	hidden, stray := made.Add(storetest.Thread{Source: "exec"}), made.Add(storetest.Thread{NoRow: true})
	h := open(t, made.Dir)

	thread, err := h.Thread(t.Context(), long.ID)
	check(t, err)
	if thread.Name != "Named" || thread.Cwd != "/src" || thread.Preview != long.Preview[:maxTextBytes-1] || !thread.CreatedAt.Equal(long.Recency) {
		t.Errorf("got %.60v", thread)
	}
	if _, err := h.Thread(t.Context(), hidden.ID); !errors.Is(err, ErrNotListed) {
		t.Errorf("a hidden thread gave %v", err)
	}
	for n, want := range [][]string{nil, {stray.ID}, {stray.ID, long.ID}, {stray.ID, long.ID}} {
		if got := recentIDs(t, h, n); !slices.Equal(got, want) {
			t.Errorf("the first %d are %v, want %v", n, got, want)
		}
	}
}

// The bubble's clock is years from the files', so every stamp counts as settled
// and every shortcut is taken.
func TestShortcutsMissNoChange(t *testing.T) {
	made := storetest.New(t)
	ids := made.AddMany(4*144, nil) // in five folders, of which the oldest is no sentinel
	oldest, err := filepath.Glob(filepath.Join(made.Dir, "sessions", "*", "*", "01", "*"+ids[0]+"*"))
	check(t, err)
	late := storetest.New(t).Add(storetest.Thread{ID: "00000000-0000-7000-8000-000000000000"})
	synctest.Test(t, func(t *testing.T) {
		h := open(t, made.Dir)
		recentIDs(t, h, len(ids))
		h.strays.serve(true, nil) // as on a file system without events

		check(t, os.Remove(oldest[0]))
		if got := recentIDs(t, h, len(ids)); slices.Contains(got, ids[0]) || len(got) != len(ids)-1 {
			t.Errorf("%d threads are listed after one of %d was deleted", len(got), len(ids))
		}
		check(t, os.Rename(late.Path, filepath.Join(filepath.Dir(oldest[0]), filepath.Base(late.Path))))
		time.Sleep(2 * sweepInterval)
		if !slices.Contains(recentIDs(t, h, len(ids)), late.ID) {
			t.Error("a rollout copied into an old folder is not listed")
		}
	})
}

func TestDiagnose(t *testing.T) {
	dir := storetest.Recorded(t, "v0.177.4")
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"state_4.sqlite", "state_6.sqlite", "logs_9.sqlite"} {
		check(t, os.WriteFile(in(name), nil, 0o600))
	}
	got := open(t, dir).Diagnose(t.Context())
	want := Diagnosis{
		Dir:     dir,
		State:   Database{in(stateFile), true, NewestKnownSchema},
		History: Database{in(historyFile), true, got.History.Schema},
		Ignored: []string{in("state_4.sqlite")}, Newer: []string{in("state_6.sqlite")},
		Listed: 58, RowsWithoutFiles: 2,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDiagnoseFaults(t *testing.T) {
	for name, want := range map[string]error{stateFile: sqlite.ErrDamaged, historyFile: sqlite.ErrDamaged, configFile: ErrConfig} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat("sqlite_home ", 100)), 0o600))
		if faults := open(t, dir).Diagnose(t.Context()).Faults; len(faults) != 1 || !errors.Is(faults[0], want) {
			t.Errorf("junk in %s gave %v", name, faults)
		}
	}
	if faults := open(t, filepath.Join(t.TempDir(), "none")).Diagnose(t.Context()).Faults; !errors.Is(errors.Join(faults...), fs.ErrNotExist) {
		t.Errorf("a missing home gave %v", faults)
	}
}

func FuzzRebase(f *testing.F) {
	for _, seed := range []string{
		"/h/sessions/2025/01/02/r.jsonl.zst", `\\?\C:\h\archived_sessions\r.jsonl`, "/sessions/../x", "sessions/a/../../x",
		"/sessions/a/archived_sessions/../../x", "/h/sessions/", "/h/sessions/...zst", "",
		"rollout-2025-01-02T03-04-05-00000000-0000-7000-8000-000000000000_x.jsonl",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		file := rebase(stored)
		top, _, _ := strings.Cut(file, "/")
		if file != "" && (top != sessionsDir && top != archiveDir || slices.Contains(strings.Split(file, "/"), "..")) {
			t.Errorf("%q leads to %q", stored, file)
		}
		if thread, rollout, ok := parseRolloutName(stored); ok && (len(thread) != uuidLength || len(rollout) != uuidLength) {
			t.Errorf("%q names %q and %q", stored, thread, rollout)
		}
	})
}
