package render

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

func TestMessagesShowPeoplesWords(t *testing.T) {
	textPart := func(s string) rawjson.Value { return rawjson.Typed("text").Text("text", s).Value() }
	user := func(parts ...rawjson.Value) *rawjson.Builder {
		return rawjson.Typed("userMessage").Raw("content", rawjson.Array(parts))
	}
	const files = "# Files mentioned by the user:\n\n## a.go: /w/a.go\n\n## <b>`x`: /w/b\n\n## My request for Codex:\n"
	const attached = "File `\"/w/a.go\"`\n\nFile `` <b>`x` `` · `\"/w/b\"`"
	for _, c := range []struct {
		item           *rawjson.Builder
		itemType, want string
	}{
		{user(textPart(files + "Compare")), UserMessage, "Compare\n\n" + attached},
		{user(textPart("# Context from my IDE setup:\n## Active file: a"), textPart("## My request:\nGo")), UserMessage, "Go\n\nOpen in the editor `a`"},
		{user(textPart(files)), UserMessage, attached},
		{user(textPart(files + "```\nopen")), UserMessage, "```\nopen\n```\n\n" + attached},
		{
			user(textPart(`<send_user_message_question_reply>[{"question":"Which *name*?","answer":"parseRow"}]</send_user_message_question_reply>`)),
			UserMessage, "In answer to `Which *name*?`\n\nparseRow",
		},
		{
			user(textPart("Look"), textPart("<image name=[Image #1]>"), rawjson.Typed("image").Value(), textPart("</image>")),
			UserMessage, "Look\n[Image attachment]",
		},
		{user(textPart("<image>")), UserMessage, "<image>"},
		{
			rawjson.Typed("functionCallOutput").Text("output", "<codex_delegation><source_thread_id>t</source_thread_id><input>Go</input></codex_delegation>"),
			UserMessage, "Go\n\nFrom another thread `t`",
		},
		{
			rawjson.Typed("agentMessage").Text("text", `See :codex-file-citation{path="spec.pdf"}`+"\n"+`::code-comment{title="Off" body="Ends early."}`),
			AgentMessage, "See `spec.pdf`\n- **Off**\n  Ends early.",
		},
	} {
		if got := Item(jsontext.Value(c.item.Value())); got.Type != c.itemType || got.Text != c.want {
			t.Errorf("got %s %q, want %s %q", got.Type, got.Text, c.itemType, c.want)
		}
	}
}

func TestPathsInMessagesAreRelativeToTheFolder(t *testing.T) {
	for item, want := range map[string]string{
		`{"type":"agentMessage","text":"::code-comment{title=T body=B file=/w/a.go start=3}"}`:                     "- **T** — `a.go:3`\n  B",
		`{"type":"userMessage","text":"# Files mentioned by the user:\n## a: /w/src/a\n## My request:\nSee /w/b"}`: "See /w/b\n\nFile `\"src/a\"`",
		`{"type":"exitedReviewMode","review":"See /w/b\n\n- [P1] Off — /w/src/a.go:3-4\n  Ends early."}`:           "**Review finished**\n\nSee /w/b\n\n- [P1] Off — src/a.go:3-4\n  Ends early.",
	} {
		if got := ItemIn("/w", jsontext.Value(item)).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
