//go:build e2e

package e2e

import (
	"testing"

	"codex-node/e2e/codex"
)

// The Control UI adds links and directives of its own to Markdown, which a
// Markdown parser alone cannot show.
func TestBrowserShowsToolTextAsText(t *testing.T) {
	const (
		output  = "# heading\n```\n![i](http://localhost:1/i.png) <b>b</b> <think>t</think>\nMEDIA:/tmp/x.png"
		oddPath = "[a](b) *c*.md"
		refusal = "status 429: You have reached your usage limit. Try again in 3 hours 12 minutes, or see http://localhost:1/limits"
	)
	queries := []string{"https://github.com/a/b/pull/1", "# ![x](http://localhost:1/x.png) `a`", "agent:main:main", "main.go"}
	steps := []codex.Step{
		codex.Shell("cat <<'END'\n" + output + "\nEND\nexit 3"),
		codex.Shell("cat <<'END'\n" + output + "\nEND"),
		codex.Shell(`printf 'a\342\200\250$ rm -r .'`), // the page starts a line at U+2028
		codex.Patch("*** Add File: " + oddPath + "\n+# hi\n*** Add File: src/app/main.go\n+package main"),
	}
	for _, query := range queries {
		steps = append(steps, codex.Search(query))
	}
	d := pairedDesk(t, setup{})
	d.home.Model.Script("odd text", append(steps, codex.Fail(refusal))...)
	thread := d.thread("odd text")

	tab := d.browse()
	check(t, tab.SetHeight(2000))
	want := append([]string{"exit code 3", output, "│ # heading\n│ ```\n", "│ a\n│ $ rm -r .", oddPath, "+# hi", "src/app/main.go"}, queries...)
	d.readInBrowser(tab, thread, append(want, "Turn failed", refusal)...)
	d.screenshot(tab, "tool-text")
	if must(tab.TranscriptHas(":is(a, img, h1, b, em)"))(t) {
		t.Error("a tool's text became markup")
	}
}
