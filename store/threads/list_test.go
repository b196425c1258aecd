package threads

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"codex-node/store"
	"codex-node/store/sqlite"
	"codex-node/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open reads a home as the command line does.
func open(t testing.TB, dir string) *List {
	home := store.Open(store.Options{Dir: dir})
	t.Cleanup(func() { check(t, home.Close()) })
	return NewList(home)
}

// serve reads a home as the service does.
func serve(t testing.TB, dir string) *List {
	list := open(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { list.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return list
}

func all(t testing.TB, list *List, query Query) (threads []*Thread) {
	t.Helper()
	for thread, err := range list.All(t.Context(), query) {
		check(t, err)
		threads = append(threads, thread)
	}
	return threads
}

func listedIDs(t testing.TB, list *List) (ids []string) {
	t.Helper()
	for _, thread := range all(t, list, Query{}) {
		ids = append(ids, thread.ID)
	}
	return ids
}

func wantListed(t testing.TB, list *List, ids ...string) {
	t.Helper()
	if got := listedIDs(t, list); !slices.Equal(got, ids) {
		t.Fatalf("%d threads are listed, want %d:\n got %.4q\nwant %.4q", len(got), len(ids), tails(got), tails(ids))
	}
}

// tails returns the digits in which synthetic ids differ.
func tails(ids []string) (short []string) {
	for _, id := range ids[:min(len(ids), 40)] {
		short = append(short, id[len(id)-4:])
	}
	return short
}

func TestThread(t *testing.T) {
	made := storetest.New(t)
	named := made.Add(storetest.Thread{Name: " Named ", Cwd: "/src/"})
	long := made.Add(storetest.Thread{Preview: "a\n" + strings.Repeat("😀", 20_000)})
	lost := made.Add(storetest.Thread{})
	check(t, os.Remove(lost.Path))
	hidden := made.Add(storetest.Thread{Source: "exec"})
	rowless := made.Add(storetest.Thread{NoRow: true, Preview: "Copied"})
	list := open(t, made.Dir)

	thread, err := list.Thread(t.Context(), named.ID)
	check(t, err)
	if thread.Title != "Named" || !thread.Named || thread.Cwd != "/src" || thread.CreatedMs != named.Recency.UnixMilli() {
		t.Errorf("got %+v", thread)
	}
	for id, want := range map[string]string{long.ID: "a " + strings.Repeat("😀", 249), rowless.ID: "Copied"} {
		thread, err = list.Thread(t.Context(), id)
		check(t, err)
		if thread.Title != want || thread.Named {
			t.Errorf("got the title %q, want %q", thread.Title, want)
		}
	}
	for _, id := range []string{hidden.ID, lost.ID, "junk"} {
		if _, err := list.Thread(t.Context(), id); !errors.Is(err, ErrNotListed) {
			t.Errorf("%s gave %v", id, err)
		}
	}
	wantListed(t, list, rowless.ID, long.ID, named.ID)
}

// The bubble's clock is years from the files', so every stamp counts as settled
// and every cache is used.
func TestCachesMissNoChangeInAnOldFolder(t *testing.T) {
	made := storetest.New(t)
	ids := made.AddMany(4*144, nil)
	oldest, err := filepath.Glob(filepath.Join(made.Dir, "sessions", "*", "*", "01", "*"+ids[0]+"*"))
	check(t, err)
	folder := filepath.Dir(oldest[0])
	late := storetest.New(t).Add(storetest.Thread{ID: "00000000-0000-7000-8000-000000000000"})
	age := func(hours int) { // as if the last change were long past, whatever the file system's tick
		check(t, os.Chtimes(folder, time.Time{}, time.Now().Add(time.Duration(hours)*time.Hour+time.Millisecond)))
	}
	slices.Reverse(ids)
	synctest.Test(t, func(t *testing.T) {
		age(-3)
		list := serve(t, made.Dir)
		synctest.Wait()
		wantListed(t, list, ids...)

		check(t, os.Remove(oldest[0]))
		age(-2)
		ids = ids[:len(ids)-1]
		wantListed(t, list, ids...)

		check(t, os.Rename(late.Path, filepath.Join(folder, filepath.Base(late.Path))))
		age(-1)
		wantListed(t, list, append(ids, late.ID)...)
	})
}

// Threads with and without rows are interleaved, gain and lose their rows, and are
// read from any position in batches of any size.
func TestEveryThreadIsListedOnceThroughRandomChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	made := storetest.New(t)
	ids := made.AddMany(60, nil)
	slices.Reverse(ids)
	made.Exec("CREATE TABLE aside AS SELECT * FROM threads")
	list := serve(t, made.Dir)
	for round := range 150 {
		id := ids[random.IntN(len(ids))]
		made.Exec("DELETE FROM threads WHERE id = ?", id)
		if random.IntN(3) == 0 {
			made.Exec("INSERT OR IGNORE INTO threads SELECT * FROM aside WHERE id = ?", ids[random.IntN(len(ids))])
		}
		threads := all(t, list, Query{Expected: 1 + random.IntN(9)})
		wantListed(t, list, ids...)
		start := random.IntN(len(ids))
		rest := all(t, open(t, made.Dir), Query{After: threads[start].Position, Expected: 1 + random.IntN(9)})
		if !slices.EqualFunc(rest, ids[start+1:], func(t *Thread, id string) bool { return t.ID == id }) {
			t.Fatalf("round %d: %d threads follow number %d of %d", round, len(rest), start, len(ids))
		}
	}
}

func TestFindingAThreadWithoutARowReadsNoOther(t *testing.T) {
	home := storetest.New(t)
	ids := home.AddMany(20, func(int) storetest.Thread { return storetest.Thread{NoRow: true} })
	list := open(t, home.Dir)
	thread, err := list.Thread(t.Context(), ids[3])
	check(t, err)
	if read := len(list.rowless.found.threads); thread.ID != ids[3] || read != 1 {
		t.Errorf("found %s by reading %d rollouts, want %s and 1", thread.ID, read, ids[3])
	}
	slices.Reverse(ids)
	wantListed(t, list, ids...)
}

func TestOnlyTheTopOfTheListDoesWithoutAWholeScan(t *testing.T) {
	home := storetest.New(t)
	ids := home.AddMany(listBudget/2, func(int) storetest.Thread { return storetest.Thread{NoRow: true} })
	for _, query := range []Query{{Title: "task 000001"}, {After: Position{RecencyMs: math.MaxInt64, ID: "any"}}} {
		list := open(t, home.Dir)
		list.rowless.running = true // but nothing catches up
		if top := all(t, list, Query{}); len(top) == len(ids) {
			t.Fatal("the first list read every rollout")
		}
		if found := all(t, list, query); len(found) == 0 || found[len(found)-1].ID != ids[0] {
			t.Errorf("%+v gave %d threads, and not the oldest", query, len(found))
		}
	}
}

func TestThreadsWithoutRowsKeepOnlyTheirTitles(t *testing.T) {
	const count = 300
	made := storetest.New(t)
	made.AddMany(count, func(i int) storetest.Thread {
		return storetest.Thread{NoRow: true, Preview: fmt.Sprint(i, strings.Repeat(" long words", 800))}
	})
	list := open(t, made.Dir)
	before := liveHeap()
	if got := len(all(t, list, Query{})); got != count {
		t.Fatalf("%d threads are listed", got)
	}
	if each := (liveHeap() - before) / count; each > 2<<10 {
		t.Errorf("a thread with a first message of 8 KiB takes %d bytes", each)
	}
	runtime.KeepAlive(list)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools of buffers
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Whichever column a newer Codex renames, every thread is still listed, and
// nothing is called damaged.
func TestRenamedColumnsFailNoList(t *testing.T) {
	for _, column := range slices.Concat(neededColumns, expectedColumns, []string{"name", "originator", "created_at_ms", "updated_at_ms"}) {
		t.Run(column, func(t *testing.T) {
			t.Parallel()
			made := storetest.New(t)
			legacy := made.Add(storetest.Thread{Legacy: true})
			made.Add(storetest.Thread{Source: "exec"})
			made.Add(storetest.Thread{Archived: true})
			made.Add(storetest.Thread{Originator: "openclaw"})
			paginated := made.Add(storetest.Thread{})
			list := serve(t, made.Dir)
			wantListed(t, list, paginated.ID, legacy.ID)

			made.Exec("ALTER TABLE threads RENAME COLUMN " + column + " TO renamed")
			wantListed(t, list, paginated.ID, legacy.ID)
			_, err := list.Thread(t.Context(), legacy.ID)
			check(t, err)
			d := list.Diagnose(t.Context())
			faults := errors.Join(d.Faults...)
			alwaysThere := slices.Contains(neededColumns, column) || slices.Contains(expectedColumns, column)
			if d.Listed != 2 || errors.Is(faults, sqlite.ErrDamaged) || errors.Is(faults, sqlite.ErrSchema) != alwaysThere {
				t.Errorf("got %d threads and the faults %v", d.Listed, faults)
			}
		})
	}
}

func TestRenamedTableFailsNoList(t *testing.T) {
	made := storetest.New(t)
	id := made.Add(storetest.Thread{}).ID
	list := serve(t, made.Dir)
	wantListed(t, list, id)
	made.Exec("ALTER TABLE threads RENAME TO conversations")
	wantListed(t, list, id)
	if faults := list.Diagnose(t.Context()).Faults; len(faults) != 1 || !errors.Is(faults[0], sqlite.ErrSchema) {
		t.Errorf("got the faults %v", faults)
	}
}

func TestCacheIsEmptiedAfterABurst(t *testing.T) {
	home := storetest.New(t)
	home.AddMany(3, nil)
	synctest.Test(t, func(t *testing.T) {
		list := open(t, home.Dir)
		cached := func() bool {
			list.cache.mu.Lock()
			defer list.cache.mu.Unlock()
			return list.cache.top != nil
		}
		for range 2 {
			if got := all(t, list, Query{}); len(got) != 3 || !cached() {
				t.Fatalf("listed %d threads, and cached is %v", len(got), cached())
			}
			time.Sleep(cacheTime) // of the bubble's clock
			synctest.Wait()
			if cached() {
				t.Fatal("the cache outlasted its time")
			}
		}
	})
}
