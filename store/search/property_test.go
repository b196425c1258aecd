package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"codex-node/store/history"
	"codex-node/store/rawjson"
	"codex-node/store/storetest"
	"codex-node/store/threads"
	"codex-node/store/words"
)

// vocabulary is small enough for every word to be in some threads and not in others. Its
// words are numbered, so that a number can be changed without changing a file's size.
var vocabulary = []string{"alpha%d", "Beta%d", "größe%d", "請求%d", `"q\%d`, "a%d"}

// A world is a home that changes at random, in the ways in which Codex changes one.
type world struct {
	t       *testing.T
	random  *rand.Rand
	home    *storetest.Home
	threads []*modelThread
	cache   folder
	clock   time.Time
	// finish ends a change that was left half done.
	finish func()
}

type modelThread struct {
	storetest.Thread
	turns int
	// closed says that the test's own writer can no longer add to it.
	closed bool
}

func (w *world) word() string {
	return fmt.Sprintf(vocabulary[w.random.IntN(len(vocabulary))], w.random.IntN(10))
}

func (w *world) turn() storetest.Turn {
	w.clock = w.clock.Add(time.Minute)
	turn := storetest.Turn{StartedAt: w.clock, Prompt: w.word() + " " + w.word(), Reasoning: w.word(), Command: "run " + w.word(), Output: w.word()}
	switch w.random.IntN(8) {
	case 0:
		turn.Error = w.word()
	case 1: // enough for a run of its own
		turn.Steps = []string{gibberish(w.random, 60_000) + " " + w.word(), w.word()}
	default:
		turn.Reply = w.word()
	}
	return turn
}

func (w *world) add() {
	thread := storetest.Thread{Legacy: w.random.IntN(2) == 0, Turns: []storetest.Turn{w.turn(), w.turn()}, Recency: w.clock}
	w.threads = append(w.threads, &modelThread{Thread: w.home.Add(thread), turns: 2})
}

// files returns a thread's rollouts under their plain names, oldest first.
func (w *world) files(thread *modelThread) []string {
	paths, _ := filepath.Glob(strings.TrimSuffix(thread.Path, ".jsonl") + "*")
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(path, ".zst")
	}
	return paths
}

// change makes one change, and returns its name.
func (w *world) change() string {
	t, thread := w.t, w.threads[w.random.IntN(len(w.threads))]
	files := w.files(thread)
	if len(files) == 0 {
		w.add()
		return "add"
	}
	newest, anyFile := files[len(files)-1], files[w.random.IntN(len(files))]
	switch choice := w.random.IntN(15); {
	case choice == 0:
		compress(t, anyFile)
		return "compress"
	case choice == 1:
		name := w.word()
		w.home.Exec("UPDATE threads SET name = ?1, title = ?1, git_branch = ?2 WHERE id = ?3", name, w.word(), thread.ID)
		return "rename"
	case choice == 2:
		// The file may be one that a fork, or the thread itself, continues.
		unpack(t, anyFile)
		away := filepath.Join(t.TempDir(), "away")
		if w.random.IntN(2) == 0 {
			away = filepath.Join(w.home.Dir, "archived_sessions", filepath.Base(anyFile))
		}
		check(t, errors.Join(os.MkdirAll(filepath.Dir(away), 0o700), os.Rename(anyFile, away)))
		w.home.Exec("UPDATE threads SET archived = ? WHERE id = ?", anyFile == newest, thread.ID)
		w.finish = func() {
			check(t, os.Rename(away, anyFile))
			w.home.Exec("UPDATE threads SET archived = 0 WHERE id = ?", thread.ID)
		}
		return "archive or lose"
	case choice == 3 && w.random.IntN(2) == 0:
		for _, file := range files {
			unpack(t, file)
			check(t, os.Remove(file))
		}
		w.home.Exec("DELETE FROM threads WHERE id = ?", thread.ID)
		return "delete"
	case choice == 4:
		unpack(t, anyFile)
		content, err := os.ReadFile(anyFile)
		check(t, errors.Join(err, os.WriteFile(anyFile, bytes.ReplaceAll(content, []byte("alpha"), []byte("omega")), 0o600)))
		check(t, os.Chtimes(anyFile, time.Time{}, time.Now().Add(time.Second)))
		return "overwrite"
	case choice == 5:
		w.damageIndex()
		return "damage"
	case thread.closed:
		w.add()
		return "add"
	}

	unpack(t, newest)
	switch choice := w.random.IntN(8); {
	case choice == 0 && thread.Legacy:
		appendTo(t, newest, event(`"type":"thread_rolled_back","num_turns":%d`, 1+w.random.IntN(2)))
		return "roll back"
	case choice == 0:
		thread.turns = 1 + w.random.IntN(thread.turns)
		w.home.Revert(thread.ID, thread.turns)
		return "revert"
	case choice == 1 && thread.Legacy:
		migrated := storetest.New(t).Add(storetest.Thread{ID: thread.ID, Turns: []storetest.Turn{w.turn(), w.turn(), w.turn()}})
		check(t, os.Rename(migrated.Path, newest))
		w.home.Exec("UPDATE threads SET history_mode = 'paginated' WHERE id = ?", thread.ID)
		thread.closed = true
		return "migrate"
	case choice == 1:
		w.fork(thread)
		return "fork"
	}
	w.home.AddTurn(thread.ID, w.turn())
	thread.turns++
	if w.random.IntN(3) > 0 {
		return "append"
	}
	content, err := os.ReadFile(newest)
	cut := len(content) - 1 - w.random.IntN(900)
	check(t, errors.Join(err, os.Truncate(newest, int64(cut))))
	w.finish = func() { appendTo(t, newest, string(content[cut:])) }
	return "append a part"
}

// fork adds a thread that continues another's first rollout from anywhere.
func (w *world) fork(parent *modelThread) {
	fork := w.home.Add(storetest.Thread{Turns: []storetest.Turn{{ID: "own", Reply: w.word()}}})
	content, err := os.ReadFile(fork.Path)
	base := fmt.Sprintf(`"history_base":{"thread_id":%q,"end_ordinal_exclusive":%d,"end_byte_offset":1},"git"`, parent.ID, 2+w.random.IntN(20))
	content = bytes.Replace(content, []byte(`"git"`), []byte(base), 1)
	content = bytes.ReplaceAll(content, []byte(`"ordinal":`), []byte(`"ordinal":10`))
	check(w.t, errors.Join(err, os.WriteFile(fork.Path, content, 0o600)))
	w.threads = append(w.threads, &modelThread{Thread: fork, closed: true})
}

func (w *world) damageIndex() {
	names := w.cache.segments()
	if len(names) == 0 {
		return
	}
	path := w.cache.path(names[w.random.IntN(len(names))])
	content, err := os.ReadFile(path)
	check(w.t, err)
	start := w.random.IntN(len(content)) >> w.random.IntN(8)
	clear(content[start:][:w.random.IntN(len(content)-start)>>w.random.IntN(12)])
	check(w.t, os.WriteFile(path, content, 0o600))
}

// scan returns the text of each listed thread, read as a transcript is.
func scan(t *testing.T, s *Searcher) map[string]string {
	reader := history.NewReader(s.home, s.list, func(context.Context, *threads.Thread) bool { return false })
	texts := map[string]string{}
	for thread, err := range s.list.All(t.Context(), threads.Query{}) {
		check(t, err)
		check(t, reader.Read(t.Context(), thread.ID, func(h *history.History) error {
			parts := []string{thread.Title, thread.GitBranch}
			for entry := range h.Transcript(h.Newest()) {
				if entry.Item == nil {
					parts = append(parts, rawjson.Value(entry.Turn.Error).Get("message").Text())
					continue
				}
				content, err := h.ReadItem(t.Context(), *entry.Item)
				check(t, err)
				item := rawjson.Value(content)
				command := words.Command(item.Get("command").Text())
				parts = append(parts, item.Get("text").Text(), command)
				if item.Get("type").Is("userMessage") {
					for part := range item.Get("content").Elements() {
						parts = append(parts, part.Get("text").Text())
					}
				}
			}
			texts[thread.ID] = strings.ToLower(strings.Join(parts, "\n"))
			return nil
		}))
	}
	return texts
}

func TestFindsWhatAScanOfTheTranscriptsFinds(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			home, s := newSearcher(t)
			plain := open(t, home.Dir, Cache{})
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 14)), home: home, cache: s.folder, clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
			for range 4 {
				w.add()
			}
			var changes []string
			found := 0
			for range 70 {
				if w.finish != nil {
					w.finish()
					w.finish, changes = nil, append(changes, "finish")
				} else {
					changes = append(changes, w.change())
				}
				if w.random.IntN(4) == 0 {
					continue // so that a search also meets several changes at once
				}
				texts := scan(t, plain)
				for _, terms := range [][]string{{w.word()}, {w.word(), w.word()}, {w.word() + " a"}, {"omega"}, {"run " + w.word()}} {
					var want []string
					for id, text := range texts {
						if !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, strings.ToLower(term)) }) {
							want = append(want, id)
						}
					}
					got := idsOf(find(t, s, terms...))
					if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
						t.Fatalf("after %q\n%q finds %q\nand a scan %q", changes, terms, got, want)
					}
					found += len(got)
					if len(terms) > 1 {
						best, err := s.Search(t.Context(), Query{Terms: terms, Limit: 2})
						ranked := idsOf(find(t, plain, terms...))
						if err != nil || !slices.Equal(got, ranked) || !slices.Equal(idsOf(best), ranked[:min(2, len(ranked))]) {
							t.Fatalf("after %q\n%q ranks %q, at best %q\nand without an index %q: %v", changes, terms, got, idsOf(best), ranked, err)
						}
					}
				}
				if count := stale(t, s); count > 0 && !slices.Contains(changes[max(len(changes)-3, 0):], "damage") {
					t.Fatalf("after %q the index lacks %d threads", changes, count)
				}
			}
			if found < 100 {
				t.Errorf("the searches found only %d threads", found)
			}
		})
	}
}
