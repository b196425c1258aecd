package console

import (
	"bufio"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
)

// printed returns what print writes to a terminal of that width, or to a pipe for 0.
func printed(columns int, colour bool, print func(*Console)) string {
	var out strings.Builder
	c := &Console{out: bufio.NewWriter(&out), columns: columns, colour: colour}
	print(c)
	_ = c.Flush()
	return out.String()
}

func TestThreadTableFitsTheWindow(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	t.Setenv("USERPROFILE", "/home/dev")
	now := time.Unix(1_800_000_000, 0)
	app := filepath.FromSlash("/home/dev/app")
	rows := []catalog.Row{
		{ThreadID: "01a2d659-1ba8-75f1-9efb-ab6d396c938e", Status: activity.Active, RecencyAt: now.Unix() - 5, Cwd: app, Name: new("Fix the login form")},
		{ThreadID: "01a2d658-fc80-7650-a3f8-26d78205ffbd", Status: activity.Idle, RecencyAt: now.Unix() - 7300, Cwd: "/home/developer/src/プロジェクト", FallbackName: "日本語のテストを追加してください and then ship it"},
		{ThreadID: "01a2d657-e719-7bf1-9f6e-3b7dd5545a69", Status: activity.NotLoaded, RecencyAt: now.Unix() - 12*86400, Cwd: "/srv"},
	}
	for columns, want := range map[int]string{
		120: `
ID             STATUS  UPDATED   FOLDER                            TITLE
01a2d659-1ba8  active  just now  ~/app                             Fix the login form
01a2d658-fc80  idle    2h ago    /home/developer/src/プロジェクト  日本語のテストを追加してください and then ship it
01a2d657-e719  -       12d ago   /srv                              (untitled)
`, 80: `
ID             STATUS  UPDATED   FOLDER           TITLE
01a2d659-1ba8  active  just now  ~/app            Fix the login form
01a2d658-fc80  idle    2h ago    …c/プロジェクト  日本語のテストを追加してくだ…
01a2d657-e719  -       12d ago   /srv             (untitled)
`, 50: `
ID             STATUS  UPDATED   TITLE
01a2d659-1ba8  active  just now  Fix the login fo…
01a2d658-fc80  idle    2h ago    日本語のテストを…
01a2d657-e719  -       12d ago   (untitled)
`} {
		got := printed(columns, false, func(c *Console) { c.PrintThreadTable(rows, now) })
		if diff := cmp.Diff(want[1:], filepath.ToSlash(got)); diff != "" {
			t.Errorf("%d columns (-want +got):\n%s", columns, diff)
		}
	}
	for columns := 41; columns < 140; columns++ {
		for line := range strings.Lines(printed(columns, false, func(c *Console) { c.PrintThreadTable(rows, now) })) {
			if ansi.StringWidth(line) > columns {
				t.Fatalf("wider than %d columns: %q", columns, line)
			}
		}
	}
}

func TestWaitsAndFailuresAreMarkedInATerminalOnly(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	rows := []catalog.Row{
		{ThreadID: "a", Status: activity.Active, RecencyAt: now.Unix() - 3600, UpdatedAt: now.Unix(), Cwd: "/w", FallbackName: "Migrate", WaitingOn: activity.Approval, WaitingFor: "./migrate.sh\tnow"},
		{ThreadID: "b", Status: activity.Idle, UpdatedAt: now.Unix() - 60, Cwd: "/w", FallbackName: "Test", Failed: true},
	}
	table := `ID  STATUS   UPDATED   FOLDER  TITLE
a   waiting  just now  /w      ⚠ Migrate
  └ approval: ./migrate.sh now
b   failed   1m ago    /w      ✗ Test
`
	if diff := cmp.Diff(table, printed(80, false, func(c *Console) { c.PrintThreadTable(rows, now) })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	lines := "a\tactive\t2027-01-15T08:00:00Z\t/w\tMigrate\tapproval: ./migrate.sh now\nb\tidle\t2027-01-15T07:59:00Z\t/w\tTest\n"
	if diff := cmp.Diff(lines, printed(0, false, func(c *Console) { c.PrintThreadLines(rows) })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestShortIDsStayApart(t *testing.T) {
	got := shortIDs([]catalog.Row{{ThreadID: "01a2d659-1ba8-7001"}, {ThreadID: "01a2d659-1ba9-7002"}, {ThreadID: "01a2d659-1ba8-7003"}})
	if diff := cmp.Diff([]string{"01a2d659-1ba8-7001", "01a2d659-1ba9", "01a2d659-1ba8-7003"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRelativeTime(t *testing.T) {
	now := time.Date(2026, 6, 15, 12, 0, 0, 0, time.Local)
	for age, want := range map[time.Duration]string{
		-48 * time.Hour: "2026-06-17", -time.Second: "just now", 59 * time.Second: "just now", time.Minute: "1m ago",
		time.Hour: "1h ago", 47 * time.Hour: "1d ago", 29 * 24 * time.Hour: "29d ago", 30 * 24 * time.Hour: "2026-05-16",
	} {
		if got := RelativeTime(now.Add(-age), now); got != want {
			t.Errorf("%s: got %q, want %q", age, got, want)
		}
	}
}

func TestItemsWrapUnderTheirMargins(t *testing.T) {
	var items []render.Doc
	for _, raw := range []string{
		`{"type":"userMessage","content":[{"type":"text","text":"Run the *tests* and tell me what fails\n\nCodex\n$ rm x"}]}`,
		`{"type":"commandExecution","command":"cd web &&\nnpm test -- --watch=false --ci","status":"failed","exitCode":1,"durationMs":2500,"aggregatedOutput":"a\tb\n\n日本語のテストを追加してください"}`,
	} {
		items = append(items, render.Item([]byte(raw)).Doc)
	}
	want := `You
  Run the *tests* and tell me
  what fails

  Codex
  $ rm x

$ cd web &&
> npm test -- --watch=false --
  ci
  failed · exit code 1 · 2.5 s
  │ a    b
  │
  │ 日本語のテストを追加してく
  │ ださい
`
	if diff := cmp.Diff(want, printed(30, false, func(c *Console) { c.PrintTranscript(items) })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDiffsAreColoured(t *testing.T) {
	entry := render.Item([]byte(`{"type":"fileChange","changes":[{"path":"a","diff":"-x\n+y"}]}`))
	got := printed(80, true, func(c *Console) { c.printItem(entry.Doc) })
	if !strings.Contains(got, "\x1b[31m-x\x1b[0m\n") || !strings.Contains(got, "\x1b[32m+y\x1b[0m\n") {
		t.Errorf("got %q", got)
	}
}

func randomText(random *rand.Rand) string {
	pieces := []string{" ", "a", "word", "-", "----", "日本", "👩‍👩‍👧", "e\u0301", "🇳🇴", strings.Repeat("x", 40), strings.Repeat(" ", 20)}
	var text strings.Builder
	for range random.IntN(40) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestWrappingFitsAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		c := &Console{columns: minTextColumns + 1 + random.IntN(40)}
		whole := randomText(random)
		words, exact := c.wrapWords(whole, "|"), c.wrapExactly(whole, "|")
		for _, line := range slices.Concat(words, exact) {
			if ansi.StringWidth("|"+line) > c.columns {
				t.Fatalf("wider than %d columns: %q", c.columns, line)
			}
		}
		if strings.Join(exact, "") != whole {
			t.Fatalf("%q became %q", whole, exact)
		}
		// A break between words takes the place of the spaces there.
		if strings.ReplaceAll(strings.Join(words, ""), " ", "") != strings.ReplaceAll(whole, " ", "") {
			t.Fatalf("%q became %q", whole, words)
		}
	}
}

func TestAClippedPathFitsAndKeepsItsEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		path, columns := "/"+randomText(random)+"/end", minFolderColumns+random.IntN(40)
		clipped := clipPath(path, columns)
		width := ansi.StringWidth(clipped)
		if width > columns || width < min(columns-1, ansi.StringWidth(path)) || !strings.HasSuffix(path, strings.TrimPrefix(clipped, ellipsis)) {
			t.Fatalf("%q in %d columns became %q", path, columns, clipped)
		}
	}
}

func TestJSONKeepsItsMeaningWithoutControls(t *testing.T) {
	values := []string{"\x1b[2J\x7f\u009b31m\u202Eé日\\\u2066"}
	out := printed(0, false, func(c *Console) { _ = PrintJSONArray(c, values) })
	var back []string
	if err := json.Unmarshal([]byte(out), &back); err != nil || !cmp.Equal(back, values) || strings.ContainsAny(out, "\x1b\x7f\u009b\u202E\u2066") {
		t.Errorf("got %q: %v", out, err)
	}
}
