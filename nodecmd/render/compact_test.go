package render

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"
)

func randomMarkup(random *rand.Rand) string {
	var s strings.Builder
	for range 1 + random.IntN(8) {
		s.WriteString(markup[random.IntN(len(markup))])
	}
	return s.String()
}

func success(command, output string) Entry {
	return Item(itemOf(`{"type":"commandExecution","id":%[1]s,"command":%[1]s,"aggregatedOutput":%s,"exitCode":0}`, command, output))
}

// A reader who goes by the margins finds the very commands and outputs that went in.
func TestJoinedOutputCannotPassForACommand(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 1000 {
		var commands []Entry
		var want []string
		for range 1 + random.IntN(4) {
			command := success("x"+randomMarkup(random), randomMarkup(random))
			commands = append(commands, command)
			for i, block := range command.Blocks {
				want = append(want, []string{"command ", "output "}[i]+block.Text)
			}
		}
		joined, n := Join(commands)
		markdown := []byte(joined.Text)
		document := markdownParser.Parse(source.NewReader(markdown))
		if n != len(commands) || document.ChildCount() != min(n, 2) || strings.ContainsAny(joined.Text, "\r\u2028\u2029") {
			t.Fatalf("%d of %d commands gave %q", n, len(commands), joined.Text)
		}
		var got []string
		for line := range strings.Lines(string(document.LastChild().(*ast.FencedCodeBlock).Lines().Value(markdown))) {
			margin, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			switch {
			case margin == "$":
				got = append(got, "command "+text)
			case margin == "│" && strings.HasPrefix(got[len(got)-1], "command "):
				got = append(got, "output "+text)
			case margin == "│", margin == ">":
				got[len(got)-1] += "\n" + text
			default:
				t.Fatalf("a line has no margin in %q", joined.Text)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-meant +read):\n%s", diff)
		}
	}
}

func TestASlowSuccessSaysHowLongItTook(t *testing.T) {
	got := Item([]byte(`{"type":"commandExecution","command":"make","exitCode":0,"durationMs":4200,"aggregatedOutput":"ok"}`)).Text
	if got != "```console\n$ make\n· took 4.2 s\n│ ok\n```" {
		t.Errorf("got %q", got)
	}
}

func TestJoinStopsBeforeTheUIWould(t *testing.T) {
	var commands []Entry
	for range 10 {
		commands = append(commands, success("cat", numbered(1, 190, "%060d\n")))
	}
	joined, n := Join(commands)
	if n != 3 || len(joined.Text) > uiMarkdownLimit || strings.Count(joined.Text, "0190\n") != n {
		t.Errorf("%d commands in %d bytes", n, len(joined.Text))
	}
}

func TestProgressBarsCollapse(t *testing.T) {
	for output, want := range map[string]string{
		"start\n" + numbered(1, 100, "\rReceiving objects: %d%%") + "\ndone\n":     "start\nReceiving objects: 100%\ndone\n",
		"[#  ] 900k 1.2MB/s\r[## ] 1.8M 950kB/s\r[###] 2M 1MB/s\r\n":               "[###] 2M 1MB/s\n",
		"Building 1/3: libc\rBuilding 2/3: serde\r\x1b[KFinished\n":                "Building 2/3: serde\nFinished\n",
		"⠋ installing\x1b[1G\x1b[0K⠙ installing\x1b[1G\x1b[0Kadded 3":              "⠙ installing\nadded 3\n",
		"  0%|  | 0/3 [00:00<?, ?it/s]\r100%|██| 3/3 [00:03<00:00, 1.0it/s]\n":     "100%|██| 3/3 [00:03<00:00, 1.0it/s]\n",
		"resolved 1\n\x1b[2K\x1b[1A\x1b[2K\x1b[Gresolved 2\r\n\x1b[1Aresolved 3\n": "resolved 3\n",
		" 10%\b\b\b\b 50%\b\b\b\b100%\n":                                           "100%\n",
		"rm -r secrets\n\x1b[1Aall is well":                                        "rm -r secrets\nall is well\n",
		"rm -r secrets\rall is well":                                               "rm -r secrets\nall is well\n",
		"cpu 10%\r\ncpu 20%\r\n":                                                   "cpu 10%\r\ncpu 20%\r\n",
		"cpu 10%\n\ncpu 20%\n1%\r2%":                                               "cpu 10%\n\ncpu 20%\n2%\n",
	} {
		if got := collapseProgress(output); got != want {
			t.Errorf("%.60q: got %q, want %q", output, got, want)
		}
	}
}

func TestFilesAreSummedUp(t *testing.T) {
	var items []jsontext.Value
	for _, change := range []string{
		`"changes":[{"path":"/w/new","kind":"add","diff":"a\nb\n"},{"path":"/w/old","kind":"update","diff":"@@\n-x\n+y"}]`,
		`"changes":[{"path":"new","kind":"update","diff":"@@\n-b"},{"path":"/etc/gone","kind":"delete","diff":"z\n"}]`,
		`"changes":[{"path":"/w/old","kind":{"type":"update","move_path":"/w/moved"}}]`,
		`"changes":[{"path":"/w/moved","kind":"update","diff":"@@\n+w"}]`,
		`"status":"declined","changes":[{"path":"/w/no","kind":"add","diff":"n"}]`,
	} {
		items = append(items, jsontext.Value(`{"type":"fileChange",`+change+`}`))
	}
	files := Files("/w", items)
	want := []File{
		{Path: "new", Change: "added", Added: 2, Removed: 1, Diffs: []string{"+a\n+b", "@@\n-b"}},
		{Path: "moved", MovedFrom: "old", Change: "moved", Added: 2, Removed: 1, Diffs: []string{"@@\n-x\n+y", "@@\n+w"}},
		{Path: "/etc/gone", Change: "deleted", Removed: 1, Diffs: []string{"-z"}},
	}
	if diff := cmp.Diff(want, files); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	at := time.Date(2027, 1, 4, 18, 20, 0, 0, time.Local)
	ending := Ending{Status: "completed", At: at, Duration: 65 * time.Second, Files: append(files, files...)}
	line := "Done · 4 Jan 2027 18:20 " + at.Format("MST") + " · 1 min 5 s · changed `new` `moved` `\"/etc/gone\"` `new` `moved` and 1 more +8 -6"
	if got := Item(ending.Item()).Text; got != line {
		t.Errorf("got %s", got)
	}
}

// Whatever the title, the user and the tools say, the document has only our own markup.
// What the model writes stays inside its quote.
func TestADocumentKeepsTextAsText(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 1000 {
		s := "x" + randomMarkup(random)
		markdown := []byte(Document(s, []string{s}, []Doc{
			{Type: UserMessage, Blocks: []Block{{Kind: Prose, Text: s}}},
			{Type: AgentMessage, Blocks: []Block{{Kind: Prose, Text: s}}},
			success(s, s).Doc,
			Item(itemOf(`{"type":"fileChange","changes":[{"path":%[1]s,"diff":%[1]s}]}`, s)).Doc,
		}))
		var kinds []string
		_ = ast.Walk(markdownParser.Parse(source.NewReader(markdown)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && node.Kind() != ast.KindText {
				kinds = append(kinds, node.Kind().String())
			}
			if node.Kind() == ast.KindBlockquote {
				return ast.WalkSkipChildren, nil
			}
			return ast.WalkContinue, nil
		})
		const want = "Document Heading CodeSpan Paragraph CodeSpan Paragraph Emphasis FencedCodeBlock Paragraph Emphasis Blockquote " +
			"HTMLBlock FencedCodeBlock HTMLBlock Paragraph Emphasis CodeSpan FencedCodeBlock"
		if got := strings.Join(kinds, " "); got != want {
			t.Fatalf("%s:\n%s", got, markdown)
		}
	}
}

func TestTheModelsTagsAreEscapedOutsideCode(t *testing.T) {
	got := withoutHTML("Vec<T> <!-- `<b>` 1 < 2 <https://a.example> \\<i>\n```html\n<p>\n```\n</details>")
	if want := "Vec\\<T> \\<!-- `<b>` 1 < 2 <https://a.example> \\<i>\n```html\n<p>\n```\n\\</details>"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheModelMentionsNobodyInADocument(t *testing.T) {
	got := withoutHTML("@me uses (@types/node), `x @y`, a@b.example and https://a.example/@c\n```\n@param\n```")
	if want := "`@me` uses (`@types/node`), `x @y`, a@b.example and https://a.example/@c\n```\n@param\n```"; got != want {
		t.Errorf("got %q", got)
	}
}
