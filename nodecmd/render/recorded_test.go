package render_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/store"
	"codex-node/store/storetest"
	"codex-node/store/text"
	"codex-node/store/words"
)

// recordedTurn is what a reader must find of a turn in Codex's own answer.
type recordedTurn struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Error  struct {
		Message string `json:"message"`
	} `json:"error"`
	StartedAt   *int64         `json:"startedAt"`
	CompletedAt *int64         `json:"completedAt"`
	Items       []recordedItem `json:"items"`
}

type recordedItem struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Status   string   `json:"status"`
	Text     string   `json:"text"`
	Command  string   `json:"command"`
	ExitCode *int     `json:"exitCode"`
	Summary  []string `json:"summary"`
	Server   string   `json:"server"`
	Tool     string   `json:"tool"`
	Path     string   `json:"path"`
	Review   string   `json:"review"`
	Changes  []struct {
		Path string `json:"path"`
	} `json:"changes"`
}

func (item recordedItem) facts(cwd string) []string {
	// Later parts of reasoning can follow a call, as items of their own.
	facts := append([]string{item.Text, item.Server, strings.TrimPrefix(item.Path, cwd+"/"), item.Review}, item.Summary[:min(len(item.Summary), 1)]...)
	facts = append(facts, strings.Split(text.Plain(words.Command(item.Command)), "\n")...)
	for _, change := range item.Changes {
		facts = append(facts, strings.TrimPrefix(change.Path, cwd+"/"))
	}
	if item.Type != "collabAgentToolCall" {
		facts = append(facts, item.Tool)
	}
	if item.ExitCode != nil && *item.ExitCode != 0 {
		facts = append(facts, fmt.Sprint("exit code ", *item.ExitCode))
	}
	if item.Status == "failed" || item.Status == "declined" {
		facts = append(facts, "**"+item.Status+"**")
	}
	return facts
}

func TestRecordedThreadsReadWell(t *testing.T) {
	for _, recording := range storetest.Recordings(t) {
		t.Run(recording.Name, func(t *testing.T) {
			t.Parallel()
			threads := catalog.Open(store.Options{Dir: recording.CopyAsCodexRead(t)})
			defer threads.Close()
			list, err := threads.Threads(t.Context(), catalog.ThreadQuery{Limit: 10_000})
			if err != nil {
				t.Fatal(err)
			}
			checked := 0
			for _, row := range list.Rows {
				texts := readTranscript(t, threads, row.ThreadID)
				turns := recordedTurns(t, recording.Golden("turns/"+row.ThreadID+".json"))
				hasReview := slices.ContainsFunc(turns, func(turn recordedTurn) bool {
					return slices.ContainsFunc(turn.Items, func(item recordedItem) bool { return item.Type == "exitedReviewMode" })
				})
				for _, turn := range turns {
					for id, facts := range turn.factsByID(row.Cwd, hasReview) {
						checked++
						for _, fact := range facts {
							if shown, ok := texts[id]; !ok || !strings.Contains(shown, strings.TrimSpace(fact)) {
								t.Errorf("thread %s, item %s lacks %.200q:\n%.500s", row.ThreadID, id, fact, shown)
							}
						}
					}
				}
			}
			if checked < len(list.Rows) || checked == 0 {
				t.Errorf("only %d items checked in %d threads", checked, len(list.Rows))
			}
		})
	}
}

func (turn recordedTurn) factsByID(cwd string, hasReview bool) map[string][]string {
	facts := map[string][]string{}
	for _, item := range turn.Items {
		if item.Type != "hookPrompt" { // Codex may make its id up for each answer
			facts[item.ID] = append(facts[item.ID], item.facts(cwd)...)
		}
	}
	if !strings.HasPrefix(turn.ID, "rollout-") && (turn.Status == "failed" || turn.Status == "interrupted") {
		facts[turn.ID+":end"] = []string{"Turn " + turn.Status, turn.Error.Message}
		if turn.Status == "interrupted" && turn.CompletedAt == nil {
			// Codex's answer does not tell an abort without a time from a crash or a review.
			facts[turn.ID+":end"] = []string{"interrupted"}
			if hasReview {
				delete(facts, turn.ID+":end")
			}
		}
	}
	return facts
}

// recordedTurns returns nothing for a thread that Codex itself could not read.
func recordedTurns(t *testing.T, path string) (turns []recordedTurn) {
	t.Helper()
	answer, err := os.ReadFile(path)
	if err == nil && jsontext.Value(answer).Kind() == '[' {
		if err := json.Unmarshal(answer, &turns, jsontext.AllowInvalidUTF8(true)); err != nil {
			t.Fatal(err)
		}
	}
	return turns
}

// readTranscript returns the text of each of a thread's items, by its id.
func readTranscript(t *testing.T, threads *catalog.Catalog, threadID string) map[string]string {
	t.Helper()
	batch, err := threads.NewFeed(threadID, catalog.FeedOptions{ForScripts: true}).Next(t.Context(), math.MaxInt)
	if err != nil {
		t.Fatalf("thread %s: %v", threadID, err)
	}
	texts := map[string]string{}
	for _, item := range batch.Items {
		ours := item.Type == render.ToolCall || item.Type == render.Other
		unreadable := strings.Contains(item.Text, "[object Object]") || strings.HasPrefix(item.Text, "**Codex item**")
		if strings.TrimSpace(item.Text) == "" || (ours && unreadable) {
			t.Errorf("thread %s, item %s is a %s that reads %q", threadID, item.ID, item.Type, item.Text)
		}
		texts[item.ID] += item.Text
	}
	return texts
}
