package history

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/store"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
	"codex-node/store/storetest"
	"codex-node/store/threads"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newReader returns a Reader that first indexes recentBytes of a rollout.
func newReader(t testing.TB, dir string, recentBytes int64) *Reader {
	home := store.Open(store.Options{Dir: dir})
	t.Cleanup(func() { check(t, home.Close()) })
	r := NewReader(home, threads.NewList(home), func(context.Context, *threads.Thread) bool { return false })
	r.firstRecentBytes = recentBytes
	return r
}

// appendEvents appends paginated records, each given as "start TURN", "end TURN" or "item TURN ID".
func appendEvents(t testing.TB, path string, events ...string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	ordinal := strings.Count(string(text), "\n") + 100
	for i, event := range events {
		words := strings.Fields(event)
		payload := map[string]string{
			"start": `"type":"task_started"`,
			"end":   `"type":"task_complete"`,
			"item":  `"type":"item_completed","item":{"type":"Plan","text":"a","id":"` + words[len(words)-1] + `"}`,
		}[words[0]]
		text = fmt.Appendf(text, `{"ordinal":%d,"type":"event_msg","payload":{%s,"turn_id":%q}}`+"\n", ordinal+i, payload, words[1])
	}
	check(t, os.WriteFile(path, text, 0o600))
}

func idOf(t testing.TB, h *History, item rollout.Item) string {
	t.Helper()
	content, err := h.ReadItem(t.Context(), item)
	check(t, err)
	return rawjson.Value(content).Get("id").Text()
}

// walkTurns reads one turn a request, newest first, and lists each with its items.
func walkTurns(t testing.TB, r *Reader, id string) (turns []string) {
	t.Helper()
	walk(t, r, id, &turns, func(h *History, from Place) (described []string, next *Place) {
		for turn := range h.Turns(from) {
			if described != nil {
				return described, new(h.PlaceOf(turn))
			}
			words := []string{turn.ID, turn.Status}
			for _, item := range turn.Items {
				words = append(words, idOf(t, h, item))
			}
			described = []string{strings.Join(words, " ")}
		}
		return described, nil
	})
	return turns
}

// walkTranscript reads one entry a request, newest first.
func walkTranscript(t testing.TB, r *Reader, id string) (entries []string) {
	t.Helper()
	walk(t, r, id, &entries, func(h *History, from Place) (described []string, next *Place) {
		for entry := range h.Transcript(from) {
			switch {
			case described != nil:
				return described, &entry.Place
			case entry.Item != nil:
				described = []string{idOf(t, h, *entry.Item)}
			case entry.Turn.ID != "":
				described = []string{entry.Turn.ID + ":end"}
			}
		}
		return described, nil
	})
	return entries
}

func walk(t testing.TB, r *Reader, id string, all *[]string, page func(*History, Place) ([]string, *Place)) {
	t.Helper()
	var from *Place
	for {
		var described []string
		var next *Place
		check(t, r.Read(t.Context(), id, func(h *History) error {
			if from == nil {
				described, next = page(h, h.Newest())
			} else {
				described, next = page(h, *from)
			}
			return nil
		}))
		*all = append(*all, described...)
		if next == nil {
			return
		}
		from = next
	}
}

func TestItemsOutsideTheirTurn(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Turns: []storetest.Turn{{ID: "t0"}}})
	appendEvents(t, thread.Path,
		"start t1", "item t1 a", "end t1",
		"start t2", "item t2 b", "item t1 late", "item t2 c", "end t2",
		"item review early", "end review", "item running d")
	r := newReader(t, home.Dir, firstRecentBytes)

	want := []string{"review completed early", "t2 completed b c", "t1 completed a late", "t0 completed"}
	if diff := cmp.Diff(want, walkTurns(t, r, thread.ID)); diff != "" {
		t.Errorf("turns (-want +got):\n%s", diff)
	}
	// Nothing happens between the start and the end of t0 or of the review, so they have no ending.
	want = strings.Fields("d early t2:end c late b t1:end a")
	if diff := cmp.Diff(want, walkTranscript(t, r, thread.ID)); diff != "" {
		t.Errorf("transcript (-want +got):\n%s", diff)
	}
}

// randomEvents returns turns with late items, late endings, crashes and reviews.
func randomEvents(random *rand.Rand) (events []string) {
	for n := range 30 {
		turn, earlier := fmt.Sprint("t", n), fmt.Sprint("t", random.IntN(n+1))
		item := func(turn string) string { return fmt.Sprint("item ", turn, " i", len(events)) }
		if random.IntN(8) == 0 {
			events = append(events, item(turn))
		}
		if random.IntN(10) > 0 {
			events = append(events, "start "+turn)
		}
		for range random.IntN(4) {
			events = append(events, item(turn))
		}
		if random.IntN(4) == 0 {
			events = append(events, item(earlier))
		}
		if random.IntN(10) == 0 {
			events = append(events, "end "+earlier)
		}
		if random.IntN(5) > 0 {
			events = append(events, "end "+turn)
		}
	}
	return events
}

func TestIndexingTheEndFirstChangesNoAnswer(t *testing.T) {
	home := storetest.New(t)
	same := func(t *testing.T, dir, id string, recentBytes int64) {
		t.Helper()
		for _, walk := range []func(testing.TB, *Reader, string) []string{walkTurns, walkTranscript} {
			want := walk(t, newReader(t, dir, firstRecentBytes), id)
			if diff := cmp.Diff(want, walk(t, newReader(t, dir, recentBytes), id)); diff != "" {
				t.Fatalf("thread %s from its last %d bytes (-whole +in steps):\n%s", id, recentBytes, diff)
			}
		}
	}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		thread := home.Add(storetest.Thread{})
		appendEvents(t, thread.Path, randomEvents(random)...)
		same(t, home.Dir, thread.ID, 1+random.Int64N(4000))
	}
	for _, name := range []string{"v0.177.4", "upgraded"} {
		dir := storetest.Recorded(t, name)
		for thread, err := range newReader(t, dir, 1).list.All(t.Context(), threads.Query{}) {
			check(t, err)
			if thread.Paginated {
				same(t, dir, thread.ID, 3000)
			}
		}
	}
}

func TestTheNewestTurnsNeedOnlyTheEndOfALongRollout(t *testing.T) {
	const recentBytes = 4 << 10
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Turns: make([]storetest.Turn, 200)})
	check(t, newReader(t, home.Dir, recentBytes).Read(t.Context(), thread.ID, func(h *History) error {
		for turn := range h.Turns(h.Newest()) {
			if indexed, _ := h.newest().Partial(); turn.ID != "turn-200" || indexed != recentBytes {
				t.Errorf("the newest turn is %s, after indexing %d bytes", turn.ID, indexed)
			}
			return nil
		}
		t.Error("there is no turn")
		return nil
	}))
}
