package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store/storetest"
)

func TestEveryPageSizeYieldsEveryItemOnce(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		for seed := range uint64(sized(4, 100)) {
			random := rand.New(rand.NewPCG(seed, 2))
			home := storetest.New(t)
			id := home.Add(storetest.Thread{Legacy: legacy, NoRow: seed%2 == 1, Turns: prompts("first")}).ID
			want := [][]string{{"first"}} // what each turn's items must mention
			for n := range 3 + random.IntN(20) {
				if !legacy && random.IntN(6) == 0 {
					want = want[:1+random.IntN(len(want))]
					home.Revert(id, len(want))
				}
				turn, marks := randomTurn(random, n)
				home.AddTurn(id, turn)
				want = append(want, marks)
			}
			marks := slices.Concat(want...)
			slices.Reverse(marks)

			c := open(t, home.Dir)
			turns, items := c.turns(id, 50), c.transcript(id, 50)
			same(t, "counts", []int{len(want), len(marks)}, []int{len(turns), len(items)})
			for i, item := range items {
				if !strings.Contains(item.Text, marks[i]) {
					t.Fatalf("seed %d: item %d is %q, want %q", seed, i, item.Text, marks[i])
				}
			}
			for _, limit := range []int{1, 2, 3, 1 + random.IntN(50)} {
				same(t, fmt.Sprint("turns, seed ", seed), turns, c.turns(id, limit))
				same(t, fmt.Sprint("items, seed ", seed), items, c.transcript(id, limit))
			}
		}
	})
}

func randomTurn(random *rand.Rand, n int) (turn storetest.Turn, marks []string) {
	maybe := func(kind string) string {
		if random.IntN(3) == 0 {
			return ""
		}
		marks = append(marks, fmt.Sprintf("%s%dx", kind, n))
		return marks[len(marks)-1]
	}
	turn = storetest.Turn{Prompt: maybe("prompt"), Reasoning: maybe("thought"), Command: maybe("command"), Reply: maybe("reply")}
	switch random.IntN(4) {
	case 0:
		turn.Error = maybe("error")
	case 1:
		turn.Unfinished, marks = true, append(marks, "nterrupted")
	}
	return turn, marks
}

func TestHistoryCursorsHoldWhileTheThreadGrows(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		home := storetest.New(t)
		id := home.Add(storetest.Thread{Legacy: legacy, Turns: []storetest.Turn{{Prompt: "One"}, {Prompt: "Two", Error: "Broke"}}}).ID
		c, p := open(t, home.Dir), params{"threadId": id, "limit": 1}
		turns, items := c.call(c.ListTurns, p), c.call(c.ReadTranscript, p)
		same(t, "the newest item", []string{"turn-2:end"}, itemIDs(items.Items))
		home.AddTurn(id, storetest.Turn{Prompt: "Three"})

		same(t, "the same turn again", turns, c.call(c.ListTurns, p.with("cursor", turns.BackwardsCursor)))
		same(t, "older turns", []string{"turn-1"}, turnIDs(c.walk(c.ListTurns, p.with("cursor", turns.NextCursor)).Data))
		older := c.walk(c.ReadTranscript, p.with("cursor", items.NextCursor)).Items
		same(t, "older items", []string{"Two", "One"}, collect(withoutDone(older), func(i item) string { return i.Text }))
	})
}

func TestHistoryCursorsHoldAcrossAMigration(t *testing.T) {
	turns := []storetest.Turn{{Prompt: "One"}, {Prompt: "Two"}, {Prompt: "Three"}}
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Legacy: true, Turns: turns})
	c, p := open(t, home.Dir), params{"threadId": thread.ID, "limit": 1}
	turnCursor, itemCursor := c.call(c.ListTurns, p).NextCursor, c.call(c.ReadTranscript, p.with("limit", 2)).NextCursor

	replaceFile(t, thread.Path, readFile(t, storetest.New(t).Add(storetest.Thread{Turns: turns}).Path))
	for range 2 { // before the row says so, and after
		same(t, "turns", []string{"turn-2", "turn-1"}, turnIDs(c.walk(c.ListTurns, p.with("cursor", turnCursor)).Data))
		older := c.walk(c.ReadTranscript, p.with("cursor", itemCursor)).Items
		same(t, "items", []string{"Two", "One"}, collect(withoutDone(older), func(i item) string { return i.Text }))
		home.Exec("UPDATE threads SET history_mode = 'paginated'")
	}

	replaceFile(t, thread.Path, readFile(t, storetest.New(t).Add(storetest.Thread{Turns: []storetest.Turn{{ID: "other"}}}).Path))
	c.refusal(c.ListTurns, p.with("cursor", turnCursor), "INVALID_REQUEST", "migrated")
}

func TestMigrationInTheMiddleOfATurn(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Legacy: true, Turns: []storetest.Turn{{Prompt: "Ask", Command: "ls", Reply: "Reply"}}})
	c, p := open(t, home.Dir), params{"threadId": thread.ID, "limit": 3}
	first := c.call(c.ReadTranscript, p)
	p = p.with("cursor", first.NextCursor)

	migrated := readFile(t, storetest.New(t).Add(storetest.Thread{Turns: []storetest.Turn{{Prompt: "Ask", Reply: "Reply"}}}).Path)
	replaceFile(t, thread.Path, migrated)
	c.refusal(c.ReadTranscript, p, "INVALID_REQUEST", "migrated") // the reply has another id
	replaceFile(t, thread.Path, []byte(strings.Replace(string(migrated), "id-3", first.Items[1].ID, 1)))
	same(t, "the rest", []string{"Ask"}, collect(c.call(c.ReadTranscript, p).Items, func(i item) string { return i.Text }))
}

func TestOversizedTurnsAreShortenedAndOlderOnesReached(t *testing.T) {
	t.Parallel()
	home := storetest.New(t)
	quotes := strings.Repeat(`"`, 1<<20) // each takes four bytes in the end
	id := home.Add(storetest.Thread{Turns: []storetest.Turn{
		{Prompt: "Oldest"},
		{Prompt: "Too large", Steps: slices.Repeat([]string{quotes}, 6), Reply: "Intact"},
		{Steps: []string{quotes}},
	}}).ID
	c := open(t, home.Dir)
	same(t, "the first page", []string{"turn-3"}, turnIDs(c.call(c.ListTurns, params{"threadId": id}).Data))
	turns := c.turns(id, 50)
	same(t, "turns", []string{"turn-3", "turn-2", "turn-1"}, turnIDs(turns))
	var cut []bool
	for _, raw := range slices.Concat(turns[0].Items, turns[1].Items) {
		cut = append(cut, strings.Contains(string(raw), "bytes left out]"))
	}
	same(t, "which items are cut", []bool{false, false, true, true, true, true, true, true, false}, cut)
}

func TestTurnOfTooManyItems(t *testing.T) {
	t.Parallel()
	if sized(0, 1) == 0 {
		t.Skip("set CODEX_NODE_LONG=1")
	}
	home := storetest.New(t)
	steps := slices.Repeat([]string{strings.Repeat("word ", 200)}, 30_000)
	id := home.Add(storetest.Thread{Legacy: true, Turns: []storetest.Turn{{Prompt: "First", Steps: steps, Reply: "Last"}}}).ID
	items := open(t, home.Dir).turns(id, 1)[0].Items
	for at, want := range map[int]string{0: "First", len(items) / 2: "items left out]", len(items) - 1: "Last"} {
		same(t, want, true, strings.Contains(string(items[at]), want))
	}
}

func TestTranscriptPagesStayWithinTheLimit(t *testing.T) {
	t.Parallel()
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Turns: []storetest.Turn{{Steps: slices.Repeat([]string{strings.Repeat(`\`, 513<<10)}, 11)}}}).ID
	c := open(t, home.Dir)
	first := c.call(c.ReadTranscript, params{"threadId": id})
	first.Items = withoutDone(first.Items)
	rest := c.call(c.ReadTranscript, params{"threadId": id, "cursor": first.NextCursor})
	same(t, "items", 11, len(first.Items)+len(rest.Items))
	for _, item := range first.Items {
		if !item.Truncated || !strings.HasSuffix(item.Text, "…") || len(item.Text) > 512<<10 || len(item.Raw) > 32<<10 {
			t.Errorf("item %s has %d bytes of text and %d raw, truncated %v", item.ID, len(item.Text), len(item.Raw), item.Truncated)
		}
	}
}

func TestOddItemsFailNoPage(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Turns: prompts("Intact")})
	for i, item := range []string{
		`{"type":"Novel","id":"n","big":12345678901234567891}`,
		`{"type":"Plan","id":"m","text":"a` + "\xff" + `\ud83d"}`,
		`{"type":"CommandExecution","id":"c","aggregated_output":"` + strings.Repeat("x", 5000) + `}`,
	} {
		const record = `{"ordinal":%d,"type":"event_msg","payload":{"type":"item_completed","turn_id":"turn-1","completed_at_ms":7,"item":%s}}`
		appendFile(t, thread.Path, fmt.Sprintf(record+"\n", 100+i, item))
	}
	c := open(t, home.Dir)
	same(t, "items", []string{
		`{"type":"novel","id":"n","big":12345678901234567891,"completedAtMs":7}`,
		"{\"type\":\"plan\",\"id\":\"m\",\"text\":\"a\ufffd\ufffd\",\"completedAtMs\":7}",
		`{"type":"error","id":"record-102","message":"This record of the thread is damaged."}`,
	}, collect(c.turns(thread.ID, 50)[0].Items[1:], jsontext.Value.String))
	same(t, "the first item", "Intact", c.transcript(thread.ID, 50)[3].Text)
}

func TestCancelledRequestsSaySo(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{}).ID
	c := open(t, home.Dir)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, do := range []command{c.ListThreads, c.ListTurns, c.ReadTranscript} {
		if _, err := do(ctx, params{"threadId": id}.encode(t)); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
	c.wantListed(id)
}

func TestOnlyALargePageWaitsForAnother(t *testing.T) {
	home := storetest.New(t)
	large := home.Add(storetest.Thread{Turns: []storetest.Turn{{Reply: strings.Repeat("x", 3<<20)}}}).ID
	small := home.Add(storetest.Thread{}).ID
	c, limiter := open(t, home.Dir), request.NewLimiter()
	admit := func() *request.Permit {
		permit, err := limiter.Admit("read", request.Limit{Running: 2}, 0)
		check(t, err)
		t.Cleanup(permit.Release)
		return permit
	}
	check(t, admit().Reserve(pageLimit))
	permit := admit()
	for _, do := range []func(context.Context, []byte, *request.Permit) (jsontext.Value, error){c.Catalog.ListTurns, c.Catalog.ReadTranscript} {
		_, err := do(t.Context(), params{"threadId": small}.encode(t), permit)
		check(t, err)
		if _, err := do(t.Context(), params{"threadId": large}.encode(t), permit); err == nil || !strings.Contains(err.Error(), "another large page") {
			t.Errorf("a second large page gave %v", err)
		}
	}
}
