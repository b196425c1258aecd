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
