package rollout

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"codex-node/store/rawjson"
)

const threadID = "0a000000-0000-7000-8000-000000000001"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func quote(s string) string { return string(must(json.Marshal(s))) }

// line returns one record; payload is the inside of its payload object.
func line(recordType, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-03-01T10:00:00.250Z","type":%q,"payload":{%s}}`+"\n", recordType, payload)
}

func typed(name string, fields []string) string {
	return strings.Join(append([]string{`"type":` + quote(name)}, fields...), ",")
}

func event(name string, fields ...string) string { return line("event_msg", typed(name, fields)) }

func response(name string, fields ...string) string {
	return line("response_item", typed(name, fields))
}

func meta(fields ...string) string {
	return line("session_meta", strings.Join(append([]string{
		`"id":"` + threadID + `","timestamp":"2026-03-01T10:00:00Z","cwd":"/w","originator":"codex-tui","cli_version":"0.177.4"`,
	}, fields...), ","))
}

func started(turn string) string   { return event("task_started", `"turn_id":`+quote(turn)) }
func completed(turn string) string { return event("task_complete", `"turn_id":`+quote(turn)) }
func user(text string) string      { return event("user_message", `"message":`+quote(text)) }
func agent(text string) string     { return event("agent_message", `"message":`+quote(text)) }
func thought(text string) string   { return event("agent_reasoning", `"text":`+quote(text)) }

func call(id, name, arguments string) string {
	return response("function_call", `"name":`+quote(name), `"arguments":`+quote(arguments), `"call_id":`+quote(id))
}

func output(id, text string) string {
	return response("function_call_output", `"call_id":`+quote(id), `"output":`+quote(text))
}

// exchange is a whole turn of one question and one answer.
func exchange(turn string) string {
	return started(turn) + user("ask "+turn) + agent("answer "+turn) + completed(turn)
}

func rolloutPath(t testing.TB) string {
	return filepath.Join(t.TempDir(), "rollout-"+threadID+".jsonl")
}

func overwrite(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, text string) string {
	t.Helper()
	path := rolloutPath(t)
	overwrite(t, path, text)
	return path
}

func compress(text string) string {
	encoder := must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)))
	defer encoder.Close()
	return string(encoder.EncodeAll([]byte(text), nil))
}

// writeCompressed returns the plain name of a file that exists only compressed.
func writeCompressed(t testing.TB, text string) string {
	t.Helper()
	path := rolloutPath(t)
	overwrite(t, path+".zst", compress(text))
	return path
}

func appendTo(t testing.TB, path, text string) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0))
	must(file.WriteString(text))
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
}

// A view selects the items of a turn.
type view func(Item) bool

var codexView, transcriptView view = Item.Listed, Item.InTranscript

// A fullTurn is a turn with its items read.
type fullTurn struct {
	Turn
	Items []fullItem
}

type fullItem struct {
	ID, Type string
	Ordinal  int64
	Message  bool
	JSON     jsontext.Value
}

func open(t testing.TB, c *Cache, path string) *Reader {
	t.Helper()
	r, err := c.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func readItems(t testing.TB, r *Reader, turn *Turn, shows view) []fullItem {
	t.Helper()
	var items []fullItem
	for i, it := range turn.Items {
		if i > 0 && it.Ordinal < turn.Items[i-1].Ordinal {
			t.Fatalf("item %d is out of order", i)
		}
		if !shows(it) {
			continue
		}
		content, err := r.Read(t.Context(), it)
		if err != nil || !content.IsValid() {
			t.Fatalf("item %d is %.300s, %v", i, content, err)
		}
		if n := len(items); n > 0 && it.Ordinal == items[n-1].Ordinal {
			t.Fatalf("item %d repeats an ordinal", i)
		}
		v := rawjson.Value(content)
		items = append(items, fullItem{v.Get("id").Text(), v.Get("type").Text(), it.Ordinal, it.Message, content})
	}
	return items
}

// turnsOf reads the newest turn first, as pages do, and returns the oldest first.
func turnsOf(t testing.TB, r *Reader, shows view) []fullTurn {
	t.Helper()
	turns := make([]fullTurn, len(r.Turns()))
	for i, turn := range slices.Backward(r.Turns()) {
		turns[i] = fullTurn{*turn, readItems(t, r, turn, shows)}
		turns[i].Turn.Items = nil
		if i > 0 && turn.Ordinal <= r.Turns()[i-1].Ordinal {
			t.Fatalf("turn %d is out of order", i)
		}
	}
	return turns
}

func read(t testing.TB, c *Cache, path string, shows view) []fullTurn {
	t.Helper()
	r := open(t, c, path)
	defer r.Close()
	return turnsOf(t, r, shows)
}

// outline lists each turn's id, status and item ids, such as "t1 completed item-1 item-2; …".
func outline(turns []fullTurn) string {
	var described []string
	for _, turn := range turns {
		words := []string{turn.ID, turn.Status}
		for _, item := range turn.Items {
			words = append(words, item.ID)
		}
		described = append(described, strings.Join(words, " "))
	}
	return strings.Join(described, "; ")
}

func wantOutline(t testing.TB, c *Cache, path, want string) {
	t.Helper()
	if got := outline(read(t, c, path, codexView)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// decoded returns JSON as Go values without null members, which may be left out.
func decoded(text []byte) any {
	var v any
	if err := json.Unmarshal(text, &v); err != nil {
		panic(err)
	}
	return withoutNulls(v)
}

func withoutNulls(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			if withoutNulls(member) == nil {
				delete(v, name)
			}
		}
	case []any:
		for _, element := range v {
			withoutNulls(element)
		}
	}
	return v
}

// long reports whether the long forms of the tests are wanted.
func long() bool { return os.Getenv("CODEX_NODE_LONG") == "1" }
