package render_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/store"
	"codex-node/store/storetest"
	"codex-node/store/text"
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

func (item recordedItem) facts() []string {
	// Later parts of reasoning can follow a call, as items of their own.
	facts := append([]string{item.Text, text.Plain(item.Command), item.Server, item.Path, item.Review}, item.Summary[:min(len(item.Summary), 1)]...)
	for _, change := range item.Changes {
		facts = append(facts, change.Path)
	}
	if item.Type != "collabAgentToolCall" {
		facts = append(facts, item.Tool)
	}
	if item.ExitCode != nil {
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
				for _, turn := range recordedTurns(t, recording.Golden("turns/"+row.ThreadID+".json")) {
					for id, facts := range turn.factsByID() {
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

func (turn recordedTurn) factsByID() map[string][]string {
	facts := map[string][]string{}
	for _, item := range turn.Items {
		if item.Type != "hookPrompt" { // Codex may make its id up for each answer
			facts[item.ID] = append(facts[item.ID], item.facts()...)
		}
	}
	if !strings.HasPrefix(turn.ID, "rollout-") && (turn.Status == "failed" || turn.Status == "interrupted") {
		facts[turn.ID+":end"] = []string{"Turn " + turn.Status, turn.Error.Message}
		if turn.Status == "interrupted" && turn.StartedAt != nil && turn.CompletedAt == nil {
			facts[turn.ID+":end"] = []string{"Turn has no recorded end"}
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

// readTranscript pages through a thread as the Gateway does, and returns the text by item id.
func readTranscript(t *testing.T, threads *catalog.Catalog, threadID string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for cursor := ""; ; {
		var page struct {
			Items []struct {
				ID   string `json:"id"`
				Type string `json:"type"`
				Text string `json:"text"`
			} `json:"items"`
			NextCursor string `json:"nextCursor"`
		}
		payload, err := threads.ReadTranscript(t.Context(), fmt.Appendf(nil, `{"threadId":%q,"limit":50,"cursor":%q}`, threadID, cursor), nil)
		if err == nil {
			err = json.Unmarshal(payload, &page, jsontext.AllowDuplicateNames(true))
		}
		if err != nil {
			t.Fatalf("thread %s: %v", threadID, err)
		}
		for _, item := range page.Items {
			ours := item.Type == render.ToolCall || item.Type == render.Other
			if strings.TrimSpace(item.Text) == "" || item.Type == "toolResult" ||
				ours && (strings.Contains(item.Text, "[object Object]") || strings.HasPrefix(item.Text, "**Codex item**")) {
				t.Errorf("thread %s, item %s is a %s that reads %q", threadID, item.ID, item.Type, item.Text)
			}
			texts[item.ID] += item.Text
		}
		if cursor = page.NextCursor; cursor == "" {
			return texts
		}
	}
}
