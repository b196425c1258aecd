package search

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"codex-node/store/history"
	"codex-node/store/rawjson"
	"codex-node/store/storetest"
	"codex-node/store/text"
	"codex-node/store/threads"
)

func TestWhatIsSearchedOfAnItem(t *testing.T) {
	for item, want := range map[string]string{
		`"userMessage","content":[{"type":"text","text":"Fix\n\t it"},{"type":"image","url":"data:x"},{"type":"skill","name":"ship"}]`: "Fix it $ship",
		`"agentMessage","text":"Say \"so\"","phase":"commentary","questions":[{"title":"Which?","options":["A"]}]`:                     `Say "so" Which? A`,
		`"reasoning","summary":["Hm"]`: "",
		`"commandExecution","command":"/bin/bash -lc \"grep 'a b'\"","cwd":"/w","exitCode":0,"aggregatedOutput":"fine"`:         "grep 'a b'",
		`"commandExecution","command":"make","exitCode":2,"aggregatedOutput":"\u001b[31merror\u001b[0m: no \u202erule"`:         "make error: no rule",
		`"commandExecution","command":"make","status":"failed","aggregatedOutput":"killed"`:                                     "make killed",
		`"fileChange","changes":[{"path":"a.go","kind":{"type":"update","move_path":"b.go"},"diff":"+x"}]`:                      "a.go b.go",
		`"mcpToolCall","tool":"t","status":"completed","result":{"content":[{"type":"text","text":"fine"}]}`:                    "",
		`"mcpToolCall","tool":"t","status":"failed","result":{"content":[{"type":"text","text":"denied"}]}`:                     "denied",
		`"mcpToolCall","tool":"t","status":"failed","error":{"message":"timeout"}`:                                              "timeout",
		`"question","questions":[{"header":"H","question":"Q?","options":[{"label":"L","description":"D"}],"answers":["Yes"]}]`: "H Q? L D Yes",
		`"question","questions":[{"question":"Q?","answers":["user_note: Later"]}]`:                                             "Q? Later",
		`"script","script":"run()","status":"completed","output":"no rule\n[exit code 2]\nfine"`:                                "run() no rule",
		`"script","script":"run()","status":"completed","output":"fine"`:                                                        "run()",
		`"imageGeneration","status":"failed","failure":{"type":"usageLimitExceeded"}`:                                           "usageLimitExceeded",
		`"goal","objective":"Ship","status":"active"`:                                                                           "Ship",
		`"error","message":"Quota"`:                  "Quota",
		`"plan","text":"First"`:                      "First",
		`"hookPrompt","fragments":[{"text":"Obey"}]`: "",
	} {
		if got := passageOf(jsontext.Value(`{"type":`+item+`}`), "").text; got != want {
			t.Errorf("%s gives %q, want %q", item, got, want)
		}
	}
}

func TestTermsAreOnlyText(t *testing.T) {
	home, s := newSearcher(t)
	id := home.Add(said("Größe of the CAFE\u0301: 請求書を丸める in parseHTTPHeader(a*b) -- \"NOT\" c:\\tmp\\x, ΟΔΟΣ, Привет,\n  io 100% 🎉")).ID
	home.Add(said("Nothing of the kind"))
	for _, s := range []*Searcher{s, open(t, home.Dir, Cache{})} {
		for _, line := range []string{
			"GRÖßE", "café", "cafe\u0301", "請求", "丸", "httphead", "(a*b)", "*", "--", `c:\tmp\x`, "οδος", "ПРИВЕТ", "п", "io", "%", "🎉",
			`"привет, io"`, "io größe",
		} {
			wantFound(t, s, line, id)
		}
		for _, line := range []string{"cafe:", "a.b", "pars*", "größe zebra", `"io привет"`, "turn_id", "event_msg", "qq", "請書"} {
			wantFound(t, s, line)
		}
		if got := idsOf(find(t, s, `"not"`)); !slices.Equal(got, []string{id}) {
			t.Errorf("a word with its quotes finds %q", got)
		}
	}
	for want, terms := range map[error][]string{
		ErrNoTerms:   {" ", "\x1b[0m"},
		ErrLongQuery: {strings.Repeat("a", maxQueryBytes+1)},
	} {
		if _, err := s.Search(t.Context(), Query{Terms: terms, Limit: 1}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestEitherSpellingFindsTheOther(t *testing.T) {
	for _, spellings := range [][2]string{
		{"Straße", "STRASSE"}, {"GROẞ", "groß"}, {"İzmir", "i\u0307zmir"},
		{"doesn’t", "doesn't"}, {"“so”", `"so"`}, {"read\u2011only", "read-only"},
	} {
		home, s := newSearcher(t)
		for _, spelling := range spellings {
			home.Add(said("It’s " + spelling + " now"))
		}
		for _, term := range spellings {
			var got []string
			for _, result := range find(t, s, term).Results {
				got = append(got, marked(result.Matches[0]))
			}
			want := []string{"agentMessage: It’s [" + spellings[1] + "] now", "agentMessage: It’s [" + spellings[0] + "] now"}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s: %s", term, diff)
			}
		}
	}
}

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		` a  "b c" d`:      {"a", "b c", "d"},
		`“b c”　請求`:         {"b c", "請求"},
		`say"x y" "open a`: {`say"x`, `y"`, `"open`, "a"},
		`"" "k":"v"`:       {`""`, `"k":"v"`},
	} {
		if diff := cmp.Diff(want, Split(line)); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
}

func TestOrderLimitAndFolder(t *testing.T) {
	home, s := newSearcher(t)
	titled := home.Add(storetest.Thread{Name: "Job for billing", Cwd: "/src/shop"}).ID
	oldNear := home.Add(said("the billing job rounds")).ID
	near := home.Add(said("a job, for billing")).ID
	far := home.Add(said("billing" + strings.Repeat(" and so on", 30) + " job")).ID
	split := home.Add(storetest.Thread{Name: "Billing", Cwd: "/src/shop/api", Turns: []storetest.Turn{{Command: "run job"}}}).ID
	home.Add(said("only billing"))
	sibling := home.Add(storetest.Thread{Name: "A job", Cwd: "/src/shopping"}).ID
	home.Exec("UPDATE threads SET git_branch = 'fix/billing' WHERE id = ?", sibling)
	for _, hidden := range []storetest.Thread{{Archived: true}, {Source: "exec"}, {Originator: "openclaw"}} {
		hidden.Preview = "billing job"
		home.Add(hidden)
	}
	home.Exec("UPDATE threads SET originator = NULL") // as after an upgrade, when only the rollouts tell
	all := []string{titled, near, oldNear, sibling, split, far}
	for _, s := range []*Searcher{s, open(t, home.Dir, Cache{})} {
		wantFound(t, s, "billing job", all...)
		wantFound(t, s, "shop")
		for _, c := range []struct {
			query Query
			want  []string
			more  bool
		}{
			{Query{Limit: 2}, all[:2], true},
			{Query{Limit: 3, Skip: 2}, all[2:5], true},
			{Query{Limit: 3, Skip: 3}, all[3:], false},
			{Query{Limit: 3, Skip: 60}, nil, false},
			{Query{Limit: 9, Folders: []string{"/src/shop/"}}, []string{titled, split}, false},
			{Query{Limit: 9, Terms: []string{"shopping"}, MatchPlace: true}, []string{sibling}, false},
		} {
			c.query.Terms = append(c.query.Terms, "job", "billing")
			answer, err := s.Search(t.Context(), c.query)
			if err != nil || !slices.Equal(idsOf(answer), c.want) || answer.More != c.more {
				t.Errorf("%+v finds %q, more %t, %v", c.query, idsOf(answer), answer.More, err)
			}
		}
	}
}

func TestChangedPathIsSearchedAsItIsShown(t *testing.T) {
	home, s := newSearcher(t)
	thread := home.Add(storetest.Thread{Legacy: true, Cwd: "/src/shop", Turns: []storetest.Turn{{Prompt: "Go on", Unfinished: true}}})
	appendTo(t, thread.Path, event(`"type":"patch_apply_end","call_id":"c","stdout":"","stderr":"","success":true,"status":"completed",`+
		`"changes":{"/src/shop/api/tax.go":{"type":"add","content":"x"}}`))
	wantFound(t, s, "shop")
	for term, want := range map[string]string{"tax": "fileChange: api/[tax].go", "/src/shop/api/tax.go": "fileChange: [/src/shop/api/tax.go]"} {
		if results := find(t, s, term).Results; len(results) != 1 || marked(results[0].Matches[0]) != want {
			t.Errorf("%s finds %+v, want %s", term, results, want)
		}
	}
}

func TestExcerpts(t *testing.T) {
	filler := strings.Repeat("İİ lorem ", 30) // which is shorter once folded
	for _, legacy := range []bool{false, true} {
		home, s := newSearcher(t)
		home.Add(storetest.Thread{Legacy: legacy, Name: "Nightly", Turns: []storetest.Turn{
			{Prompt: "alpha first", Command: "make beta", Reply: filler + "Alpha and\nbe\u0301ta BETA " + filler},
			{Command: "make beta", Error: "Quota gone"},
		}})
		long := "agentMessage: …lorem İİ lorem İİ lorem İİ lorem [Alpha] and be\u0301ta [BETA] " + strings.Repeat("İİ lorem ", 8) + "İİ lorem…"
		for line, want := range map[string][]string{
			"beta alpha":          {long},
			"first make":          {"userMessage: alpha [first]", "commandExecution: [make] beta"},
			"make":                {"commandExecution: [make] beta"},
			"quota main nightly":  {"error: [Quota] gone", "title: [Nightly]", "branch: [main]"},
			`"alpha first" first`: {"userMessage: [alpha first]"},
		} {
			var got []string
			for _, match := range find(t, s, Split(line)...).Results[0].Matches {
				got = append(got, marked(match))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s: %s", line, diff)
			}
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add("İstanbul ǅ cafe\u0301 한국어 \u1112\u1161\u11ab", "É")
	f.Add(strings.Repeat("請", 200)+"Ⱥ", "ⱥ")
	f.Fuzz(func(t *testing.T, content, term string) {
		terms, err := parseTerms([]string{term})
		if err != nil {
			return
		}
		m := matcher{terms: terms}
		m.add(passage{text: tidy(content)})
		for _, match := range m.matches {
			if !utf8.ValidString(marked(match)) || text.Plain(match.Excerpt) != match.Excerpt {
				t.Errorf("the excerpt is %q", marked(match))
			}
		}
	})
}

// A text that is cut into blocks must keep every term, and terms that are together.
func TestTermsAcrossBlocks(t *testing.T) {
	home, s := newSearcher(t)
	long := tidy(gibberish(rand.New(rand.NewPCG(1, 1)), 20*stepBytes))
	id := home.Add(said(long)).ID
	for cut := stepBytes; cut < len(long)-stepBytes; cut += stepBytes {
		for _, terms := range [][]string{
			{long[cut-3 : cut+3]},
			{long[cut-maxProbeBytes+1 : cut+300]},
			{long[cut-nearBytes-50:][:20], long[cut-60:][:100]},
		} {
			answer := find(t, s, terms...)
			if !slices.Equal(idsOf(answer), []string{id}) || answer.Results[0].rank != together {
				t.Fatalf("%q, around %d, finds %+v", terms, cut, answer)
			}
		}
	}
}

// Every thread that real Codex wrote is found by its last words, and each match has the
// id that the transcript gives it.
func TestRecordedHomes(t *testing.T) {
	for _, recording := range storetest.Recordings(t) {
		s := open(t, recording.Copy(t), Cache{Dir: t.TempDir()})
		reader := history.NewReader(s.home, s.list, func(context.Context, *threads.Thread) bool { return false })
		for thread, err := range s.list.All(t.Context(), threads.Query{}) {
			check(t, err)
			var want []passage
			err := reader.Read(t.Context(), thread.ID, func(h *history.History) error {
				want = nil
				for entry := range h.Transcript(h.Newest()) {
					if entry.Item != nil {
						content, err := h.ReadItem(t.Context(), *entry.Item)
						check(t, err)
						want = append(want, passageOf(content, ""))
					} else if entry.Turn.Error != nil {
						failure := rawjson.Typed("error").Text("id", entry.Turn.ID+":end").Raw("error", rawjson.Value(entry.Turn.Error))
						want = append(want, passageOf(jsontext.Value(failure.Value()), ""))
					}
				}
				return nil
			})
			if err != nil {
				continue
			}
			want = slices.DeleteFunc(want, func(p passage) bool { return p.text == "" })
			if len(want) == 0 {
				continue
			}
			term := text.Tail(want[0].text, 40)
			results := find(t, s, term).Results
			at := slices.IndexFunc(results, func(r Result) bool { return r.Thread.ID == thread.ID })
			if at < 0 {
				t.Errorf("%q does not find %s", term, thread.ID)
				continue
			}
			for _, match := range results[at].Matches {
				if !slices.ContainsFunc(want, func(p passage) bool { return p.id == match.ItemID && p.kind == match.Type }) {
					t.Errorf("%s has no item for %+v", thread.ID, match)
				}
			}
		}
	}
}

func TestProgressCountsWhatTheIndexLacks(t *testing.T) {
	home, indexed := newSearcher(t)
	home.AddMany(3, nil)
	for i, s := range []*Searcher{open(t, home.Dir, Cache{}), indexed, indexed} {
		var got [][2]int
		_, err := s.Search(t.Context(), Query{Terms: []string{"zebra"}, Limit: 1, Progress: func(done, total int) {
			got = append(got, [2]int{done, total})
		}})
		want := [][2]int{{1, 3}, {2, 3}, {3, 3}}
		if i == 2 {
			want = nil
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("search %d reports %v: %v", i, got, err)
		}
	}
}

// A service's list leaves a long search for rollouts without a row to the background.
func TestServiceSearchesAllThreadsWithoutARow(t *testing.T) {
	home := storetest.New(t)
	s := open(t, home.Dir, Cache{})
	ctx, stop := context.WithCancel(t.Context())
	var service sync.WaitGroup
	defer service.Wait()
	defer stop()
	service.Go(func() { s.list.Run(ctx) })
	ids := home.AddMany(500, func(int) storetest.Thread { return storetest.Thread{NoRow: true} })
	wantFound(t, s, "000001:", ids[0])
}

func TestIncompleteAnswersSaySo(t *testing.T) {
	home, s := newSearcher(t)
	spoken := home.Add(said("a zebra")).ID
	titled := home.Add(storetest.Thread{Name: "Zebra"}).ID
	answer, err := s.Search(t.Context(), Query{Terms: []string{"zebra"}, Limit: 5, Budget: -time.Second})
	if err != nil || !slices.Equal(idsOf(answer), []string{titled}) || answer.Unsearched != 1 {
		t.Errorf("with no time: %+v, %v", answer, err)
	}
	wantFound(t, s, "zebra", titled, spoken)

	damaged := home.Add(said("a zebra"))
	check(t, errors.Join(os.Remove(damaged.Path), os.WriteFile(damaged.Path+".zst", []byte("not zstd"), 0o600)))
	if answer := find(t, s, "zebra"); len(answer.Results) != 2 || answer.Unreadable != 1 {
		t.Errorf("with a damaged rollout: %+v", answer)
	}
}
