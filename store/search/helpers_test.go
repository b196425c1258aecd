package search

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"codex-node/store"
	"codex-node/store/storetest"
	"codex-node/store/threads"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a searcher as another process would have it.
func open(t testing.TB, homeDir string, cache Cache) *Searcher {
	home := store.Open(store.Options{Dir: homeDir})
	t.Cleanup(func() { home.Close() })
	return New(home, threads.NewList(home), cache)
}

func newSearcher(t testing.TB) (*storetest.Home, *Searcher) {
	home := storetest.New(t)
	return home, open(t, home.Dir, Cache{Dir: filepath.Join(t.TempDir(), "cache")})
}

func find(t testing.TB, s *Searcher, terms ...string) Answer {
	t.Helper()
	answer, err := s.Search(t.Context(), Query{Terms: terms, Limit: 1000})
	check(t, err)
	return answer
}

func idsOf(answer Answer) (ids []string) {
	for _, result := range answer.Results {
		ids = append(ids, result.Thread.ID)
	}
	return ids
}

// wantFound checks that a search is complete, and finds just these threads in this order.
func wantFound(t testing.TB, s *Searcher, line string, want ...string) {
	t.Helper()
	answer := find(t, s, Split(line)...)
	if got := idsOf(answer); !slices.Equal(got, want) || answer.Unsearched+answer.Unreadable > 0 {
		t.Errorf("%s finds %q (%d unsearched, %d unreadable), want %q", line, got, answer.Unsearched, answer.Unreadable, want)
	}
}

// stale returns how many threads the index lacks.
func stale(t testing.TB, s *Searcher) (count int) {
	t.Helper()
	x := newIndex(s.folder, nil)
	defer x.close()
	all, err := s.loadAndList(t.Context(), x, nil)
	check(t, err)
	for _, e := range all {
		if e.runs == nil {
			count++
		}
	}
	return count
}

func said(reply string) storetest.Thread {
	return storetest.Thread{Turns: []storetest.Turn{{Prompt: "Go on", Reply: reply}}}
}

// gibberish returns words that fill filters quickly, and have no vowel.
func gibberish(random *rand.Rand, size int) string {
	const letters = "bcdfghjklmnpqrstvwxz0123456789    "
	text := make([]byte, size)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

func appendTo(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

func event(format string, args ...any) string {
	return `{"timestamp":"2026-01-01T00:00:00.000Z","type":"event_msg","payload":{` + fmt.Sprintf(format, args...) + "}}\n"
}

var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

// compress and unpack do nothing to a rollout that is in that form already, or gone.
func compress(t testing.TB, path string) {
	if plain, err := os.ReadFile(path); err == nil {
		check(t, errors.Join(writeWhole(path+".zst", encoder.EncodeAll(plain, nil)), os.Remove(path)))
	}
}

func unpack(t testing.TB, path string) {
	if packed, err := os.ReadFile(path + ".zst"); err == nil {
		plain, err := decoder.DecodeAll(packed, nil)
		check(t, errors.Join(err, writeWhole(path, plain), os.Remove(path+".zst")))
	}
}

// writeWhole never shows a part of the file, as Codex does not.
func writeWhole(path string, content []byte) error {
	return errors.Join(os.WriteFile(path+".tmp", content, 0o600), os.Rename(path+".tmp", path))
}

// marked returns a match with its marks between brackets.
func marked(match Match) string {
	var out strings.Builder
	done := 0
	for _, mark := range match.Marks {
		fmt.Fprintf(&out, "%s[%s]", match.Excerpt[done:mark.Start], match.Excerpt[mark.Start:mark.End])
		done = mark.End
	}
	return match.Type + ": " + out.String() + match.Excerpt[done:]
}
