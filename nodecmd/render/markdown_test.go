package render

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	source "github.com/yuin/goldmark/text"
)

// toolTemplates put one text into every field that a tool, rather than the user
// or the model, decides.
var toolTemplates = []string{
	`{"type":"commandExecution","command":%[1]s,"aggregatedOutput":%[1]s,"status":%[1]s,"exitCode":%[1]s,"durationMs":%[1]s,"source":%[1]s}`,
	`{"type":"commandExecution","command":%[1]s,"aggregatedOutput":%[1]s,"exitCode":0,"durationMs":9000,"source":%[1]s}`,
	`{"type":"fileChange","status":%[1]s,"error":%[1]s,"changes":[{"path":%[1]s,"kind":{"type":"add"},"diff":%[1]s},{"path":%[1]s,"kind":{"type":%[1]s,"move_path":%[1]s},"diff":%[1]s}]}`,
	`{"type":"mcpToolCall","server":%[1]s,"tool":%[1]s,"arguments":{%[1]s:%[1]s},"result":{"content":[{"type":"text","text":%[1]s}]},"error":{"message":%[1]s}}`,
	`{"type":"dynamicToolCall","namespace":%[1]s,"tool":%[1]s,"arguments":%[1]s,"contentItems":[{"text":%[1]s}]}`,
	`{"type":"functionCallOutput","name":%[1]s,"output":%[1]s}`,
	`{"type":"collabAgentToolCall","tool":%[1]s,"model":%[1]s,"prompt":%[1]s,"agentsStates":{%[1]s:{"message":%[1]s}}}`,
	`{"type":"subAgentActivity","kind":%[1]s,"agentPath":%[1]s,"model":%[1]s}`,
	`{"type":"webSearch","query":%[1]s,"action":{"queries":[%[1]s,"x"]},"results":[{"title":%[1]s}]}`,
	`{"type":"webSearch","action":{"type":"findInPage","url":%[1]s,"pattern":%[1]s}}`,
	`{"type":"imageView","path":%[1]s}`,
	`{"type":"imageGeneration","savedPath":%[1]s,"revisedPrompt":%[1]s,"failure":%[1]s}`,
	`{"type":"enteredReviewMode","review":%[1]s}`,
	`{"type":"hookPrompt","fragments":[{"text":%[1]s}]}`,
	`{"type":"turnEnding","paths":[%[1]s,%[1]s],"error":{"message":%[1]s}}`,
	`{"type":"error","message":%[1]s}`,
	`{"type":"novel","status":%[1]s,"x":%[1]s}`,
}

var markup = []string{
	"`", "``", "```", "````", "~~~", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\\", "*", "**", "_", "|", "|-|\n",
	"# h", "===", "---", "> ", "- ", "1. ", "[a](http://x)", "![a](x.png)", "[a]: x", "<http://x>", "http://example.com",
	"www.example.com", "<img src=x>", "<!--", "&amp;", "\x1b[31m", "\x1b", "\x00", "\u202E", "\u2028", "\xff", "word", "$ ", "│ ", "\u2029",
}

var markdownParser = goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()

// checkStaysText has a real Markdown parser read the item. It must find nothing
// but our own paragraphs and emphasis, and as code exactly what the Doc holds.
func checkStaysText(t *testing.T, raw jsontext.Value) {
	t.Helper()
	entry := Item(raw)
	if isBlank(entry.Text) || !utf8.ValidString(entry.Text) || len(entry.Text) > maxTextBytes {
		t.Fatalf("%s gave %q", raw, entry.Text)
	}
	blocks := entry.Blocks
	if entry.Truncated || slices.ContainsFunc(blocks, func(b Block) bool { return b.Kind == Prose }) {
		return
	}
	if strings.ContainsFunc(entry.Text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Fatalf("%s left a control character in %q", raw, entry.Text)
	}
	var want, got []string
	for _, block := range blocks {
		if block.Kind == Code {
			want = append(want, block.Text+"\n")
		}
		for _, span := range block.Spans {
			if span.Style == Literal {
				want = append(want, unlinkable(span.Text))
			}
		}
	}
	if entry.Succeeded() {
		want = []string{entry.session() + "\n"}
	}
	markdown := []byte(entry.Text)
	_ = ast.Walk(markdownParser.Parse(source.NewReader(markdown)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := node.Kind(); {
		case !entering, kind == ast.KindDocument, kind == ast.KindParagraph, kind == ast.KindEmphasis:
		case kind == ast.KindFencedCodeBlock:
			got = append(got, string(node.Lines().Value(markdown)))
		case kind != ast.KindCodeSpan && kind != ast.KindText:
			t.Errorf("%s became a %s in:\n%s", raw, kind, entry.Text)
		case node.Parent().Kind() == ast.KindCodeSpan:
			got = append(got, string(node.(*ast.Text).Value(markdown)))
		}
		return ast.WalkContinue, nil
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s: code (-meant +parsed):\n%s", raw, diff)
	}
}

func checkToolText(t *testing.T, s string) {
	t.Helper()
	for _, template := range toolTemplates {
		raw := itemOf(template, s)
		if slices.ContainsFunc(Item(raw).Blocks, func(b Block) bool { return b.Kind == Prose }) {
			t.Fatalf("%s is passed on as Markdown", raw)
		}
		checkStaysText(t, raw)
	}
}

func TestToolTextStaysText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		var s strings.Builder
		for range 1 + random.IntN(8) {
			s.WriteString(markup[random.IntN(len(markup))])
		}
		checkToolText(t, s.String())
	}
	checkToolText(t, strings.Repeat("`", 30_000))
	checkToolText(t, strings.Repeat("```\n# h\n", 5_000))
}

func FuzzToolText(f *testing.F) {
	for _, s := range markup {
		f.Add(s)
	}
	f.Fuzz(checkToolText)
}

func FuzzItem(f *testing.F) {
	for _, example := range examples(f).Files {
		raw, _, _ := bytes.Cut(example.Data, []byte("\n"))
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) { checkStaysText(t, raw) })
}
