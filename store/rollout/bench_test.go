package rollout

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// prose returns about size bytes of text that compresses as command output does.
func prose(random *rand.Rand, size int) string {
	words := strings.Fields("buffer stream vector window index socket schema packet record ledger token module query handle cursor")
	var text strings.Builder
	for text.Len() < size {
		for range 8 {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		fmt.Fprintf(&text, "%08x\n", random.Uint32())
	}
	return text.String()
}

// writeLarge writes a rollout whose turns each hold the given records.
func writeLarge(t testing.TB, compressed bool, turns int, records string) string {
	t.Helper()
	path := rolloutPath(t)
	var sink io.WriteCloser
	if compressed {
		file := must(os.Create(path + ".zst"))
		defer file.Close()
		sink = must(zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(2<<20)))
	} else {
		sink = must(os.Create(path))
	}
	w := bufio.NewWriter(sink)
	must(w.WriteString(meta()))
	for n := range turns {
		id := fmt.Sprint("t", n)
		must(w.WriteString(started(id) + user("ask "+id) + thought("Looking at "+id)))
		must(w.WriteString(records))
		must(w.WriteString(agent(strings.Repeat("An answer. ", 40)) + completed(id)))
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	if err := sink.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

// readPage reads the turns of one page, skip turns back from the newest.
func readPage(t testing.TB, c *Cache, path string, skip int, shows view) {
	t.Helper()
	const pageSize = 20
	h := open(t, c, path)
	defer h.Close()
	end := len(h.Turns()) - skip
	for _, turn := range slices.Backward(h.Turns()[max(end-pageSize, 0):end]) {
		for _, it := range turn.Items {
			if shows(it) {
				must(h.Read(t.Context(), it))
			}
		}
	}
}

// BenchmarkPages reads threads of 1,000 turns, whose bulk is of different kinds.
func BenchmarkPages(b *testing.B) {
	const turns, turnSize = 1000, 256 << 10
	random := rand.New(rand.NewPCG(1, 1))
	commands := func(count int) string {
		var records strings.Builder
		for n := range count {
			id := fmt.Sprint("call_", n)
			records.WriteString(call(id, "exec_command", `{"cmd":"make test"}`) + output(id, prose(random, turnSize/count)))
		}
		return records.String()
	}
	for _, c := range []struct {
		name, records string
		compressed    bool
	}{
		{"one-command", commands(1), false},
		{"many-commands", commands(50), false},
		{"messages", agent(prose(random, turnSize)), false},
		{"compressed", commands(1), true},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := writeLarge(b, c.compressed, turns, c.records)
			b.Run("first", func(b *testing.B) {
				b.SetBytes(int64(turns * len(c.records)))
				for b.Loop() {
					readPage(b, NewCache(), path, 0, codexView)
				}
			})
			cache := NewCache()
			readPage(b, cache, path, 0, codexView)
			b.Run("next", func(b *testing.B) {
				for b.Loop() {
					readPage(b, cache, path, 20, codexView)
				}
			})
			b.Run("activity", func(b *testing.B) {
				for b.Loop() {
					must(Tail{}.Refresh(b.Context(), path))
				}
			})
		})
	}
}

func BenchmarkSmallThread(b *testing.B) {
	path := writeLarge(b, false, 2, call("c", "exec_command", `{"cmd":"ls"}`)+output("c", "README.md"))
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			readPage(b, NewCache(), path, 0, transcriptView)
		}
	})
	b.Run("summary", func(b *testing.B) {
		for b.Loop() {
			must(ReadSummary(b.Context(), path))
		}
	})
}
