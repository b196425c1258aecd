package catalog_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/store/rawjson"
	"codex-node/store/storetest"
)

// A script appends records to a thread, as Codex does while a turn runs.
type script struct {
	t       testing.TB
	home    *storetest.Home
	id      string
	path    string
	legacy  bool
	ordinal int
	pending strings.Builder
}

// newScript starts a thread whose first turn has only its prompt so far.
func newScript(t testing.TB, legacy bool) *script {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Legacy: legacy, Cwd: "/w", Turns: []storetest.Turn{{Prompt: "Go", Unfinished: true}}})
	return &script{t: t, home: home, id: thread.ID, path: thread.Path, legacy: legacy, ordinal: 100}
}

func (s *script) record(kind, format string, args ...any) {
	s.ordinal++
	ordinal := fmt.Sprintf(`"ordinal":%d,`, s.ordinal)
	if s.legacy {
		ordinal = ""
	}
	fmt.Fprintf(&s.pending, `{"timestamp":"2027-01-04T10:00:00.000Z",%s"type":%q,"payload":%s}`+"\n", ordinal, kind, fmt.Sprintf(format, args...))
}

func (s *script) flush() {
	appendFile(s.t, s.path, s.pending.String())
	s.pending.Reset()
}

func (s *script) begin(command string) {
	s.record("response_item", `{"type":"function_call","name":"exec_command","arguments":%q,"call_id":%q}`, fmt.Sprintf(`{"cmd":%q}`, command), command)
}

func (s *script) finish(command, output string, code int) {
	s.record("response_item", `{"type":"function_call_output","call_id":%q,"output":%q}`,
		command, fmt.Sprintf("Wall time: 0.0 seconds\nProcess exited with code %d\nOutput:\n%s", code, output))
}

func (s *script) run(command, output string, code int) {
	s.begin(command)
	s.finish(command, output, code)
}

func (s *script) addFile(path string) {
	s.record("response_item", `{"type":"custom_tool_call","name":"apply_patch","call_id":%q,"input":%q}`,
		path, "*** Begin Patch\n*** Add File: "+path+"\n+one\n*** End Patch")
	s.record("response_item", `{"type":"custom_tool_call_output","call_id":%q,"output":"Success. Updated the following files:\nA x"}`, path)
}

func (s *script) thinkWithoutWords() {
	if !s.legacy {
		s.record("event_msg", `{"type":"item_completed","turn_id":"turn-1","item":{"type":"Reasoning","id":"r%d","summary_text":[],"raw_content":[]}}`, s.ordinal)
	}
}

func (s *script) end() {
	s.record("event_msg", `{"type":"task_complete","turn_id":"turn-1","completed_at":1800000000,"duration_ms":65000}`)
	s.flush()
}

// wantEachItemOnce checks the pages of the sidebar against the items that they are made of.
func (c *client) wantEachItemOnce(id string, limit int) {
	c.t.Helper()
	items := slices.DeleteFunc(c.itemByItem(id), func(i item) bool { return i.Text == "(no summary recorded)" })
	for _, shown := range c.transcript(id, limit) {
		if isReviewRepeat(items) {
			items = items[1:]
		}
		commands := 1
		if strings.Contains(shown.Text, " commands\n\n`") && shown.Type == "toolCall" {
			commands = strings.Count(shown.Text, "\n$ ")
		}
		for _, part := range items[:commands] {
			text := part.Text
			if commands > 1 {
				text = strings.TrimPrefix(strings.Trim(text, "`"), "console")
			}
			same(c.t, "item "+part.ID+" is shown", true, strings.Contains(shown.Text, text))
		}
		oldest := items[commands-1]
		check(c.t, oldest.Raw.Compact())
		same(c.t, "id and raw", []string{oldest.ID, string(oldest.Raw)}, []string{shown.ID, string(shown.Raw)})
		items = items[commands:]
	}
	same(c.t, "items that are not shown", 0, len(items))
}

// isReviewRepeat reports whether items, newest first, start with the second copy of a
// review's request or findings.
func isReviewRepeat(items []item) bool {
	switch {
	case len(items) > 2 && items[0].Type == "userMessage":
		return items[0].Text == items[1].Text && strings.HasPrefix(items[2].Text, "**Review started**")
	case len(items) > 1 && items[0].Type == "agentMessage":
		return rawjson.Value(items[1].Raw).Get("review").Is(items[0].Text)
	}
	return false
}

func TestAReviewsRequestAndFindingsAreShownOnce(t *testing.T) {
	s := newScript(t, true)
	s.end()
	request := func() { s.record("event_msg", `{"type":"user_message","message":"Look"}`) }
	s.record("event_msg", `{"type":"entered_review_mode","target":{},"user_facing_hint":"all"}`)
	s.record("event_msg", `{"type":"task_started","turn_id":"review"}`)
	request()
	request()
	s.record("event_msg", `{"type":"exited_review_mode","review_output":{"overall_explanation":"Sound"}}`)
	s.record("event_msg", `{"type":"agent_message","message":"Sound"}`)
	s.record("event_msg", `{"type":"task_started","turn_id":"turn-1"}`)
	request() // a person may well say the same twice
	request()
	s.end()
	c := open(t, s.home.Dir)
	c.wantTexts(s.id, "Go", "**Review started** · `all`", "Look", "**Review finished**\n\nSound", "Look", "Look")
	same(t, "items for scripts", 8, len(c.itemByItem(s.id)))
	batch, err := c.NewFeed(s.id, catalog.FeedOptions{Messages: true}).Next(t.Context(), math.MaxInt)
	check(t, err)
	same(t, "messages", []string{"Go", "Look", "Sound", "Look", "Look"}, collect(batch.Items, func(i catalog.TranscriptItem) string { return i.Blocks[0].Text }))
}

func TestPatchesInAShellCountForTheirOwnFolder(t *testing.T) {
	s := newScript(t, true)
	for i, arguments := range []string{
		`{"cmd":"apply_patch <<'EOF'\n%s\nEOF"}`,
		`{"command":["applypatch","%s"],"workdir":"/w"}`,
		`{"command":["bash","-lc","apply_patch <<'EOF'\n%s\nEOF"],"workdir":"/w/web"}`,
		`{"cmd":"cd 'my docs' && apply_patch <<'EOF'\n%s\nEOF"}`,
	} {
		arguments = fmt.Sprintf(arguments, `*** Begin Patch\n*** Update File: ./a\n@@\n+one\n*** End Patch`)
		s.record("response_item", `{"type":"function_call","name":"shell","arguments":%q,"call_id":"%d"}`, arguments, i)
		s.finish(fmt.Sprint(i), "Success.", 0)
	}
	s.end()
	files, err := open(t, s.home.Dir).Changes(t.Context(), catalog.Row{ThreadID: s.id, Cwd: "/w"})
	check(t, err)
	same(t, "files", []string{"a 2", "web/a 1", "my docs/a 1"}, collect(files, func(f render.File) string { return fmt.Sprint(f.Path, " ", f.Added) }))
}

func TestACursorAmongCallsHoldsAcrossAMigration(t *testing.T) {
	write := func(legacy bool) *script {
		s := newScript(t, legacy)
		for _, command := range []string{"a", "b", "c", "d"} {
			s.run(command, "", 1)
		}
		s.end()
		return s
	}
	texts := func(items []item) []string { return collect(items, func(i item) string { return i.Text }) }
	for limit := 1; limit <= 5; limit++ {
		s := write(true)
		c, p := open(t, s.home.Dir), params{"threadId": s.id, "limit": limit}
		want, first := texts(c.transcript(s.id, 50)), c.call(c.ReadTranscript, p)
		replaceFile(t, s.path, readFile(t, write(false).path))
		rest := c.walk(c.ReadTranscript, p.with("cursor", first.NextCursor))
		same(t, "items", want, texts(withoutDone(append(first.Items, rest.Items...))))
	}
}

func TestATurnIsCompact(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		s := newScript(t, legacy)
		s.run("/bin/bash -lc 'ls -a'", "a\n$ b\n", 0)
		s.thinkWithoutWords()
		s.run("true", "", 0)
		s.run("make", "no rule\n", 2)
		s.addFile("/w/Makefile")
		s.run("make all", "1%\r99%\n", 0)
		s.end()
		c := open(t, s.home.Dir)
		c.wantTexts(s.id, "Go",
			"2 commands\n\n```console\n$ ls -a\n│ a\n│ $ b\n$ true\n```",
			"```sh\nmake\n```\n\n**failed** · exit code 2\n\n```text\nno rule\n```",
			"**Added** `Makefile` · +1\n\n```diff\n+one\n```",
			"```console\n$ make all\n│ 99%\n```")
		ending := c.call(c.ReadTranscript, params{"threadId": s.id}).Items[0].Text
		same(t, ending, true, regexp.MustCompile("^Done · 1[45] Jan 2027 [^·]+ · 1 min 5 s · changed `Makefile` \\+1$").MatchString(ending))
		c.wantEachItemOnce(s.id, 1)
	})
}

func TestProgressComesFirstAndTakesThePlaceOfWhatItShows(t *testing.T) {
	for name, begin := range map[string]func(*script){
		"sleep 9": func(s *script) { s.begin("sleep 9") },
		"Which one": func(s *script) {
			s.record("response_item", `{"type":"function_call","name":"request_user_input","call_id":"q","arguments":%q}`,
				`{"questions":[{"id":"a","header":"Pick","question":"Which one?","options":[{"label":"This","description":"The first"}]}]}`)
		},
	} {
		s := newScript(t, false)
		s.run("ls", "", 0)
		begin(s)
		s.flush()
		c := open(t, s.home.Dir)
		c.Activity.SetHosted(map[string]time.Time{s.id: time.Unix(1, 0)})
		for _, limit := range []int{1, 2, 50} {
			items := c.transcript(s.id, limit)
			same(t, name, []any{3, "progress", true}, []any{len(items), items[0].ID, strings.Contains(items[0].Text, name)})
			same(t, "the item before", "```console\n$ ls\n```", items[1].Text)
		}
	}
}

func (s *script) addRandomSteps(random *rand.Rand, steps int) {
	for range steps {
		name := fmt.Sprint("step", s.ordinal)
		switch n := random.IntN(200); {
		case n == 0:
			s.run(name, "", 1)
		case n == 1:
			s.addFile(name)
		case n < 10:
			s.run(name, strings.Repeat("a long line of output, as from a build\n", 300), 0)
		case n < 50:
			s.thinkWithoutWords()
		default:
			s.run(name, "ok", 0)
		}
	}
	s.flush()
}

func TestRunsKeepTheirBoundsAtAnyPageSizeWhileTheTurnGrows(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		for seed := range uint64(sized(3, 50)) {
			random := rand.New(rand.NewPCG(seed, 3))
			s := newScript(t, legacy)
			c, p := open(t, s.home.Dir), params{"threadId": s.id}
			var earlier []item
			for range 4 {
				s.addRandomSteps(random, 1+random.IntN(200))
				whole := c.transcript(s.id, 50)
				same(t, "one at a time", whole, c.transcript(s.id, 1))
				c.wantEachItemOnce(s.id, 3)
				if len(earlier) > 0 {
					// The turn's ending comes first. Only the block after it may have grown.
					same(t, "earlier ids", itemIDs(earlier[1:]), itemIDs(whole[len(whole)-len(earlier)+1:]))
					same(t, "earlier items", earlier[2:], whole[len(whole)-len(earlier)+2:])
				}

				first := c.call(c.ReadTranscript, p.with("limit", 1+random.IntN(2)))
				s.addRandomSteps(random, 5)
				rest := c.walk(c.ReadTranscript, p.with("cursor", first.NextCursor))
				same(t, "pages read while it grew", whole, append(first.Items, rest.Items...))
				earlier = whole
			}
		}
	})
}

func TestAPageReadsOnlyTheEndOfALongTurn(t *testing.T) {
	s := newScript(t, true)
	for n := range 20_000 {
		s.run(fmt.Sprint("step", n), "ok", 0)
	}
	s.end()
	c, p := open(t, s.home.Dir), params{"threadId": s.id, "limit": 3}
	items := c.call(c.ReadTranscript, p).Items
	same(t, "the newest block", true, strings.HasPrefix(items[1].Text, "100 commands\n\n```console\n$ step19900\n"))
	allocations := testing.AllocsPerRun(1, func() { c.call(c.ReadTranscript, p) })
	same(t, "fewer allocations than commands", true, allocations < 20_000)
}

func TestALiveFeedGivesEachThingOnce(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		s := newScript(t, legacy)
		s.run("old", "", 0)
		s.run("recent", "", 0)
		s.flush()
		c := open(t, s.home.Dir)
		c.Activity.SetHosted(map[string]time.Time{s.id: time.Unix(1, 0)})
		feed := c.NewFeed(s.id, catalog.FeedOptions{Live: true})
		next := func(limit, running int, want ...string) {
			t.Helper()
			s.flush()
			batch, err := feed.Next(t.Context(), limit)
			check(t, err)
			same(t, "news", want, collect(batch.Items, func(i catalog.TranscriptItem) string {
				if block := i.Blocks[0]; block.Text == "" {
					return block.Spans[0].Text
				}
				return i.Blocks[0].Text
			}))
			same(t, "running", running, len(batch.Running))
		}
		next(1, 0, "recent")
		next(math.MaxInt, 0)
		s.begin("slow")
		s.run("quick", "", 0)
		next(math.MaxInt, 1, "quick")
		s.finish("slow", "", 0)
		s.begin("endless")
		next(math.MaxInt, 1, "slow")
		s.end()
		next(math.MaxInt, 0, "endless", "Done")
		next(math.MaxInt, 0)
	})
}

func TestALiveFeedGoesOnAfterARevertOrAMigration(t *testing.T) {
	next := func(feed *catalog.Feed, limit int, want ...string) {
		t.Helper()
		batch, err := feed.Next(t.Context(), limit)
		check(t, err)
		same(t, "news", want, collect(batch.Items, func(i catalog.TranscriptItem) string { return i.Text }))
	}
	options := catalog.FeedOptions{Live: true, ForScripts: true}
	turns := []storetest.Turn{{Prompt: "One"}, {Prompt: "Two"}, {Prompt: "Three"}}

	home := storetest.New(t)
	id := home.Add(storetest.Thread{Turns: turns}).ID
	feed := open(t, home.Dir).NewFeed(id, options)
	next(feed, 1, "Three")
	home.Revert(id, 1)
	home.AddTurn(id, storetest.Turn{Prompt: "Four"})
	next(feed, math.MaxInt, "Four")

	thread := home.Add(storetest.Thread{Legacy: true, Turns: turns[:2]})
	feed = open(t, home.Dir).NewFeed(thread.ID, options)
	next(feed, 1, "Two")
	replaceFile(t, thread.Path, readFile(t, storetest.New(t).Add(storetest.Thread{Turns: turns[:2]}).Path))
	next(feed, math.MaxInt)
	replaceFile(t, thread.Path, readFile(t, storetest.New(t).Add(storetest.Thread{Turns: turns}).Path))
	next(feed, math.MaxInt, "Three")
}
