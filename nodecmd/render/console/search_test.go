package console

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"codex-node/nodecmd/catalog"
	"codex-node/store/search"
)

func TestResultsFitTheWindowAndShowTheMatch(t *testing.T) {
	now, terms := time.Unix(1_800_000_000, 0), []string{"BILLING"}
	match := func(kind, excerpt string) search.Match {
		return search.Match{Type: kind, Excerpt: excerpt, Marks: search.Marks(excerpt, terms)}
	}
	results := []catalog.SearchResult{{
		ThreadID: "01a2d659-1ba8-75f1-9efb-ab6d396c938e", Title: "Fix \x1b]0;x\abilling", Cwd: "/src/\x1b[2Jshop\n", UpdatedAt: now.Unix() - 7200,
		Matches: []search.Match{
			match("userMessage", "Fix billing"),
			match("agentMessage", "…and after all of that the nightly billing job now rounds to cents"),
			match("mcpToolCall", "billing is down"),
		},
	}}
	want := `Fix [billing]
01a2d659-1ba8  2h ago  /src/shop
  codex   …the nightly [billing] job no…
  error   [billing] is down
`
	if diff := cmp.Diff(want, printed(40, false, func(c *Console) { c.PrintResults(results, terms, now) })); diff != "" {
		t.Error(diff)
	}
	for columns := 34; columns < 90; columns++ {
		out := printed(columns, true, func(c *Console) { c.PrintResults(results, terms, now) })
		for line := range strings.Lines(out) {
			if ansi.StringWidth(line) > columns {
				t.Errorf("%q is wider than %d", line, columns)
			}
		}
		if strings.Count(out, "\x1b[1;33mbilling\x1b[0m") != 3 {
			t.Errorf("in %d columns a match is missing from %q", columns, out)
		}
	}
	if piped := printed(0, false, func(c *Console) { c.PrintResultLines(results) }); strings.Contains(piped, "\x1b") || strings.Count(piped, "\n") != 1 {
		t.Errorf("a pipe gets %q", piped)
	}
}

func TestLongTitleKeepsItsStart(t *testing.T) {
	const title = "Find out why the nightly job no longer does the billing"
	now, terms := time.Unix(1_800_000_000, 0), []string{"billing"}
	results := []catalog.SearchResult{{
		ThreadID: "01a2d659-1ba8-75f1-9efb-ab6d396c938e", Title: title, UpdatedAt: now.Unix() - 7200,
		Matches: []search.Match{{Type: search.TitleMatch, Excerpt: title, Marks: search.Marks(title, terms)}},
	}}
	want := `Find out why the nightly job no longer …
01a2d659-1ba8  2h ago
  title   …does the [billing]
`
	if diff := cmp.Diff(want, printed(40, false, func(c *Console) { c.PrintResults(results, terms, now) })); diff != "" {
		t.Error(diff)
	}
}
