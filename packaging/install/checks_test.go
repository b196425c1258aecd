package install

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"codex-node/agent"
)

func TestRefusalFollowsTheNodesAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		`{"terminals":[{}],"turnsAtRisk":[]}`:                                      "",
		`{"turnsAtRisk":[{"where":"terminal"}]}`:                                   "\n  a new thread (terminal)\n",
		`{"turnsAtRisk":[{"threadId":"01","title":"a\u001b[2Jb","where":"chat"}]}`: "\n  01 ab (chat)\n",
		// The first release has no turnsAtRisk.
		`{"terminals":[]}`:   "",
		`{"terminals":[{}]}`: "cannot tell",
	} {
		var status agent.Status
		if err := json.Unmarshal([]byte(answer), &status); err != nil {
			t.Fatal(err)
		}
		var got string
		if err := refuseToEndTurns(status); err != nil {
			got = err.Error()
		}
		if (got == "") != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
			t.Errorf("%s: got %q, want %q", answer, got, want)
		}
	}
}
