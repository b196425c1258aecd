package render

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestFormsOfOurOwn(t *testing.T) {
	for item, want := range map[string]string{
		`{"type":"question","status":"completed","questions":[{"header":"Store","question":"Which?",
			"options":[{"label":"SQLite","description":"One file"}],"answers":["SQLite"]}]}`: "**Question** `Store`\n\n`Which?`\n\n(1) `SQLite` · `One file`\n\n**Answer** `SQLite`",
		`{"type":"question","status":"inProgress","questions":[{"question":"Why?\n**Answer**","answers":[]}]}`: "**Question** · **not answered**\n\n`Why? **Answer**`",
		`{"type":"checklist","status":"completed","steps":[{"step":"a","status":"completed"},
			{"step":"b\n[x] c","status":"inProgress"},{"step":"d","status":"new"}]}`: "**Checklist** · 1 of 3 done\n\n```text\n[x] a\n[>] b [x] c\n[ ] d\n```",
		`{"type":"script","status":"failed","script":"run()","output":"Error"}`: "**Script** · **failed**\n\n```js\nrun()\n```\n\n```text\nError\n```",
		`{"type":"goal","status":"complete","objective":"Ship *it*"}`:           "**Goal** · reached\n\nShip *it*",
	} {
		if got := Item(jsontext.Value(item)).Text; got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", item, got, want)
		}
	}
}
