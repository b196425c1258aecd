package search

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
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

	"codex-node/store/storetest"
)

// longTurns has text for several runs.
func longTurns() (turns []storetest.Turn) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		turns = append(turns, storetest.Turn{Prompt: "Go on", Reply: gibberish(random, 5000)})
	}
	turns[0].Prompt = "An early aardvark"
	return turns
}

func TestFilterOfATextHasTheBitsOfEachPart(t *testing.T) {
	const text = "a b-c_d {x} ~ 請求書 größe 0123456789 the quick brown fox"
	var whole filter
	whole.add(text)
	for start := range len(text) {
		for end := start + 1; end <= len(text); end++ {
			var part filter
			part.add(text[start:end])
			if whole.countWith(&part) != whole.count() {
				t.Fatalf("%q sets a bit that the whole does not", text[start:end])
			}
		}
	}
}

func TestTranspose(t *testing.T) {
	const rows, rowBytes = 24, 5
	matrix := []byte(gibberish(rand.New(rand.NewPCG(1, 2)), rows*rowBytes))
	transposed := transpose(matrix, rowBytes)
	for y := range rows {
		for x := range 8 * rowBytes {
			if matrix[y*rowBytes+x/8]>>(x%8)&1 != transposed[x*rows/8+y/8]>>(y%8)&1 {
				t.Fatalf("row %d, column %d differs", y, x)
			}
		}
	}
}

func TestIndexRulesOutWhatIsAbsent(t *testing.T) {
	home, s := newSearcher(t)
	home.Add(storetest.Thread{Turns: longTurns()})
	find(t, s, "aardvark")
	x := newIndex(s.folder, []string{"aardvark", "zebra"})
	defer x.close()
	all, err := s.loadAndList(t.Context(), x, nil)
	check(t, err)
	for terms, most := range map[termSet]int{1: 3, 2: 0} {
		if contents, err := all[0].itemsWith(terms); err != nil || len(contents[0]) > most {
			t.Errorf("the index names %d items for term %d, want at most %d: %v", len(contents[0]), terms, most, err)
		}
	}
}

func TestFilterRulesOutPhrasesOfWordsThatItHas(t *testing.T) {
	var whole filter
	whole.add("so how did i do it, and why am i sure? this note has a box: do not think, quit the app")
	for _, phrase := range []string{"i am", "x q", "how do i", "is not the a"} {
		var part filter
		part.add(phrase)
		// A full filter has nearly half of any bits, so a single one would rule out little.
		if missing := whole.countWith(&part) - whole.count(); missing < 2 {
			t.Errorf("only %d bits rule out %q", missing, phrase)
		}
	}
}

func TestIndexIsPrivateAndHasNoText(t *testing.T) {
	home := storetest.New(t)
	cache := filepath.Join(t.TempDir(), "cache")
	s := open(t, home.Dir, Cache{Dir: cache})
	id := home.Add(storetest.Thread{Name: "confidential", Cwd: "/confidential", Turns: said("confidential").Turns}).ID
	wantFound(t, s, "confidential", id)
	check(t, filepath.Walk(cache, func(path string, info fs.FileInfo, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		if bytes.Contains(content, []byte("conf")) || bytes.Contains(content, []byte("ential")) {
			t.Errorf("%s has readable text", path)
		}
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	if size, _ := CacheSize(cache, home.Dir); size == 0 {
		t.Error("the index has no size")
	}
	check(t, RemoveCache(cache))
	if _, err := os.Stat(cache); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cache is left: %v", err)
	}
}

func TestGrowingThreadIsIndexedFromItsLastRun(t *testing.T) {
	for _, legacy := range []bool{false, true} {
		home, s := newSearcher(t)
		id := home.Add(storetest.Thread{Legacy: legacy, Turns: longTurns()}).ID
		wantFound(t, s, "aardvark", id)
		built := s.folder.segments()
		builtSize, _ := CacheSize(filepath.Dir(filepath.Dir(string(s.folder))), home.Dir)
		for range 3 * maxSmallSegments {
			home.AddTurn(id, storetest.Turn{Prompt: "A late zebra"})
			wantFound(t, s, "aardvark zebra", id)
		}
		now := s.folder.segments()
		if len(now) != 2 || now[0] != built[0] {
			t.Fatalf("the segments %q have become %q", built, now)
		}
		if info, err := os.Stat(s.folder.path(now[1])); err != nil || info.Size() > builtSize/3 {
			t.Errorf("the last update wrote %d bytes, and the first %d: %v", info.Size(), builtSize, err)
		}
	}
}

// Neither change moves a record, so only the file's state can tell of it.
func TestRolloutThatAnotherToolEdits(t *testing.T) {
	home, s := newSearcher(t)
	thread := home.Add(storetest.Thread{Turns: longTurns()})
	wantFound(t, s, "aardvark", thread.ID)
	content, err := os.ReadFile(thread.Path)
	check(t, err)

	check(t, os.WriteFile(thread.Path, bytes.Replace(content, []byte("aardvark"), []byte("anteater"), 1), 0o600))
	wantFound(t, s, "anteater", thread.ID)

	if runtime.GOOS != "windows" { // which gives a file the creation time of one that it replaces
		check(t, writeWhole(thread.Path, bytes.Replace(content, []byte("aardvark"), []byte("antelope"), 1)))
		home.AddTurn(thread.ID, storetest.Turn{Prompt: "More"})
		wantFound(t, s, "antelope", thread.ID)
	}
}

func TestIndexShedsWhatIsGoneAndJoinsSmallSegments(t *testing.T) {
	home, s := newSearcher(t)
	long := home.Add(storetest.Thread{Turns: longTurns()})
	var ids []string
	for range 3 * maxSmallSegments {
		ids = slices.Insert(ids, 0, home.Add(said("a zebra")).ID)
		wantFound(t, s, "zebra", ids...)
	}
	if count := len(s.folder.segments()); count >= maxSmallSegments {
		t.Errorf("there are %d segments", count)
	}
	wantFound(t, s, "aardvark", long.ID)
	check(t, os.Remove(long.Path))
	wantFound(t, s, "zebra", ids...)
	x := newIndex(s.folder, nil)
	defer x.close()
	x.load()
	if len(x.byThread) != len(ids) || stale(t, s) > 0 {
		t.Errorf("the index has %d threads, of %d", len(x.byThread), len(ids))
	}
}

// Short threads share a filter, so the one that stays must not keep the other's bits.
func TestDeletedThreadLeavesNothingInTheIndex(t *testing.T) {
	home, s := newSearcher(t)
	home.Add(storetest.Thread{Turns: longTurns()})
	var short []storetest.Thread
	for _, reply := range []string{"a zebra", "a confidential merger", "a zebra"} {
		short = append(short, home.Add(said(reply)))
	}
	isInAFilter := func() bool {
		x := newIndex(s.folder, []string{"confidential merger"})
		defer x.close()
		x.load()
		return slices.ContainsFunc(x.segments, func(s *segment) bool { return slices.Max(s.mayHave[0]) != 0 })
	}
	wantFound(t, s, "merger", short[1].ID)
	if !isInAFilter() {
		t.Fatal("the thread was not indexed")
	}
	check(t, os.Remove(short[1].Path))
	wantFound(t, s, "zebra", short[2].ID, short[0].ID)
	if isInAFilter() || stale(t, s) > 0 {
		t.Errorf("the deleted words are in a filter: %t; the index lacks %d threads", isInAFilter(), stale(t, s))
	}
}

func TestIndexOfAnotherBuildIsLeftAloneUntilItExpires(t *testing.T) {
	home, s := newSearcher(t)
	id := home.Add(said("a zebra")).ID
	wantFound(t, s, "zebra", id)
	name := s.folder.segments()[0]
	other := s.folder.path(strings.TrimSuffix(name, ownSuffix()) + "-other" + segmentSuffix)
	check(t, os.Rename(s.folder.path(name), other))
	if stale(t, s) != 1 {
		t.Error("another build's index is used")
	}
	wantFound(t, s, "zebra", id)
	check(t, os.Chtimes(other, time.Time{}, time.Now().Add(-otherVersionAge-time.Minute))) // which fails if it is gone
	wantFound(t, s, "zebra", id)
	if _, err := os.Stat(other); err == nil {
		t.Error("the expired segment is left")
	}
}

func TestPanicBesideTheListingReachesTheCaller(t *testing.T) {
	home, s := newSearcher(t)
	home.Add(said("a zebra"))
	defer func() {
		if cause := recover(); cause != "fault" {
			t.Errorf("recovered %v", cause)
		}
	}()
	_, _ = s.loadAndList(t.Context(), newIndex(s.folder, nil), func(*entry) { panic("fault") })
}

func TestDamageCostsNoAnswer(t *testing.T) {
	home, s := newSearcher(t)
	long := home.Add(storetest.Thread{Turns: longTurns()}).ID
	short := home.Add(said("an aardvark")).ID
	everyPage := func(from int) func([]byte) []byte {
		return func(content []byte) []byte {
			for at := from * pageBytes; at < len(content); at += pageBytes {
				content[at+7] ^= 1
			}
			return content
		}
	}
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":       func([]byte) []byte { return nil },
		"cut short":     func(content []byte) []byte { return content[:len(content)/2] },
		"zeroed":        func(content []byte) []byte { clear(content[4*pageBytes:]); return content },
		"shifted":       func(content []byte) []byte { return slices.Insert(content, 4*pageBytes, content[:pageBytes]...) },
		"all flipped":   everyPage(0),
		"rows flipped":  everyPage(4),
		"place flipped": func(content []byte) []byte { content[pageBytes+7] ^= 1; return content },
	} {
		t.Run(name, func(t *testing.T) {
			find(t, s, "aardvark")
			damaged := s.folder.path(s.folder.segments()[0])
			content, err := os.ReadFile(damaged)
			check(t, errors.Join(err, os.WriteFile(damaged, damage(content), 0o600)))
			check(t, os.WriteFile(s.folder.path(draftFile), content[:100], 0o600)) // as a kill leaves it
			for range 2 {
				wantFound(t, s, "aardvark", short, long)
				wantFound(t, s, `"go on" aardvark 0000000000`)
				wantFound(t, s, longTurns()[39].Reply[:30], long)
			}
			if _, err := os.Stat(damaged); err == nil || stale(t, s) > 0 {
				t.Error("the index was not mended")
			}
		})
	}
}

func TestSearchThatCannotWrite(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T, *Searcher){
		"read-only": func(_ *testing.T, s *Searcher) { s.readOnly = true },
		"locked by a stopped process": func(t *testing.T, s *Searcher) {
			unlock, err := s.folder.lock()
			check(t, err)
			t.Cleanup(unlock)
		},
		"a file in the folder's place": func(t *testing.T, s *Searcher) {
			check(t, errors.Join(os.RemoveAll(string(s.folder)), os.WriteFile(string(s.folder), nil, 0o600)))
		},
		"full disk": func(t *testing.T, s *Searcher) {
			if runtime.GOOS != "linux" {
				t.Skip("needs /dev/full")
			}
			check(t, os.Symlink("/dev/full", s.folder.path(draftFile)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			home, s := newSearcher(t)
			old, changed := home.Add(said("a zebra")).ID, home.Add(said("a horse")).ID
			wantFound(t, s, "zebra", old)
			added := home.Add(said("a zebra")).ID
			home.AddTurn(changed, storetest.Turn{Prompt: "a zebra"})
			prepare(t, s)
			before := s.folder.segments()
			wantFound(t, s, "zebra", changed, added, old)
			if after := s.folder.segments(); !slices.Equal(before, after) {
				t.Errorf("the segments %q have become %q", before, after)
			}
		})
	}
}

func TestReadOnlySearchMakesNoCache(t *testing.T) {
	home, cache := storetest.New(t), filepath.Join(t.TempDir(), "cache")
	id := home.Add(said("a zebra")).ID
	wantFound(t, open(t, home.Dir, Cache{Dir: cache, ReadOnly: true}), "zebra", id)
	if _, err := os.Stat(cache); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cache was made: %v", err)
	}
}

func TestSearchersShareAnIndexWhileTheHomeChanges(t *testing.T) {
	home, cache := storetest.New(t), t.TempDir()
	turns := longTurns()[:8]
	turns[7].Reply += " a zebra"
	moving, growing := home.Add(storetest.Thread{Turns: turns}), home.Add(storetest.Thread{Turns: turns, Legacy: true})
	ctx, stop := context.WithCancel(t.Context())
	var searchers sync.WaitGroup
	searched := make(chan struct{})
	for range 3 {
		s := open(t, home.Dir, Cache{Dir: cache})
		searchers.Go(func() {
			for ctx.Err() == nil {
				answer, err := s.Search(t.Context(), Query{Terms: []string{"zebra", "aardvark"}, Limit: 5})
				if err != nil || len(answer.Results) != 2 {
					t.Errorf("got %+v, %v", answer, err)
				}
				select {
				case searched <- struct{}{}:
				case <-ctx.Done():
				}
			}
		})
	}
	for range 20 {
		home.AddTurn(growing.ID, storetest.Turn{Prompt: "More"})
		compress(t, moving.Path)
		<-searched
		unpack(t, moving.Path)
		<-searched
	}
	stop()
	searchers.Wait()
}

func TestKeep(t *testing.T) {
	for _, always := range []bool{false, true} {
		home, cache := storetest.New(t), filepath.Join(t.TempDir(), "cache")
		home.Add(said("a zebra"))
		home.Close()
		synctest.Test(t, func(t *testing.T) {
			s := open(t, home.Dir, Cache{Dir: cache})
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go s.Keep(ctx, always)
			time.Sleep(time.Hour)
			if s.folder.exists() != always {
				t.Fatalf("always is %t, and the index's being there is not", always)
			}
			find(t, s, "zebra")
			check(t, os.Remove(s.folder.path(s.folder.segments()[0])))
			time.Sleep(2 * updateInterval)
			if stale(t, s) > 0 {
				t.Error("the index is not kept current")
			}
		})
	}
}
