package chat

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/request"
	"codex-node/store"
	"codex-node/store/storetest"
	"codex-node/store/threads"
)

func newChat(t *testing.T, dir string) *Chat {
	t.Helper()
	home := catalog.Open(store.Options{Dir: dir})
	t.Cleanup(func() { home.Close() })
	return New(home, launchFake)
}

func wantError(t *testing.T, err error, code, words string) {
	t.Helper()
	refusal, ok := errors.AsType[*request.Error](err)
	if !ok || refusal.Code != code || !strings.Contains(refusal.Message, words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func listedIDs(t *testing.T, c *Chat, params string) (ids []string) {
	t.Helper()
	var reply struct {
		Sessions []session `json:"sessions"`
	}
	payload, err := c.List(t.Context(), []byte(params))
	if err == nil {
		err = json.Unmarshal(payload, &reply)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range reply.Sessions {
		ids = append(ids, s.SessionID)
	}
	return ids
}

func TestListHoldsNoPathOfTheHome(t *testing.T) {
	home := storetest.New(t)
	c := newChat(t, home.Dir)
	if payload, err := c.List(t.Context(), nil); string(payload) != `{"sessions":[]}` {
		t.Errorf("an empty home gave %s, %v", payload, err)
	}
	thread := home.Add(storetest.Thread{
		Preview: "\x1b[1mFix\n" + strings.Repeat("😀", 100), Cwd: "/src/app", Recency: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		Turns: []storetest.Turn{},
	})
	want := `{"sessions":[{"sessionId":"` + thread.ID + `","updatedAt":"2026-03-04T05:06:07Z","lastMessage":"Fix ` +
		strings.Repeat("😀", 67) + `…","messageCount":0,"cwd":"/src/app"}]}`
	if payload, err := c.List(t.Context(), []byte(`{"agentId":"main","novel":1}`)); string(payload) != want {
		t.Errorf("got %s, %v\nwant %s", payload, err, want)
	}
}

func TestListFiltersAllListedThreads(t *testing.T) {
	home := storetest.New(t)
	oldest := home.Add(storetest.Thread{Name: "Größe ändern", Cwd: "/src/Atlas"}).ID
	rowless := home.Add(storetest.Thread{Preview: "größe messen", NoRow: true}).ID
	newer := home.AddMany(threads.MaxBatch+5, nil)
	slices.Reverse(newer)
	for _, hidden := range []storetest.Thread{{Archived: true}, {Source: "exec"}, {Originator: "openclaw"}} {
		hidden.Preview = "Größe"
		home.Add(hidden)
	}
	if err := os.Remove(home.Add(storetest.Thread{Preview: "Größe"}).Path); err != nil {
		t.Fatal(err)
	}
	c := newChat(t, home.Dir)
	for params, want := range map[string][]string{
		`{}`:                             newer[:defaultSessions],
		`{"limit":50}`:                   newer[:50],
		`{"filter":" GRÖßE "}`:           {rowless, oldest},
		`{"filter":"größe","limit":1}`:   {rowless},
		`{"filter":"/atlas"}`:            {oldest},
		`{"filter":"` + oldest + `"}`:    {oldest},
		`{"filter":"nothing like that"}`: nil,
	} {
		if got := listedIDs(t, c, params); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", params, got, want)
		}
	}
	_, err := c.List(t.Context(), []byte(`{"limit":51}`))
	wantError(t, err, request.CodeInvalid, "limit")
}

func TestListGivesTheLastMessageAndTheCount(t *testing.T) {
	for _, thread := range []storetest.Thread{{}, {Legacy: true}, {NoRow: true}} {
		home := storetest.New(t)
		thread.Name, thread.Turns = "Title", []storetest.Turn{
			{Prompt: "One", Reasoning: "Hm", Command: "ls", Output: "a", Reply: "Two"},
			{Prompt: "Three", Reply: "All\nGREEN"},
			{Command: "ls", Output: "b"},
		}
		thread = home.Add(thread)
		c := newChat(t, home.Dir)
		want := func(params, part string) {
			t.Helper()
			if payload, err := c.List(t.Context(), []byte(params)); !strings.Contains(string(payload), part) {
				t.Errorf("%s gave %s, %v; want %s", params, payload, err, part)
			}
		}
		want(`{"filter":"all green"}`, `"lastMessage":"All GREEN","messageCount":4`)
		want(`{"filter":"three"}`, `"lastMessage":"Three","messageCount":4`)
		want(`{"filter":"two WEBAPP one"}`, `"lastMessage":"One"`)
		want(`{"filter":"/src/web"}`, `"lastMessage":"All GREEN"`)
		want(`{"filter":"“green all”"}`, `{"sessions":[]}`)
		if !thread.Legacy {
			home.Revert(thread.ID, 1)
			home.AddTurn(thread.ID, storetest.Turn{Prompt: "Again"})
			want(`{}`, `"lastMessage":"Again","messageCount":3`)
			continue
		}
		if err := errors.Join(os.Remove(thread.Path), os.WriteFile(thread.Path+".zst", []byte("not zstd"), 0o600)); err != nil {
			t.Fatal(err)
		}
		want(`{}`, `"lastMessage":"Title","messageCount":0`)
	}
}

func TestListOfADamagedHomeFails(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "state_5.sqlite"), []byte(strings.Repeat("junk", 1000)), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := newChat(t, dir).List(t.Context(), nil)
	wantError(t, err, request.CodeUnavailable, "Codex's database")
	if refusal, _ := errors.AsType[*request.Error](err); strings.Contains(refusal.Message, dir) {
		t.Errorf("%q names the home", refusal.Message)
	}
}

// /codex resume finds its thread by giving the id as the filter.
func TestListByIDMakesNoIndex(t *testing.T) {
	home, cache := storetest.New(t), filepath.Join(t.TempDir(), "cache")
	id := home.Add(storetest.Thread{}).ID
	other := home.Add(storetest.Thread{Preview: "As in thread " + id}).ID
	c := newChat(t, home.Dir)
	c.catalog.SetSearchCache(cache, false)
	if got := listedIDs(t, c, `{"filter":"`+strings.ToUpper(id)+`"}`); !slices.Equal(got, []string{id}) {
		t.Errorf("got %v, want only %s", got, id)
	}
	if _, err := os.Stat(cache); err == nil {
		t.Error("an index was made")
	}
	if got := listedIDs(t, c, `{"filter":"`+id[:13]+`"}`); !slices.Equal(got, []string{other, id}) {
		t.Errorf("the start of an id finds %v", got)
	}
}

func TestSearchThatRanOutOfTimeSaysSo(t *testing.T) {
	page := catalog.SearchPage{Unsearched: 7}
	_, err := listOf(page)
	wantError(t, err, request.CodeUnavailable, "7 threads are yet to be searched")

	page.Results = []catalog.SearchResult{{ThreadID: "a", Title: "Billing"}}
	list, err := listOf(page)
	if err != nil || !list.SearchTruncated || list.Sessions[0].LastMessage != "7 threads are yet to be searched; try again shortly. Billing" {
		t.Errorf("got %+v, %v", list, err)
	}
}
