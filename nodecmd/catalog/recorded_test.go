package catalog_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/storetest"
	"codex-node/store/text"
)

// Where our answers for the recorded homes differ from Codex's, on purpose.
var (
	// alsoListed holds threads with turns that Codex does not list, such as those
	// with invalid UTF-8. We list them, and serve their intact records.
	alsoListed = []string{
		"0a000000-0000-7000-8000-000000000080", // of an unknown history mode, as a newer Codex might write

		"0a000000-0000-7000-8000-000000000064",
		"0a000000-0000-7000-8000-000000000067",
		"0a000000-0000-7000-8000-000000000068",

		// These have turns in the format from before September 2025.
		"0a000000-0000-7000-8000-000000000085",
		"8e895ab6-d52d-48c0-b7d9-356d167a2325",
		"031d3ab5-1e7f-4e55-8e54-10ebd73d1a8d",

		// These have an answer and no user's message, so Codex has no preview for them.
		"0a000000-0000-7000-8000-000000000084",
		"019f6000-5678-7000-8000-000000000002",
	}
	// refused holds damaged rollouts that Codex lists and will not read. We serve
	// their intact records.
	refused = []string{
		"0a000000-0000-7000-8000-000000000065",
		"0a000000-0000-7000-8000-000000000073",
		"0a000000-0000-7000-8000-000000000078",
	}
	// implicitTurn matches the ids whose number need only be stable and unique.
	implicitTurn = regexp.MustCompile(`^rollout-\d+$`)
)

// serverDir is where Codex ran when it answered for the probes. It resolves a
// cwd that is not absolute against its own; we give that cwd as stored.
const serverDir = "/home/dev2"

func golden[T any](t testing.TB, r storetest.Recording, name string) (answer T) {
	t.Helper()
	check(t, json.Unmarshal(readFile(t, r.Golden(name)), &answer))
	return answer
}

// goldenRows projects Codex's list as the Gateway wants it.
func goldenRows(t testing.TB, r storetest.Recording) (rows []row) {
	type thread struct {
		ID, SessionID, Preview, Cwd, ModelProvider, CLIVersion string
		Name                                                   *string
		Source                                                 any
		CreatedAt, UpdatedAt, RecencyAt                        int64
		GitInfo                                                struct{ Branch string }
	}
	var threads []thread
	check(t, json.Unmarshal(readFile(t, r.Golden("threads.json")), &threads, json.MatchCaseInsensitiveNames(true)))
	visible := golden[[]string](t, r, "openclaw-visible.json")
	for _, thread := range threads {
		if !slices.Contains(visible, thread.ID) {
			continue
		}
		want := row{
			ThreadID: thread.ID, SessionID: thread.SessionID, Archived: new(false), Status: "notLoaded",
			Cwd: thread.Cwd, CreatedAt: thread.CreatedAt, UpdatedAt: thread.UpdatedAt, RecencyAt: thread.RecencyAt,
			ModelProvider: thread.ModelProvider, CLIVersion: thread.CLIVersion, GitBranch: thread.GitInfo.Branch,
		}
		if want.Cwd == serverDir || strings.HasPrefix(want.Cwd, serverDir+`/C:\`) {
			want.Cwd = strings.TrimPrefix(want.Cwd[len(serverDir):], "/")
		}
		if custom, ok := thread.Source.(map[string]any); ok {
			thread.Source = custom["custom"]
		}
		want.Source = thread.Source.(string)
		if thread.Name != nil {
			want.Name = new(text.CutUTF16(*thread.Name, 500))
		} else {
			want.FallbackName = text.OneLine(thread.Preview, 500)
		}
		rows = append(rows, want)
	}
	return rows
}

// comparable decodes JSON without what is free to differ: nulls, the numbers of
// implicit turns, the id that Codex draws at random for a hook prompt, and the
// members named.
func comparable(t testing.TB, value any, without ...string) any {
	t.Helper()
	data, err := json.Marshal(value)
	check(t, err)
	var tree any
	check(t, json.Unmarshal(data, &tree))
	var prune func(node any)
	prune = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, child := range node {
				prune(child)
			}
		case map[string]any:
			if id, _ := node["id"].(string); implicitTurn.MatchString(id) || node["type"] == "hookPrompt" {
				delete(node, "id")
			}
			maps.DeleteFunc(node, func(key string, child any) bool { return child == nil || slices.Contains(without, key) })
			for _, child := range node {
				prune(child)
			}
		}
	}
	prune(tree)
	return tree
}

// newerMembers returns what Codex 0.177, whose answer we give, has added since
// the version that answered for a recording.
func newerMembers(r storetest.Recording) []string {
	if r.Name == "v0.143.0" || r.Name == "v0.154.0" {
		return []string{"rootTurnId", "startedAtMs", "completedAtMs"}
	}
	return nil
}

func (c *client) wantGoldenTurns(r storetest.Recording, id string, limit int) {
	c.t.Helper()
	want, got := golden[[]turn](c.t, r, "turns/"+id+".json"), c.turns(id, limit)
	same(c.t, "turns of "+id, comparable(c.t, want, newerMembers(r)...), comparable(c.t, got, newerMembers(r)...))
}

// wantGoldenItems checks that the transcript has each of Codex's items once, and the
// messages in Codex's order. A call stands where it began, and not where Codex lists it.
func (c *client) wantGoldenItems(r storetest.Recording, id string) {
	c.t.Helper()
	var want, got []jsontext.Value
	endings := 0
	for _, turn := range golden[[]turn](c.t, r, "turns/"+id+".json") {
		slices.Reverse(turn.Items)
		want = append(want, turn.Items...)
		if turn.Status != "completed" {
			endings++
		}
	}
	if _, err := os.Stat(r.Golden("items/" + id + ".json")); !errors.Is(err, fs.ErrNotExist) {
		type entry struct {
			Item jsontext.Value `json:"item"`
		}
		want = collect(golden[[]entry](c.t, r, "items/"+id+".json"), func(e entry) jsontext.Value { return e.Item })
	}
	for _, item := range c.itemByItem(id) {
		switch {
		case strings.TrimSpace(item.Text) == "" || item.ID == "":
			c.t.Errorf("thread %s has a blank item: %s", id, item.Raw)
		case strings.HasSuffix(item.ID, ":end"):
			endings--
		case !strings.HasPrefix(item.ID, "added-"):
			got = append(got, item.Raw)
		}
	}
	// Codex lists the turn of a review as interrupted, even one that ran to its end.
	isReview := func(item jsontext.Value) bool { return rawjson.Value(item).Get("type").Is("exitedReviewMode") }
	if !slices.ContainsFunc(want, isReview) {
		same(c.t, "turn endings without a mark in "+id, 0, endings)
	}
	sortCalls(c.t, r, want)
	sortCalls(c.t, r, got)
	for i := range min(len(want), len(got)) {
		if len(want[i]) > 32<<10 {
			same(c.t, "a long item is shortened", true, strings.Contains(string(got[i]), "left out]"))
			got[i] = want[i]
		}
	}
	same(c.t, "items of "+id, comparable(c.t, want, newerMembers(r)...), comparable(c.t, got, newerMembers(r)...))
}

// sortCalls sorts items by id and content, except that messages and hook prompts keep their order.
func sortCalls(t testing.TB, r storetest.Recording, items []jsontext.Value) {
	keys := map[string]string{}
	for _, item := range items {
		if kind := rawjson.Value(item).Get("type").Text(); !strings.HasSuffix(kind, "Message") && kind != "hookPrompt" {
			keys[string(item)] = fmt.Sprint(rawjson.Value(item).Get("id").Text(), " ", comparable(t, item, newerMembers(r)...))
		}
	}
	slices.SortStableFunc(items, func(a, b jsontext.Value) int { return strings.Compare(keys[string(a)], keys[string(b)]) })
}

func TestRecordedHomesGiveCodexsAnswers(t *testing.T) {
	for _, r := range storetest.Recordings(t) {
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			dir, want := r.CopyAsCodexRead(t), goldenRows(t, r)
			for _, limit := range []int{1, 2, 100} {
				c := open(t, dir)
				got := slices.DeleteFunc(c.walk(c.ListThreads, params{"limit": limit}).Sessions, func(r row) bool {
					return slices.Contains(alsoListed, r.ThreadID)
				})
				same(t, "rows", want, got)
				for _, id := range threadIDs(want) {
					t.Run(id, func(t *testing.T) {
						c := client{c.Catalog, t}
						if slices.Contains(refused, id) {
							same(t, "some turn is served", true, len(c.turns(id, 1)) > 0)
							return
						}
						c.wantGoldenTurns(r, id, min(limit, 50))
						c.wantGoldenItems(r, id)
						c.wantEachItemOnce(id, min(limit, 50))
					})
				}
			}
		})
	}
}

func TestHiddenRecordedThreadsGetOneRefusal(t *testing.T) {
	r := storetest.Recording{Dir: "../../testdata/v0.177.4"}
	c, listed := open(t, r.Copy(t)), threadIDs(goldenRows(t, r))
	hidden := []string{"0a000000-0000-7000-8000-000000000000", "../../etc/passwd", "' OR 1 --"}
	for id := range golden[map[string]string](t, r, "labels.json") {
		if !slices.Contains(listed, id) {
			hidden = append(hidden, id)
		}
	}
	if len(hidden) < 10 {
		t.Fatalf("only %d hidden threads", len(hidden))
	}
	for _, id := range hidden {
		for _, do := range []command{c.ListTurns, c.ReadTranscript} {
			refusal := c.refusal(do, params{"threadId": id}, "INVALID_REQUEST", "threadId")
			same(t, "refusal", "threadId is not a listed Codex thread", refusal)
		}
	}
}

// Turns and items come from the rollouts alone, whatever the history database says.
func TestTheHistoryDatabaseChangesNoAnswer(t *testing.T) {
	damage := map[string]func(t *testing.T, path string){
		"deleted":        func(t *testing.T, path string) { check(t, os.Remove(path)) },
		"not a database": func(t *testing.T, path string) { replaceFile(t, path, []byte(strings.Repeat("junk", 2000))) },
		"wrong": func(t *testing.T, path string) {
			storetest.Exec(t, path, `UPDATE thread_items SET item_json = '{"type":"plan"}'; UPDATE thread_turns SET status = 'failed'`)
		},
	}
	for _, name := range []string{"v0.154.0", "v0.177.4", "upgraded"} {
		r := storetest.Recording{Name: name, Dir: "../../testdata/" + name}
		for what, spoil := range damage {
			t.Run(name+"/"+what, func(t *testing.T) {
				t.Parallel()
				dir := r.Copy(t)
				spoil(t, filepath.Join(dir, "thread_history_1.sqlite"))
				c := open(t, dir)
				for _, id := range threadIDs(goldenRows(t, r)) {
					if _, err := os.Stat(r.Golden("items/" + id + ".json")); err == nil {
						c.wantGoldenTurns(r, id, 2)
						c.wantGoldenItems(r, id)
					}
				}
			})
		}
	}
}

func TestRecordedHomesWithoutDatabases(t *testing.T) {
	for _, name := range []string{"v0.143.0", "v0.154.0", "v0.177.4", "upgraded"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := storetest.Recording{Name: name, Dir: "../../testdata/" + name}
			dir := r.Copy(t)
			check(t, os.Remove(filepath.Join(dir, "state_5.sqlite")))
			check(t, os.RemoveAll(filepath.Join(dir, "thread_history_1.sqlite")))
			// The order, the times and an edited branch were in the database alone.
			// A fork inherits its title as in Codex 0.177, and not as in 0.154.
			labels := golden[map[string]string](t, r, "labels.json")
			essence := func(rows []row) map[string]row {
				byID := map[string]row{}
				for _, row := range rows {
					row.CreatedAt, row.UpdatedAt, row.RecencyAt, row.GitBranch = 0, 0, 0, ""
					if label := labels[row.ThreadID]; !strings.Contains(label, "fork") || !strings.Contains(label, "paginated, 0.154") {
						byID[row.ThreadID] = row
					}
				}
				return byID
			}
			c, want := serve(t, dir), goldenRows(t, r)
			same(t, "the first list", essence(want), essence(c.call(c.ListThreads, params{"limit": 100}).Sessions))
			for _, id := range threadIDs(want) {
				c.wantGoldenTurns(r, id, 50)
			}
		})
	}
}
