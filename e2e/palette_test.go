//go:build e2e

package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"codex-node/agent/link/linktest"
	"codex-node/e2e/browser"
	"codex-node/e2e/codex"
)

func TestBrowserFarAwayGetsThePagesPalette(t *testing.T) {
	d := pairedDesk(t, everything)
	other := d.thread("other")
	far := linktest.New(t, d.gateway.Address(), linktest.Shape{RoundTrip: 300 * time.Millisecond})
	tab := d.browseAt(strings.Replace(d.gateway.ControlURL(), d.gateway.Address(), far.Addr(), 1))
	check(t, tab.SetColourScheme("light"))
	d.readInBrowser(tab, other, codex.Reply("other"))

	// The page has not loaded its terminal yet, so it misses Codex's query altogether.
	check(t, tab.StartTerminal("~/project", "first"))
	d.see(tab, codex.Reply("first"))
	thread := d.firstTerminalsThread()
	d.screenshot(tab, "palette-new")
	d.wantPalette(thread, "light")
	if n := strings.Count(d.transcript(thread), "<userMessage>"); n != 1 {
		t.Errorf("the first message was sent %d times", n)
	}

	for _, scheme := range []string{"dark", "light"} {
		check(t, tab.SetColourScheme(scheme))
		d.reopenInBrowser(tab, thread)
		d.screenshot(tab, "palette-"+scheme)
		d.wantPalette(thread, scheme)
	}
}

func (d *desk) reopenInBrowser(tab *browser.Tab, thread string) {
	d.t.Helper()
	check(d.t, tab.Reload())
	d.readInBrowser(tab, thread, codex.Reply("first"))
	check(d.t, tab.OpenTerminal(thread))
	d.waitComposer(tab)
}

var background = regexp.MustCompile(`48;2;(\d+);\d+;\d+`)

// wantPalette takes a terminal over, judges the backgrounds in its replay, and closes it.
func (d *desk) wantPalette(thread, scheme string) {
	d.t.Helper()
	v := d.open(thread, 100, 30)
	found := background.FindAllStringSubmatch(v.Output(), -1)
	if len(found) == 0 {
		d.t.Errorf("Codex drew no background, so it did not learn that the page is %s", scheme)
	}
	for _, colour := range found {
		if red := must(strconv.Atoi(colour[1]))(d.t); (red > 128) != (scheme == "light") {
			d.t.Errorf("Codex drew the background %s on a %s page", colour[0], scheme)
			break
		}
	}
	check(d.t, v.Cancel(d.ctx))
	d.waitNoTerminal()
}
