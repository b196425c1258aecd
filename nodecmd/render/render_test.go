package render

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the expected text in "+examplesFile)

const (
	examplesFile = "testdata/items.txtar"
	// uiMarkdownLimit is the length past which the Control UI shows a message's source.
	uiMarkdownLimit = 40_000
)

func examples(tb testing.TB) *txtar.Archive {
	tb.Helper()
	archive, err := txtar.ParseFile(examplesFile)
	if err != nil {
		tb.Fatal(err)
	}
	return archive
}

// itemOf fills the %s in a JSON template with quoted strings.
func itemOf(template string, values ...string) jsontext.Value {
	quoted := make([]any, len(values))
	for i, s := range values {
		quoted[i], _ = jsontext.AppendQuote(nil, s)
	}
	return fmt.Appendf(nil, template, quoted...)
}

func commandWith(output string) jsontext.Value {
	return itemOf(`{"type":"commandExecution","id":"c","command":"go test ./...","status":"completed","aggregatedOutput":%s,"exitCode":0}`, output)
}

func numbered(from, to int, format string) string {
	var lines strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&lines, format, n)
	}
	return lines.String()
}

func TestExamples(t *testing.T) {
	archive := examples(t)
	for i, example := range archive.Files {
		raw, want, _ := bytes.Cut(example.Data, []byte("\n"))
		entry := Item(raw)
		got := entry.Type + "\n" + entry.Text + "\n"
		if *update {
			archive.Files[i].Data = fmt.Appendf(nil, "%s\n%s", raw, got)
		} else if diff := cmp.Diff(string(want), got); diff != "" || entry.Truncated {
			t.Errorf("%s: truncated %t, text (-want +got):\n%s", example.Name, entry.Truncated, diff)
		}
	}
	if *update {
		if err := os.WriteFile(examplesFile, txtar.Format(archive), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEndings(t *testing.T) {
	for _, c := range []struct{ status, turnError, want string }{
		{"completed", "", "Done"},
		{"interrupted", "null", "**Turn interrupted**"},
		{"failed", "", "**Turn failed**"},
		{"failed", "{broken", "**Turn failed**"},
		{"failed", `{"message":"# refused","additionalDetails":"quota"}`, "**Turn failed**\n\n```text\n# refused\nquota\n```"},
		{"failed", `{"message":"# refused"}`, "**Turn failed**\n\n`# refused`"},
		{"failed", `{"codexErrorInfo":"other"}`, "**Turn failed**\n\n```json\n{\"codexErrorInfo\":\"other\"}\n```"},
	} {
		got := Item(Ending{TurnID: "t1", Status: c.status, Error: jsontext.Value(c.turnError)}.Item())
		if got.ID != "t1:end" || got.Type != Other || got.Text != c.want || got.Empty() != (c.want == "Done") {
			t.Errorf("%s %s: got %+v", c.status, c.turnError, got)
		}
	}
}

func TestLongOutputLosesItsMiddle(t *testing.T) {
	wide := "%04d" + strings.Repeat("x", 995) + "\n"
	for name, c := range map[string]struct{ output, want string }{
		"just fits": {numbered(1, 200, "%d\n"), numbered(1, 200, "%d\n")},
		"fits without its colours": {
			strings.Repeat("\x1b[38;5;196mx\x1b[0m", 2000), strings.Repeat("x", 2000) + "\n",
		},
		"one line too many": {
			numbered(1, 201, "%d\n"), numbered(1, 100, "%d\n") + "[… 1 line omitted …]\n" + numbered(102, 201, "%d\n"),
		},
		"many lines": {
			numbered(1, 30000, "\x1b[32m%d\x1b[m\r\n"),
			numbered(1, 100, "%d\n") + "[… 29800 lines omitted …]\n" + numbered(29901, 30000, "%d\n"),
		},
		"wide lines": {numbered(1, 100, wide), numbered(1, 6, wide) + "[… 88 lines omitted …]\n" + numbered(95, 100, wide)},
		"one line": {
			"a" + strings.Repeat("日", 50000) + "z",
			"a" + strings.Repeat("日", 2047) + "\n[… 137718 bytes omitted …]\n" + strings.Repeat("日", 2047) + "z\n",
		},
	} {
		entry := Item(commandWith(c.output))
		want := "```console\n$ go test ./...\n" + prefixLines("│ ", c.want) + "\n```"
		if diff := cmp.Diff(want, entry.Text); diff != "" || entry.Truncated {
			t.Errorf("%s: truncated %t, text (-want +got):\n%s", name, entry.Truncated, diff)
		}
	}
}

func fileChangeWith(t *testing.T, diffs ...string) jsontext.Value {
	t.Helper()
	type change struct {
		Path string `json:"path"`
		Diff string `json:"diff"`
	}
	changes := make([]change, len(diffs))
	for i, diff := range diffs {
		changes[i] = change{fmt.Sprintf("/w/file-%d.go", i), diff}
	}
	list, err := json.Marshal(changes)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Appendf(nil, `{"type":"fileChange","status":"completed","changes":%s}`, list)
}

func TestLargeDiffsShareTheRoom(t *testing.T) {
	small, large := numbered(1, 300, "+small %d\n"), numbered(1, 20000, "+large %d\n")
	got := Item(fileChangeWith(t, large, small, large)).Text
	if len(got) > uiMarkdownLimit || !strings.Contains(got, small) ||
		strings.Count(got, "lines omitted") != 2 || strings.Count(got, "+large 20000\n") != 2 || strings.Count(got, "· +20000") != 2 {
		t.Errorf("%d bytes:\n%.2000s", len(got), got)
	}
}

func TestEveryPathOfAWideChangeIsShown(t *testing.T) {
	diffs := make([]string, 600)
	for i := range diffs {
		diffs[i] = numbered(1, 100, "+%d\n")
	}
	got := Item(fileChangeWith(t, diffs...)).Text
	if strings.Count(got, "`\"/w/file-") != len(diffs) || !strings.Contains(got, "diffs omitted") || len(got) > uiMarkdownLimit {
		t.Errorf("%d bytes:\n%.2000s", len(got), got)
	}
}

func TestToolItemsStayWithinWhatTheUIFormats(t *testing.T) {
	huge := strings.Repeat("word ", 100_000)
	for _, raw := range []jsontext.Value{
		itemOf(`{"type":"commandExecution","command":%[1]s,"aggregatedOutput":%[1]s}`, huge),
		itemOf(`{"type":"mcpToolCall","arguments":{"a":%[1]s},"result":{"content":[%[1]s]},"error":{"message":%[1]s}}`, huge),
		itemOf(`{"type":"novel","a":%[1]s,"b":%[1]s}`, huge),
		jsontext.Value(`{"type":"mcpToolCall","arguments":` + strings.Repeat("[", 8000) + strings.Repeat("]", 8000) + `}`),
	} {
		if entry := Item(raw); len(entry.Text) > uiMarkdownLimit || entry.Truncated || !strings.Contains(entry.Text, " omitted …]") {
			t.Errorf("%.60s: %d bytes, truncated %t", raw, len(entry.Text), entry.Truncated)
		}
	}
}

func TestTextIsCutAtTheGatewaysLimit(t *testing.T) {
	for _, c := range []struct {
		raw   jsontext.Value
		limit int
		cut   bool
	}{
		{itemOf(`{"type":"agentMessage","text":%s}`, strings.Repeat("a", maxTextBytes)), maxTextBytes, false},
		{itemOf(`{"type":"agentMessage","text":%s}`, strings.Repeat("😀", maxTextBytes/4+1)), maxTextBytes, true},
		{itemOf(`{"type":"plan","text":%s}`, strings.Repeat("日", maxTextBytes)), maxTextBytes, true},
		{itemOf(`{"type":"userMessage","content":[{"type":"text","text":%s}]}`, strings.Repeat("é", maxUserTextBytes)), maxUserTextBytes, true},
		{fileChangeWith(t, make([]string, 20_000)...), maxTextBytes, true},
	} {
		entry := Item(c.raw)
		if size := len(entry.Text); size > c.limit || size < c.limit-100 || !utf8.ValidString(entry.Text) ||
			entry.Truncated != c.cut || strings.HasSuffix(entry.Text, "…") != c.cut || strings.Count(entry.Text, "`")%2 != 0 {
			t.Errorf("%.60s: %d bytes, truncated %t", c.raw, size, entry.Truncated)
		}
	}
}

func BenchmarkItem(b *testing.B) {
	for name, raw := range map[string]jsontext.Value{
		"message":       itemOf(`{"type":"agentMessage","id":"m","text":%s,"phase":"final_answer"}`, numbered(1, 40, "Sentence %d. ")),
		"short command": commandWith("ok\n"),
		"130 KB output": commandWith(numbered(1, 2400, "--- PASS: TestSomethingOrOther/case_number_%d (0.00s)\n")),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(raw)))
			b.ReportAllocs()
			for b.Loop() {
				Item(raw)
			}
		})
	}
}
