package catalog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/store/storetest"
)

func TestOnlyTheGatewaysTitlesAreMarked(t *testing.T) {
	home := storetest.New(t)
	long := strings.Repeat("😀", 250)
	failed, waiting, working := home.Add(storetest.Thread{Preview: "Broken"}), home.Add(storetest.Thread{Name: long}), home.Add(storetest.Thread{Name: "Busy"})
	home.AddTurn(failed.ID, storetest.Turn{Prompt: "Go", Error: "No.", StartedAt: time.Now().Add(-time.Minute)})
	for _, thread := range []storetest.Thread{waiting, working} {
		home.Hold(thread.ID)
		home.AddTurn(thread.ID, storetest.Turn{Prompt: "Go", Unfinished: true})
		appendFile(t, thread.Path, fmt.Sprintf(`{"timestamp":%q,"type":"response_item","payload":{"type":"function_call",`+
			`"name":"exec_command","arguments":"{\"cmd\":\"make deploy\",\"justification\":\"*To* ship\"}","call_id":"c"}}`+"\n",
			time.Now().UTC().Format(time.RFC3339Nano)))
	}
	c := open(t, home.Dir)
	c.Activity.SetTerminalWaits(map[string]activity.Reason{waiting.ID: activity.Approval})

	same(t, "titles", []string{"Busy", "⚠ " + strings.Repeat("😀", 249), "✗ Broken"}, collect(c.rows(), row.title))
	same(t, "a search", []string{"Broken"}, collect(c.call(c.ListThreads, params{"searchTerm": "broken"}).Sessions, row.title))
	same(t, "a search for the mark", 0, len(c.call(c.ListThreads, params{"searchTerm": "⚠"}).Sessions))
	sent, err := c.ListThreads(t.Context(), []byte("{}"))
	check(t, err)
	if strings.Count(string(sent), `"activeFlags":["waitingOnApproval"]`) != 1 || strings.Contains(string(sent), "make deploy") {
		t.Errorf("sent %s", sent)
	}

	page, err := c.Threads(t.Context(), catalog.ThreadQuery{Waiting: true, Limit: 5})
	check(t, err)
	same(t, "waiting", []string{long + " make deploy"}, collect(page.Rows, func(r catalog.Row) string { return r.Title() + " " + r.WaitingFor }))
	first, err := c.Threads(t.Context(), catalog.ThreadQuery{Active: true, Limit: 1})
	check(t, err)
	second, err := c.Threads(t.Context(), catalog.ThreadQuery{Active: true, Limit: 1, Cursor: first.NextCursor})
	check(t, err)
	same(t, "active", []string{"Busy", long, ""}, []string{first.Rows[0].Title(), second.Rows[0].Title(), second.NextCursor})

	for id, parts := range map[string][]string{
		waiting.ID: {"Waiting for your approval", "as of", "```sh\nmake deploy\n```", "Reason: `*To* ship`", "Open in terminal"},
		working.ID: {"**Working** for", "as of", "make deploy", "may be running"},
	} {
		entry, _ := c.Progress(t.Context(), id)
		for _, part := range parts {
			if !strings.Contains(entry.Text, part) {
				t.Errorf("%q is not in:\n%s", part, entry.Text)
			}
		}
	}
	if entry, ok := c.Progress(t.Context(), failed.ID); ok {
		t.Errorf("a thread at rest says %q", entry.Text)
	}
}
