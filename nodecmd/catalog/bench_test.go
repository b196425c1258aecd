package catalog_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/store"
	"codex-node/store/storetest"
)

func (c *client) raw(do command, params string) jsontext.Value {
	payload, err := do(c.t.Context(), []byte(params))
	if err != nil {
		c.t.Fatal(err)
	}
	return payload
}

// nextCursor reads a reply's cursor without the cost of decoding the rest.
func nextCursor(payload jsontext.Value) string {
	_, rest, _ := strings.Cut(string(payload[max(len(payload)-500, 0):]), `"nextCursor":"`)
	cursor, _, _ := strings.Cut(rest, `"`)
	return cursor
}

func (c *client) walkRaw() {
	for cursor := nextCursor(c.raw(c.ListThreads, `{"limit":100}`)); cursor != ""; {
		cursor = nextCursor(c.raw(c.ListThreads, `{"limit":100,"cursor":"`+cursor+`"}`))
	}
}

// settled returns a service whose first search for rollouts is over.
func settled(b *testing.B, dir string) *client {
	c := serve(b, dir)
	same(b, "faults", nil, c.List.Diagnose(b.Context()).Faults)
	return c
}

func benchmarkFirstPage(b *testing.B, dir string) {
	for b.Loop() {
		home := catalog.Open(store.Options{Dir: dir})
		c := client{home, b}
		stop := c.run()
		c.raw(c.ListThreads, `{}`)
		b.StopTimer()
		stop()
		check(b, home.Close())
		b.StartTimer()
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkTenThousandThreads(b *testing.B) {
	home := storetest.New(b)
	ids := home.AddMany(10_000, nil)
	home.Close()
	commit := func(b *testing.B) {
		b.StopTimer()
		home.Exec("UPDATE threads SET tokens_used = tokens_used + 1 WHERE id = ?", ids[0])
		b.StartTimer()
	}
	requests := []struct {
		name string
		do   func(c *client, i int)
	}{
		{"page", func(c *client, _ int) { c.raw(c.ListThreads, `{"limit":50}`) }},
		{"search", func(c *client, i int) { c.raw(c.ListThreads, fmt.Sprintf(`{"searchTerm":"task %06d"}`, i%len(ids))) }},
		{"walk", func(c *client, _ int) { c.walkRaw() }},
		{"resolve", func(c *client, i int) {
			_, err := c.Resolve(c.t.Context(), ids[i%len(ids)][:8])
			check(c.t, err)
		}},
		{"small turns", func(c *client, i int) { c.raw(c.ListTurns, `{"threadId":"`+ids[i%len(ids)]+`"}`) }},
		{"small transcript", func(c *client, i int) { c.raw(c.ReadTranscript, `{"threadId":"`+ids[i%len(ids)]+`"}`) }},
	}
	for _, request := range requests {
		for _, busy := range []bool{false, true} {
			b.Run(request.name+map[bool]string{true: " after a commit"}[busy], func(b *testing.B) {
				c := settled(b, home.Dir)
				request.do(c, 0)
				b.ReportAllocs()
				for i := 1; b.Loop(); i++ {
					if busy {
						commit(b)
					}
					request.do(c, i)
				}
			})
		}
	}
	b.Run("first page", func(b *testing.B) { benchmarkFirstPage(b, home.Dir) })
	b.Run("command line", func(b *testing.B) {
		for b.Loop() {
			c := open(b, home.Dir)
			c.raw(c.ListThreads, `{}`)
			check(b, c.Close())
		}
	})
	b.Run("first walk", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			before, c := liveHeap(), settled(b, home.Dir)
			b.StartTimer()
			c.walkRaw()
			b.StopTimer()
			b.ReportMetric(liveHeap()-before, "kept-MiB")
			runtime.KeepAlive(c)
			b.StartTimer()
		}
	})
}

// benchmarkAfterCommits times the list's requests with a commit before each, also
// before each page of a walk.
func benchmarkAfterCommits(b *testing.B, home *storetest.Home) {
	c := settled(b, home.Dir)
	list := func(b *testing.B, params string) jsontext.Value {
		b.StopTimer()
		home.Exec("UPDATE threads SET tokens_used = tokens_used + 1 WHERE rowid = 1")
		b.StartTimer()
		return c.raw(c.ListThreads, params)
	}
	b.Run("page", func(b *testing.B) {
		for range b.N {
			list(b, `{"limit":50}`)
		}
	})
	b.Run("search", func(b *testing.B) {
		for i := range b.N {
			list(b, fmt.Sprintf(`{"searchTerm":"task %06d"}`, i))
		}
	})
	b.Run("walk", func(b *testing.B) {
		for range b.N {
			for cursor := nextCursor(list(b, `{"limit":100}`)); cursor != ""; {
				cursor = nextCursor(list(b, `{"limit":100,"cursor":"`+cursor+`"}`))
			}
		}
	})
}

// BenchmarkWorkingMachine has ten turns running, and on each page some threads of a
// Codex that takes no locks. What those cost depends on how many processes there are.
func BenchmarkWorkingMachine(b *testing.B) {
	home := storetest.New(b)
	ids := home.AddMany(10_000, func(i int) storetest.Thread {
		// As in Codex, an id begins with the time at which its thread was made.
		ms := time.Date(2025, 1, 1, 0, 10*(i+1), 0, 0, time.UTC).UnixMilli()
		return storetest.Thread{ID: fmt.Sprintf("%08x-%04x-7000-8000-000000000000", ms>>16, ms&0xffff), Legacy: i%4 == 0}
	})
	home.Exec("UPDATE threads SET cli_version = '0.143.0', originator = NULL WHERE history_mode = 'legacy' AND rowid % 3 = 0")
	for _, id := range ids[len(ids)-10:] {
		home.Hold(id)
		home.AddTurn(id, storetest.Turn{Prompt: "Go on", Unfinished: true})
	}
	home.Exec("UPDATE threads SET updated_at_ms = ? WHERE rowid > 9900", time.Now().Add(-time.Hour).UnixMilli())
	benchmarkAfterCommits(b, home)
}

func BenchmarkEmptyPreviews(b *testing.B) {
	home := storetest.New(b)
	home.AddMany(10_000, nil)
	home.Exec("UPDATE threads SET preview = '' WHERE rowid % 2 = 0")
	benchmarkAfterCommits(b, home)
}

func BenchmarkRolloutsWithoutRows(b *testing.B) {
	home := storetest.New(b)
	home.AddMany(50_000, func(i int) storetest.Thread { return storetest.Thread{NoRow: i > 0} })
	benchmarkAfterCommits(b, home)
}

func BenchmarkMostlyHiddenThreads(b *testing.B) {
	for _, version := range []string{"0.143.0", "0.177.4"} {
		home := storetest.NewVersion(b, version)
		home.AddMany(1000, nil)
		addHiddenRows(home, 99_000)
		home.Close()
		b.Run(version, func(b *testing.B) { benchmarkFirstPage(b, home.Dir) })
		home.Exec("UPDATE threads SET title = ?1, preview = ?1, first_user_message = ?1; VACUUM", strings.Repeat("A long prompt. ", 80))
		home.Close()
		b.Run(version+" with long prompts", func(b *testing.B) { benchmarkFirstPage(b, home.Dir) })
	}
}

func BenchmarkMillionCharacterTitles(b *testing.B) {
	for _, legacy := range []bool{false, true} {
		home := storetest.New(b)
		home.AddMany(60, func(int) storetest.Thread { return storetest.Thread{Legacy: legacy} })
		home.Exec("UPDATE threads SET title = ?1, preview = ?1, first_user_message = ?1", strings.Repeat("Fix it é. ", 100_000))
		home.Close()
		b.Run(fmt.Sprint("legacy=", legacy), func(b *testing.B) { benchmarkFirstPage(b, home.Dir) })
	}
}

// BenchmarkLargePage reads 20 turns that take 2.6 MB.
func BenchmarkLargePage(b *testing.B) {
	output := strings.Repeat("socket buffer token index schema ledger vector 0a1b2c3d\n", 2300)
	home := storetest.New(b)
	id := home.Add(storetest.Thread{Turns: slices.Repeat([]storetest.Turn{{
		Prompt: "Go on", Reasoning: "Reading", Command: "cat output.txt", Output: output, Reply: "Done.",
	}}, 100)}).ID
	c := settled(b, home.Dir)
	for name, do := range map[string]command{"turns": c.ListTurns, "transcript": c.ReadTranscript} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.SetBytes(int64(len(c.raw(do, `{"threadId":"`+id+`"}`))))
			}
		})
	}
}

// BenchmarkLongThread reads pages of 20 turns from a rollout of 256 MiB.
func BenchmarkLongThread(b *testing.B) {
	const turns = 1000
	for _, legacy := range []bool{false, true} {
		line, size := "socket buffer token index schema ledger vector 0a1b2c3d\n", 256<<10
		if !legacy {
			size /= 2 // a paginated rollout has each output twice
		}
		home := storetest.New(b)
		id := home.Add(storetest.Thread{Legacy: legacy, Turns: slices.Repeat([]storetest.Turn{{
			Prompt: "Go on", Reasoning: "Reading", Command: "make test", Output: strings.Repeat(line, size/len(line)), Reply: "Done.",
		}}, turns)}).ID
		first := `{"threadId":"` + id + `"}`
		b.Run(fmt.Sprint("first/legacy=", legacy), func(b *testing.B) {
			for b.Loop() {
				c := open(b, home.Dir)
				c.raw(c.ListTurns, first)
			}
		})
		c := open(b, home.Dir)
		next := string(params{"threadId": id, "cursor": c.call(c.ListTurns, params{"threadId": id}).NextCursor}.encode(b))
		b.Run(fmt.Sprint("next/legacy=", legacy), func(b *testing.B) {
			for b.Loop() {
				c.raw(c.ListTurns, next)
			}
		})
	}
}
