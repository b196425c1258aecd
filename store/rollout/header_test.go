package rollout

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestReadHeader(t *testing.T) {
	text := meta(`"source":{ "custom": "atlas" },"model_provider":"mock","git":{"branch":"main"},"attached_thread":true`,
		`"history_mode":"paginated","history_base":{"thread_id":"base","end_ordinal_exclusive":12,"end_byte_offset":9}`,
		`"base_instructions":{"text":`+quote(strings.Repeat("x", 2<<20))+`}`)
	want := Header{
		ID: threadID, Cwd: "/w", Originator: "codex-tui", CLIVersion: "0.177.4", ModelProvider: "mock", GitBranch: "main",
		Source: `{"custom":"atlas"}`, HistoryMode: "paginated", CreatedAt: time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC),
		Attached: true, Base: &Base{RolloutID: "base", EndOrdinal: 12},
	}
	for _, path := range []string{write(t, text), writeCompressed(t, text)} {
		if diff := cmp.Diff(want, must(ReadHeader(t.Context(), path))); diff != "" {
			t.Error(diff)
		}
	}
	if _, err := ReadHeader(t.Context(), write(t, exchange("t1"))); !errors.Is(err, ErrNoHeader) {
		t.Errorf("got %v, want ErrNoHeader", err)
	}
}

func TestPreview(t *testing.T) {
	for records, want := range map[string]string{
		"":                               "",
		agent("a"):                       "a",
		agent("a") + user("b"):           "b",
		user(" \n") + user(" first\nx "): "first\nx",
		user("# Context\n\n## My request for Codex:\nfix it\n"):                                  "fix it",
		event("user_message", `"message":"","local_images":["a.png"]`):                           "[Image]",
		event("user_message", `"message":"","local_audio":["a.wav"]`):                            "[Audio]",
		event("thread_goal_updated", `"goal":{"objective":"Ship"}`) + user("a"):                  "Ship",
		itemCompleted("t1", `{"type":"UserMessage","id":"i","content":[{"type":"image"}]}`):      "[Image]",
		user(strings.Repeat("€", 1e6)):                                                           strings.Repeat("€", maxPreview/3),
		line("world_state", `"a":`+quote(strings.Repeat("x", firstMessageSearch))) + user("far"): "",
	} {
		if got := must(ReadSummary(t.Context(), write(t, meta()+records))).Preview; got != want {
			t.Errorf("%.200s: got %.50q, want %.50q", records, got, want)
		}
	}
}
