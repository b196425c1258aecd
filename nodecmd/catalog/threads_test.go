package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"codex-node/store/storetest"
)

func TestEveryPageSizeYieldsEveryRowOnce(t *testing.T) {
	for seed := range uint64(sized(4, 50)) {
		random := rand.New(rand.NewPCG(seed, 1))
		home := storetest.New(t)
		var want []storetest.Thread
		for i := range 20 + random.IntN(150) {
			thread := home.Add(storetest.Thread{
				ID:      fmt.Sprintf("%08x-0000-7000-8000-%012x", random.Uint32(), i),
				Recency: time.Unix(1_700_000_000+random.Int64N(12), 0), // so that many tie
				Preview: []string{"Alpha task", "beta task"}[random.IntN(2)],
				Source:  []string{"cli", "vscode", "cli", "exec"}[random.IntN(4)],
				Legacy:  random.IntN(2) == 0, Archived: random.IntN(9) == 0, NoRow: random.IntN(3) == 0,
			})
			if random.IntN(9) == 0 {
				check(t, os.Remove(thread.Path))
			} else if thread.Source != "exec" && !thread.Archived {
				want = append(want, thread)
			}
		}
		slices.SortFunc(want, func(a, b storetest.Thread) int {
			return strings.Compare(fmt.Sprint(b.Recency.Unix(), b.ID), fmt.Sprint(a.Recency.Unix(), a.ID))
		})
		id := func(thread storetest.Thread) string { return thread.ID }
		alpha := slices.DeleteFunc(slices.Clone(want), func(thread storetest.Thread) bool { return thread.Preview[0] != 'A' })

		c := open(t, home.Dir)
		for _, limit := range []int{1, 2, 3, 1 + random.IntN(100), 100} {
			p := params{"limit": limit}
			same(t, fmt.Sprint("seed ", seed, ", limit ", limit), collect(want, id), threadIDs(c.walk(c.ListThreads, p).Sessions))
			same(t, "matches", collect(alpha, id), threadIDs(c.walk(c.ListThreads, p.with("searchTerm", "aLPHA")).Sessions))
			if random.IntN(2) == 0 {
				home.Exec("UPDATE threads SET tokens_used = tokens_used + 1")
			}
		}
	}
}

func TestBackwardsCursorLeadsToThePageBefore(t *testing.T) {
	home := storetest.New(t)
	home.AddMany(10, nil)
	c, p := open(t, home.Dir), params{"limit": 4}
	first := c.call(c.ListThreads, p)
	second := c.call(c.ListThreads, p.with("cursor", first.NextCursor))
	third := c.call(c.ListThreads, p.with("cursor", second.NextCursor))
	same(t, "cursors at the ends", "", first.BackwardsCursor+third.NextCursor)
	same(t, "before the third", second, c.call(c.ListThreads, p.with("cursor", third.BackwardsCursor)))
	same(t, "before the second", first, c.call(c.ListThreads, p.with("cursor", second.BackwardsCursor)))
}

func TestListCursorHoldsAcrossChangesAndRestarts(t *testing.T) {
	home := storetest.New(t)
	ids := home.AddMany(5, nil)
	c := open(t, home.Dir)
	cursor := c.call(c.ListThreads, params{"limit": 2}).NextCursor
	home.Add(storetest.Thread{})
	home.Exec("UPDATE threads SET archived = 1 WHERE id = ?", ids[3])

	c = open(t, home.Dir)
	same(t, "the rest", []string{ids[2], ids[1], ids[0]}, threadIDs(c.call(c.ListThreads, params{"cursor": cursor}).Sessions))
}

func TestChangesShowInTheVeryNextList(t *testing.T) {
	home := storetest.New(t)
	a, b := home.Add(storetest.Thread{Preview: "First"}), home.Add(storetest.Thread{Preview: "Second", Legacy: true})
	c := serve(t, home.Dir)
	wantTitles := func(titles ...string) {
		t.Helper()
		same(t, "titles", titles, collect(c.rows(), row.title))
	}
	wantTitles("Second", "First")
	for i := range 20 { // faster than any file's time can tell
		name := fmt.Sprint("Name ", i)
		home.Exec("UPDATE threads SET name = ? WHERE id = ?", name, a.ID)
		replaceFile(t, filepath.Join(home.Dir, "session_index.jsonl"), fmt.Appendf(nil, `{"id":%q,"thread_name":"Log %d"}`, b.ID, i))
		wantTitles(fmt.Sprint("Log ", i), name)
		same(t, "search", []string{a.ID}, threadIDs(c.call(c.ListThreads, params{"searchTerm": name}).Sessions))
	}
	home.AddTurn(a.ID, storetest.Turn{Prompt: "More"})
	c.wantListed(a.ID, b.ID)
	check(t, os.Rename(a.Path, a.Path+".away"))
	c.wantListed(b.ID)
	check(t, os.Rename(a.Path+".away", a.Path))
	c.wantListed(a.ID, b.ID)
	home.Exec("UPDATE threads SET archived = 1 WHERE id = ?", b.ID)
	c.wantListed(a.ID)
	c.refusal(c.ListTurns, params{"threadId": b.ID}, "INVALID_REQUEST", "not a listed")
}

func TestNames(t *testing.T) {
	home := storetest.New(t)
	logged := home.Add(storetest.Thread{Legacy: true, Preview: "Logged"})
	home.Add(storetest.Thread{Legacy: true, Preview: "Titled", Name: "  A title "})
	equal := home.Add(storetest.Thread{Legacy: true, Preview: "Equal"})
	paginated := home.Add(storetest.Thread{Preview: "Paginated"})
	home.Add(storetest.Thread{Preview: "Same", Name: "Same"})
	home.Add(storetest.Thread{Preview: strings.Repeat(" \n", 20_000) + "\x1b[31mLate\x1b[0m\t\x00start ", Name: " "})
	rename := func(id, name string) string { return fmt.Sprintf("{\"id\":%q,\"thread_name\":%q}\r\n", id, name) }
	appendFile(t, filepath.Join(home.Dir, "session_index.jsonl"), "\ufeff"+rename(logged.ID, " From the log ")+"not JSON\n"+
		rename(logged.ID, " ")+rename(equal.ID, "Draft")+rename(equal.ID, "Equal")+rename(paginated.ID, "Ignored"))

	same(t, "names", []string{"fallback Late start", "Same", "fallback Paginated", "fallback Equal", "A title", "From the log"},
		collect(open(t, home.Dir).rows(), func(r row) string {
			if r.Name == nil {
				return "fallback " + r.FallbackName
			}
			return *r.Name + r.FallbackName
		}))
}

func TestFilters(t *testing.T) {
	home := storetest.New(t)
	greek := home.Add(storetest.Thread{Name: "ΟΔΟΣ Ärger 100%", Preview: "only in the preview", Cwd: "/src/a/../app/"}).ID
	spaced := home.Add(storetest.Thread{Preview: "two\n\nlines " + strings.Repeat("x", 500) + " beyond", Cwd: "/src/app2"}).ID
	c := open(t, home.Dir)
	for _, test := range []struct {
		params
		want []string
	}{
		{params{"searchTerm": " οδος äR "}, []string{greek}},
		{params{"searchTerm": "%"}, []string{greek}},
		{params{"searchTerm": "TWO LINES"}, []string{spaced}},
		{params{"searchTerm": "only in"}, nil},
		{params{"searchTerm": "beyond"}, nil},
		{params{"searchTerm": "  ", "cursor": "", "agentId": "main", "newKey": 1}, []string{spaced, greek}},
		{params{"cwd": "/src/app"}, []string{greek}},
		{params{"cwd": "/src/app/"}, []string{greek}},
		{params{"cwd": "/src"}, nil},
		{params{"cwd": "/src/app", "searchTerm": "two"}, nil},
	} {
		same(t, fmt.Sprint(test.params), test.want, threadIDs(c.call(c.ListThreads, test.params).Sessions))
	}
	same(t, "an empty page", `{"sessions":[],"sourceHomeId":"`+c.HomeID()+`","canContinueCodex":false}`, string(c.raw(c.ListThreads, `{"cwd":"/nowhere"}`)))
}

func TestBadParamsAreNamed(t *testing.T) {
	home := storetest.New(t)
	turns := []storetest.Turn{{Prompt: "a"}, {Prompt: "b"}}
	a, b := home.Add(storetest.Thread{Turns: turns}).ID, home.Add(storetest.Thread{Turns: turns}).ID
	c := open(t, home.Dir)
	listCursor := c.call(c.ListThreads, params{"limit": 1}).NextCursor
	turnCursor := c.call(c.ListTurns, params{"threadId": a, "limit": 1}).NextCursor
	for _, test := range []struct {
		command
		params
		name string
	}{
		{c.ListThreads, params{"limit": 0}, "limit"},
		{c.ListThreads, params{"limit": 101}, "limit"},
		{c.ListThreads, params{"searchTerm": strings.Repeat("😀", 251)}, "searchTerm"},
		{c.ListThreads, params{"cwd": 1}, "cwd"},
		{c.ListThreads, params{"cursor": "junk"}, "cursor"},
		{c.ListThreads, params{"cursor": listCursor, "searchTerm": "task"}, "cursor"},
		{c.ListThreads, params{"cursor": listCursor, "cwd": "/x"}, "cursor"},
		{c.ListThreads, params{"cursor": turnCursor}, "cursor"},
		{c.ListTurns, params{}, "threadId"},
		{c.ListTurns, params{"threadId": a, "limit": 51}, "limit"},
		{c.ListTurns, params{"threadId": b, "cursor": turnCursor}, "cursor"},
		{c.ReadTranscript, params{"threadId": a, "cursor": turnCursor}, "cursor"},
	} {
		c.refusal(test.command, test.params, "INVALID_REQUEST", test.name)
	}
}

func TestBadRowsCostOnlyThemselves(t *testing.T) {
	home := storetest.New(t)
	ids := home.AddMany(7, nil)
	home.Exec("UPDATE threads SET history_mode = 'novel' WHERE id = ?", ids[1])
	home.Exec("UPDATE threads SET recency_at_ms = 'soon' WHERE id = ?", ids[2])
	home.Exec("UPDATE threads SET id = ? WHERE id = ?", ids[3]+strings.Repeat("x", 300), ids[3])
	home.Exec("UPDATE threads SET cwd = ?, git_branch = x'00ff', model_provider = '', name = CAST(x'41ff42' AS TEXT) WHERE id = ?",
		"/"+strings.Repeat("d", 4096), ids[6])
	home.Exec("ALTER TABLE threads ADD COLUMN from_a_newer_codex TEXT")
	c := open(t, home.Dir)
	rows := c.walk(c.ListThreads, params{"limit": 1}).Sessions
	// The fourth is listed from its rollout, since no row has its id any more.
	same(t, "ids", []string{ids[6], ids[5], ids[4], ids[3], ids[1], ids[0]}, threadIDs(rows))
	same(t, "odd values", []string{"A\ufffdB", "", "", "openai"}, []string{rows[0].title(), rows[0].Cwd, rows[0].GitBranch, rows[0].ModelProvider})
}

func TestResolve(t *testing.T) {
	home := storetest.New(t)
	const rest = "-0000-7000-8000-000000000000"
	home.Add(storetest.Thread{ID: "aaaa1111" + rest, Name: "Login form"})
	home.Add(storetest.Thread{ID: "aaaa2222" + rest, NoRow: true, Turns: prompts("Fix the login page")})
	home.Add(storetest.Thread{ID: "aaaa1122" + rest, Archived: true})
	for i := range 5 {
		check(t, os.Remove(home.Add(storetest.Thread{ID: fmt.Sprint("aaaa119", i, rest)}).Path))
	}
	c := open(t, home.Dir)
	for prefix, want := range map[string]string{
		"aaaa11": "aaaa1111" + rest, "AAAA2\r\n": "aaaa2222" + rest, "aaaa2222" + rest: "aaaa2222" + rest,
		"aaaa":     `several threads start with "aaaa":` + "\n  aaaa2222" + rest + "  Fix the login page\n  aaaa1111" + rest + "  Login form",
		"aaaa1122": `no listed thread has an id that starts with "aaaa1122", or those words in its title`,
		"":         "aaaa2222" + rest, "FORM  login": "aaaa1111" + rest, "f\tpage": "aaaa2222" + rest,
		"login": `several threads have "login" in their title:` + "\n  aaaa2222" + rest + "  Fix the login page\n  aaaa1111" + rest + "  Login form",
	} {
		got, err := c.Resolve(t.Context(), prefix)
		if err != nil {
			got = err.Error()
		}
		same(t, prefix, want, got)
	}
}

// addHiddenRows adds n rows of non-interactive runs, newer than all others.
func addHiddenRows(home *storetest.Home, n int) {
	home.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO threads (id, rollout_path, created_at, updated_at, created_at_ms, updated_at_ms, recency_at_ms, source,
			model_provider, cwd, title, preview, first_user_message, sandbox_policy, approval_mode)
		SELECT printf('f%07x-0000-7000-8000-000000000000', i), printf('/h/sessions/2027/01/01/rollout-%060d.jsonl', i), 0, 0, i, i,
			1800000000000 + i, 'exec', 'openai', '/src', 'Run the nightly job', 'Run the nightly job', 'Run the nightly job', '{}', 'never' FROM n`, n)
}
