package rollout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTheLastLineAppearsWhenItIsComplete(t *testing.T) {
	for name, last := range map[string]string{
		"a message":            agent("é}"),
		"a long command event": event("exec_command_end", `"call_id":"c","command":["ls"],"aggregated_output":`+quote(strings.Repeat("x", skimSize)+"}")),
	} {
		t.Run(name, func(t *testing.T) {
			cache, path := NewCache(), write(t, meta()+started("t1"))
			for i := range len(last) {
				appendTo(t, path, last[i:i+1])
				want := 0
				if i >= len(last)-len("}\n") {
					want = 1
				}
				if got := len(read(t, cache, path, transcriptView)[0].Items); got != want {
					t.Fatalf("%d items after %d of %d bytes", got, i+1, len(last))
				}
			}
		})
	}
}

func TestALastLineThatIsSpoiledLaterIsWithdrawn(t *testing.T) {
	cache, path := NewCache(), write(t, meta()+started("t1")+strings.TrimSpace(agent("a")))
	wantOutline(t, cache, path, "t1 inProgress item-1")
	appendTo(t, path, " x\n"+completed("t1"))
	wantOutline(t, cache, path, "t1 completed")
}

func TestTornRecordsHideNoOthers(t *testing.T) {
	torn, _, _ := strings.Cut(agent("café"), "\xa9")
	for name, text := range map[string]string{
		"on a line of its own":       torn + "\n" + agent("intact"),
		"with the next on its heels": torn + agent("intact"),
		"a hole of zeros":            strings.Repeat("\x00", 300<<10) + "\n" + agent("intact"),
	} {
		t.Run(name, func(t *testing.T) {
			wantOutline(t, NewCache(), write(t, meta()+started("t1")+text+completed("t1")), "t1 completed item-1")
		})
	}
}

func TestLineEndsAndAByteOrderMarkChangeNothing(t *testing.T) {
	text := meta() + exchange("t1") + exchange("t2")
	path := write(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	got, want := read(t, NewCache(), path, codexView), read(t, NewCache(), write(t, text), codexView)
	if diff := cmp.Diff(asAnswered(want), asAnswered(got)); diff != "" {
		t.Error(diff)
	}
	if id := must(ReadHeader(t.Context(), path)).ID; id != threadID {
		t.Errorf("the header's id is %q", id)
	}
}

func TestAChangedFileIsReadAfresh(t *testing.T) {
	const before = "t1 completed item-1 item-2"
	for name, c := range map[string]struct {
		change func(t *testing.T, path string)
		want   string
	}{
		"rewritten at the same size and time": {func(t *testing.T, path string) {
			modified := must(os.Stat(path)).ModTime()
			overwrite(t, path, meta()+exchange("u1"))
			must(0, os.Chtimes(path, modified, modified))
		}, "u1 completed item-1 item-2"},
		"rewritten longer": {func(t *testing.T, path string) {
			overwrite(t, path, meta()+exchange("u1")+started("u2"))
		}, "u1 completed item-1 item-2; u2 inProgress"},
		"cut short": {func(t *testing.T, path string) { overwrite(t, path, meta()) }, ""},
		"migrated": {func(t *testing.T, path string) {
			must(0, os.Rename(write(t, paginated(started("t1"), planItem("t1", "p", "text"))), path))
		}, "t1 inProgress p"},
		"compressed": {func(t *testing.T, path string) {
			overwrite(t, path+".zst", compress(meta()+exchange("t1")))
			must(0, os.Remove(path))
		}, before},
		"beside a compressed copy": {func(t *testing.T, path string) {
			overwrite(t, path+".zst", compress(meta()))
		}, before},
	} {
		t.Run(name, func(t *testing.T) {
			cache, path := NewCache(), write(t, meta()+exchange("t1"))
			wantOutline(t, cache, path, before)
			c.change(t, path)
			wantOutline(t, cache, path, c.want)
			wantOutline(t, cache, path+".zst", c.want)
		})
	}
}

func TestAReaderNoticesARewriteUnderIt(t *testing.T) {
	for _, text := range []string{meta(), "\n" + meta() + exchange("t1")[1:] + exchange("t2")[9:]} {
		path := write(t, meta()+exchange("t1"))
		h := open(t, NewCache(), path)
		overwrite(t, path, strings.ReplaceAll(text, "ask", "a"))
		if _, err := h.Read(t.Context(), h.Turns()[0].Items[1]); !errors.Is(err, ErrChanged) {
			t.Errorf("got %v, want ErrChanged", err)
		}
		h.Close()
	}
}

func TestUnreadableFiles(t *testing.T) {
	cache, path := NewCache(), rolloutPath(t)
	if _, err := cache.Open(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := cache.Open(t.Context(), filepath.Dir(path)); err == nil {
		t.Error("a folder was read")
	}
	overwrite(t, path+".zst", "this is not compressed")
	if _, err := cache.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "decompress") {
		t.Errorf("a file that is not compressed: %v", err)
	}
	second := compress(exchange("t2"))
	overwrite(t, path+".zst", compress(meta()+exchange("t1"))+second[:len(second)/2])
	wantOutline(t, cache, path, "t1 completed item-1 item-2")
}

func TestAReaderStaysAsItWasOpened(t *testing.T) {
	cache, path := NewCache(), write(t, meta()+exchange("t1")+started("t2")+thought("a"))
	h := open(t, cache, path)
	defer h.Close()
	want := turnsOf(t, h, transcriptView)
	appendTo(t, path, thought("b")+call("c", "x", "{}")+completed("t2")+event("thread_rolled_back", `"num_turns":2`)+exchange("t3"))
	wantOutline(t, cache, path, "t3 completed item-1 item-2")
	if diff := cmp.Diff(want, turnsOf(t, h, transcriptView)); diff != "" {
		t.Error(diff)
	}
}

func TestReadersBesideAWriter(t *testing.T) {
	const turns = 60
	cache, path := NewCache(), write(t, meta())
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for seen := 0; seen < turns && !t.Failed(); {
				got := read(t, cache, path, transcriptView)
				for i, turn := range got {
					if turn.ID != fmt.Sprint("t", i) || turn.Status == Completed && len(turn.Items) != 2 || len(got) < seen {
						t.Errorf("after %d turns: %s", seen, outline(got))
					}
				}
				seen = len(got)
			}
		})
	}
	for i := range turns {
		text := exchange(fmt.Sprint("t", i))
		appendTo(t, path, text[:i*7])
		appendTo(t, path, text[i*7:])
	}
	readers.Wait()
}

// A countdownContext is a context that ends after it has been asked a number of times,
// which is once for each read of a file.
type countdownContext struct {
	context.Context
	left atomic.Int64
}

func (c *countdownContext) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestACancelledPassGoesOnFromWhereItStopped(t *testing.T) {
	const turns, turnSize = 80, 1 << 20
	path := writeLarge(t, false, turns, line("world_state", `"text":`+quote(strings.Repeat("x", turnSize))))
	cache := NewCache()
	for tries := 1; ; tries++ {
		// Enough for the batches that are scanned at once, and not for the whole file.
		ctx := &countdownContext{Context: t.Context()}
		ctx.left.Store(450)
		h, err := cache.Open(ctx, path)
		if errors.Is(err, context.Canceled) && tries < turns {
			continue
		}
		if err != nil || tries == 1 {
			t.Fatalf("try %d: %v", tries, err)
		}
		defer h.Close()
		if diff := cmp.Diff(read(t, NewCache(), path, codexView), turnsOf(t, h, codexView)); diff != "" || len(h.Turns()) != turns {
			t.Errorf("%d turns\n%s", len(h.Turns()), diff)
		}
		return
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	cache, dir := NewCache(), t.TempDir()
	readNew := func(name string) {
		overwrite(t, filepath.Join(dir, name), meta()+exchange("t1"))
		read(t, cache, filepath.Join(dir, name), codexView)
	}
	for i := range maxCached + 5 {
		readNew(fmt.Sprint(i))
	}
	if len(cache.entries) != maxCached || cache.entries[filepath.Join(dir, "4")] != nil {
		t.Fatalf("%d entries, or not the newest", len(cache.entries))
	}

	for _, e := range cache.entries {
		e.memory = maxCacheMemory / 2
	}
	readNew("last")
	if len(cache.entries) != 3 {
		t.Errorf("%d entries, want the largest, one of half the budget and the last", len(cache.entries))
	}
}

func TestManySmallFilesDoNotPushOutTheLargestIndex(t *testing.T) {
	cache, large := NewCache(), write(t, meta()+exchange("t1")+exchange("t2")+exchange("t3"))
	read(t, cache, large, codexView)
	dir := t.TempDir()
	for i := range maxCached + 5 {
		small := filepath.Join(dir, fmt.Sprint(i))
		overwrite(t, small, meta()+exchange("t1"))
		read(t, cache, small, codexView)
	}
	if len(cache.entries) != maxCached || cache.entries[large] == nil {
		t.Errorf("%d entries, or not the largest", len(cache.entries))
	}
}

func TestTooLargeAnIndexIsRefusedUntilTheFileIsReplaced(t *testing.T) {
	cache, path := NewCache(), write(t, meta()+exchange("t1"))
	read(t, cache, path, codexView)
	cache.entries[path].index.memory = maxIndexMemory
	for _, turn := range []string{"t2", "t3"} {
		appendTo(t, path, exchange(turn))
		if _, err := cache.Open(t.Context(), path); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("got %v, want ErrTooLarge", err)
		}
	}
	overwrite(t, path, meta()+exchange("u1"))
	wantOutline(t, cache, path, "u1 completed item-1 item-2")
}

func TestAnIdleIndexExpiresAndItsMemoryReturns(t *testing.T) {
	const items = 60_000
	long, short := write(t, meta()+started("t1")+strings.Repeat(agent("a"), items)), write(t, meta()+exchange("t1"))
	heapAfterGC := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		cache, before := NewCache(), heapAfterGC()
		cached := func(path string) bool {
			synctest.Wait()
			cache.mu.Lock()
			defer cache.mu.Unlock()
			return cache.entries[path] != nil
		}
		open(t, cache, long).Close()
		open(t, cache, short).Close()
		held := heapAfterGC() - before

		time.Sleep(idleTimeout - time.Second)
		open(t, cache, short).Close()
		time.Sleep(time.Second)
		if cached(long) || !cached(short) {
			t.Fatalf("the idle index is kept: %t; the one in use: %t", cached(long), cached(short))
		}
		if left := heapAfterGC() - before; held < items*itemMemory/2 || left > held/10 {
			t.Errorf("the indexes took %d bytes, and %d are left", held, left)
		}
		time.Sleep(idleTimeout)
		if cached(short) {
			t.Error("the second index is kept too")
		}
		wantOutline(t, cache, short, "t1 completed item-1 item-2")
	})
}
