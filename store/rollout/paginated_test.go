package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// paginated returns a paginated rollout of the given records, with their ordinals.
func paginated(records ...string) string {
	var text strings.Builder
	for i, record := range append([]string{meta(`"history_mode":"paginated"`)}, records...) {
		text.WriteString(strings.Replace(record, `,"type"`, fmt.Sprintf(`,"ordinal":%d,"type"`, i), 1))
	}
	return text.String()
}

func itemCompleted(turn, item string) string {
	return event("item_completed", `"thread_id":"`+threadID+`"`, `"turn_id":`+quote(turn), `"item":`+item)
}

func planItem(turn, id, text string) string {
	return itemCompleted(turn, `{"type":"Plan","id":`+quote(id)+`,"text":`+quote(text)+`}`)
}

func TestPaginatedOrdinalsAreThoseOfTheDatabase(t *testing.T) {
	path := write(t, paginated(
		planItem("inherited", "late", "from a turn of the base"), // 1
		planItem("review", "early", "before its turn has a row"),
		started("t1"), // 3
		planItem("t1", "a", "first"),
		planItem("t1", "b", "other"),
		planItem("t1", "a", "second"), // 6
		event("turn_aborted", `"reason":"interrupted","turn_id":"t1"`),
		completed("t1"),
		completed("review"), // 9
	))
	h := open(t, NewCache(), path)
	defer h.Close()
	var got []string
	for _, turn := range turnsOf(t, h, transcriptView) {
		got = append(got, fmt.Sprint(turn.Ordinal, " ", turn.ID, " ", turn.Status))
		for _, item := range turn.Items {
			got = append(got, fmt.Sprint(item.Ordinal, " ", item.JSON))
		}
	}
	want := []string{
		"3 t1 interrupted",
		`4 {"type":"plan","id":"a","text":"second"}`,
		`5 {"type":"plan","id":"b","text":"other"}`,
		"9 review completed",
		`2 {"type":"plan","id":"early","text":"before its turn has a row"}`,
	}
	if diff := cmp.Diff(want, got); diff != "" || !h.Paginated() {
		t.Error(diff)
	}
	if turns := h.Unstarted(); len(turns) != 1 || turns[0].ID != "inherited" || turns[0].Items[0].Ordinal != 1 {
		t.Errorf("the inherited turn is %v", turns)
	}
}

// But for the unknown type, the wanted items are what Codex 0.177.4 gives.
func TestPaginatedItemsBeyondTheRecordings(t *testing.T) {
	command := func(argv, cwd, read string) string {
		return `{"type":"CommandExecution","id":"i","command":` + argv + `,"cwd":"` + cwd + `","source":"agent","status":"in_progress",
			"parsed_cmd":[{"type":"read","cmd":"c","name":"n","path":"` + read + `"}]}`
	}
	execution := func(line, cwd, read string) string {
		return `{"type":"commandExecution","id":"i","command":` + quote(line) + `,"cwd":` + quote(cwd) + `,"source":"agent","status":"inProgress",
			"commandActions":[{"type":"read","command":"c","name":"n","path":` + quote(read) + `}]}`
	}
	for recorded, want := range map[string]string{
		command(`["","a=b","it's $x","a^b","\\\""]`, "file:///w/a%20b", "../x"): execution(`'' 'a=b' "it's "'$x' a'^b' "\\\""`, "/w/a b", "/w/x"),
		command(`["é"]`, "file:///C:/w", "../x/y"):                              execution(`'é'`, `C:\w`, `C:\x\y`),

		`{"type":"Extension","kind":"web.search","id":"i","query":"q","action":{"type":"openPage","url":"u"}}`: `
			{"type":"webSearch","id":"i","query":"q","action":{"type":"openPage","url":"u"}}`,
		`{"type":"Extension","kind":"image_gen.generation","id":"i","status":"completed","result":"AA==","savedPath":"/w/a.png"}`: `
			{"type":"imageGeneration","id":"i","status":"completed","result":"AA==","savedPath":"/w/a.png"}`,
		`{"type":"UserMessage","id":"i","content":[{"type":"skill","name":"n","path":"/p"},{"type":"audio","audio_url":"u"}]}`: `
			{"type":"userMessage","id":"i","content":[{"type":"skill","name":"n","path":"/p"},{"type":"audio","url":"u"}]}`,
		`{"type":"CollabAgentToolCall","id":"i","tool":"wait","status":"completed","agents_states":{"a":{"errored":"x"}}}`: `
			{"type":"collabAgentToolCall","id":"i","tool":"wait","status":"completed","receiverThreadIds":[],"agentsStates":{"a":{"status":"errored","message":"x"}}}`,
		`{"type":"BrandNew","id":"i","some_field":{"inner_name":1}}`: `{"type":"brandNew","id":"i","someField":{"inner_name":1}}`,
	} {
		path := write(t, paginated(started("t1"), itemCompleted("t1", strings.ReplaceAll(recorded, "\n", ""))))
		if diff := cmp.Diff(decoded([]byte(want)), decoded(read(t, NewCache(), path, codexView)[0].Items[0].JSON)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFreeFormValuesKeepTheirDigitsAndOrder(t *testing.T) {
	const arguments = `{"z":9007199254740993,"a":0.10000000000000000001}`
	path := write(t, meta()+event("mcp_tool_call_end", `"call_id":"m","duration":{"secs":0,"nanos":0},"result":{"Err":"no"}`,
		`"invocation":{"server":"s","tool":"t","arguments":`+arguments+`}`))
	if got := read(t, NewCache(), path, codexView)[0].Items[0].JSON; !strings.Contains(string(got), arguments) {
		t.Errorf("got %s", got)
	}
}
