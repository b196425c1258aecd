package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/store/storetest"
)

func TestFormatFromBeforeTheEnvelope(t *testing.T) {
	const id = "01a00000-0000-7000-8000-000000000001"
	dir := t.TempDir()
	folder := filepath.Join(dir, "sessions", "2025", "08", "24")
	check(t, os.MkdirAll(folder, 0o700))
	message := func(role, text string) string {
		return `{"type":"message","id":null,"role":"` + role + `","content":[{"type":"input_text","text":"` + text + `"}]}`
	}
	check(t, os.WriteFile(filepath.Join(folder, "rollout-2025-08-24T10-00-00-"+id+".jsonl"), []byte(strings.Join([]string{
		`{"id":"` + id + `","timestamp":"2025-08-24T10:00:00.000Z","instructions":null,"git":{"branch":"main"}}`,
		`{"record_type":"state"}`,
		message("user", "<user_instructions>Be brief</user_instructions>"),
		message("user", "<environment_context><cwd>/home/dev/app</cwd></environment_context>"),
		message("user", "Add a search box"),
		`{"type":"reasoning","id":"r","summary":[{"type":"summary_text","text":"Thinking"}]}`,
		`{"type":"function_call","name":"shell","arguments":"{\"command\":[\"ls\"]}","call_id":"c"}`,
		`{"type":"function_call_output","call_id":"c","output":"index.html"}`,
		message("assistant", "Added."),
		message("user", "Thanks"),
	}, "\n")), 0o600))
	c := open(t, dir)
	got := c.rows()[0]
	same(t, "the row", []any{"Add a search box", "/home/dev/app", "main", int64(1756029600)}, []any{got.title(), got.Cwd, got.GitBranch, got.RecencyAt})
	same(t, "turns", 2, len(c.turns(id, 10)))
	page, err := c.ReadTranscript(t.Context(), []byte(`{"threadId":"`+id+`"}`))
	check(t, err)
	for text, want := range map[string]bool{"Thinking": true, "index.html": true, "Added.": true, "Be brief": false, "<cwd>": false} {
		same(t, text, want, strings.Contains(string(page), text))
	}
}

func TestSearchHitsPassTheGatewaysOwnFilter(t *testing.T) {
	home := storetest.New(t)
	home.Add(storetest.Thread{Preview: "Cafe\u0301 menu"})
	home.Add(storetest.Thread{Name: "Caf\u00e9 prices"})
	c := open(t, home.Dir)
	for _, word := range []string{"Caf\u00e9", "Cafe\u0301"} {
		rows := c.call(c.ListThreads, params{"searchTerm": strings.ToUpper(word)}).Sessions
		same(t, "titles", []string{word + " prices", word + " menu"}, collect(rows, row.title))
	}
}

func TestATurnWithNoMessageIsListed(t *testing.T) {
	const started = `{"type":"event_msg","payload":{"type":"task_started","turn_id":"t"}}`
	for payload, want := range map[string]string{
		`"response_item","payload":{"type":"function_call","name":"exec_command","arguments":"{}","call_id":"c"}`:               "[No message]",
		`"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"video"}]}}`:            "[No message]",
		`"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","command":["/bin/sh","-c","ls -l"]}}`: "ls -l",
	} {
		home := storetest.New(t)
		thread := home.Add(storetest.Thread{})
		header, _, _ := strings.Cut(string(readFile(t, thread.Path)), "\n")
		replaceFile(t, thread.Path, []byte(header+"\n"+started+"\n"+`{"type":`+payload+"}\n"))
		home.Exec("DELETE FROM threads")
		same(t, "titles", []string{want}, collect(open(t, home.Dir).rows(), row.title))
	}
}
