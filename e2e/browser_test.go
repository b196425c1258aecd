//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"codex-node/e2e/browser"
	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/sample"
)

// The browser tests are not parallel: the sidebar shows every node of the
// Gateway, and Chromium needs the cores.

// shotsDir is where screenshots are saved, if anywhere.
var shotsDir = os.Getenv("CODEX_NODE_SHOTS")

func TestBrowserShowsTranscripts(t *testing.T) {
	d := pairedDesk(t, setup{})
	threads := must(sample.Write(d.ctx, d.home))(t)
	tab := d.browse()
	check(t, tab.SetHeight(1800))
	d.readInBrowser(tab, threads.Legacy, "ls src test", "README.md", "+# uploader")
	d.screenshot(tab, "legacy")
	d.readInBrowser(tab, threads.Research, "exponential backoff with jitter", "Full jitter", "The model is at capacity")
	d.screenshot(tab, "failed-turn")

	// Another thread is at work meanwhile.
	server := must(d.home.AppServer(d.ctx))(t)
	defer server.Close()
	check(t, server.Call("thread/resume", codex.Params{"threadId": threads.Research}, nil))
	check(t, server.BeginTurn(threads.Research, "[hold] try again"))
	d.waitStatus(threads.Research, "active")
	d.wantSpinner(tab, threads.Research, true)
	d.readInBrowser(tab, threads.Fix, "node test/retry.mjs", "exit code 1", "FAIL  attempt 12", "Looking at the backoff",
		"src/retry.mjs", "+const MAX_MS = 30_000;", "ok    attempt 12", "all 3 tests pass")
	if !must(tab.TranscriptHas("pre .hljs-addition"))(t) {
		t.Error("the diff is not highlighted")
	}
	d.screenshot(tab, "transcript")

	check(t, d.home.Model.Release(d.ctx))
	d.waitStatus(threads.Research, "idle")
	d.wantSpinner(tab, threads.Research, false)
}

// The sidebar asks only every 30 s, so this reloads it.
func (d *desk) wantSpinner(tab *browser.Tab, thread string, want bool) {
	d.t.Helper()
	check(d.t, tab.Reload())
	eventually(d.t, func() error {
		spinning, err := tab.Spinning(thread)
		if err == nil && spinning != want {
			return fmt.Errorf("the row has a spinner: %t, want %t", spinning, want)
		}
		return err
	})
}

func TestBrowserTerminal(t *testing.T) {
	for name, s := range map[string]setup{"direct": {}, "relay and daemon": {relay: true, daemon: true}} {
		t.Run(name, func(t *testing.T) {
			d := pairedDesk(t, s)
			thread := d.thread("first")
			tab := d.browse()
			d.readInBrowser(tab, thread, codex.Reply("first"))
			d.startDaemon()
			check(t, tab.OpenTerminal(thread))
			d.waitComposer(tab)
			pid := d.terminalPid()
			d.takeTurn(inBrowser{tab}, thread, "second")
			d.screenshot(tab, "terminal")

			d.reloadLateInALongTurn(tab, thread)
			tab = d.takeOverInASecondTab(tab, thread)
			d.wantSameCodex(pid)
			d.paste100KB(tab, thread)
		})
	}
}

func (d *desk) reloadLateInALongTurn(tab *browser.Tab, thread string) {
	// The Gateway replays this many characters to a page that reloads. The margin
	// pushes out the last time that Codex drew everything.
	const replayed, margin = 256 << 10, 16 << 10
	const prompt = "a long turn"
	d.home.Model.Script(prompt, codex.Remark(codex.Working), codex.Fidget(), codex.Think("**Nearly there**"),
		codex.Hold(), codex.Answer(codex.Reply(prompt)))
	d.submit(inBrowser{tab}, prompt)
	d.see(tab, codex.Working)
	start := must(tab.TerminalOutput())(d.t)
	eventually(d.t, func() error {
		if printed := must(tab.TerminalOutput())(d.t) - start; printed < replayed+margin {
			return fmt.Errorf("Codex has printed only %d characters", printed)
		}
		return nil
	})
	check(d.t, d.home.Model.Release(d.ctx))
	d.see(tab, "Nearly there")

	rows := strings.Count(tab.Text(), "\n") + 1
	check(d.t, tab.Reload())
	d.wantWholeScreen(tab, rows, codex.Reply("first"), codex.Reply("second"), "› "+prompt, codex.Working, "Nearly there")
	d.screenshot(tab, "reloaded")
	check(d.t, d.home.Model.Release(d.ctx))
	d.see(tab, codex.Reply(prompt))
	d.waitStatus(thread, "idle")
}

func (d *desk) takeOverInASecondTab(first *browser.Tab, thread string) *browser.Tab {
	rows := strings.Count(first.Text(), "\n") + 1
	second := must(first.NewTab())(d.t)
	d.t.Cleanup(second.Close)
	check(d.t, second.Visit(d.gateway.ControlURL()))
	d.readInBrowser(second, thread, "Nearly there")
	check(d.t, second.OpenTerminal(thread))
	d.wantWholeScreen(second, rows, codex.Reply("first"), codex.Reply("second"))
	d.see(first, takeoverNotice)
	eventually(d.t, func() error { return inOrder(must(first.TerminalStatus())(d.t), "exited") })
	d.screenshot(first, "taken-over")
	check(d.t, first.Visit("about:blank")) // its canvas would go on costing time
	return second
}

// Codex folds one large paste into one placeholder, which tells its length. Had the
// text come key by key, or in several pastes, its line breaks would have sent it.
func (d *desk) paste100KB(tab *browser.Tab, thread string) {
	const size = 100_000
	text := strings.Repeat("A line of the log that is being pasted, 50 bytes.\n", size/50)
	check(d.t, tab.Copy(text))
	began := time.Now()
	check(d.t, tab.Paste())
	d.see(tab, fmt.Sprintf("› [Pasted Content %d chars]", size))
	d.t.Logf("the paste showed after %v", time.Since(began).Round(time.Millisecond))
	d.screenshot(tab, "pasted")
	if strings.Contains(d.transcript(thread), "being pasted") {
		d.t.Error("the paste was sent to the model")
	}
}

// inBrowser presses the key for which a terminal sends each sequence.
type inBrowser struct{ *browser.Tab }

func (b inBrowser) Type(keys string) error {
	return b.Tab.Type(strings.ReplaceAll(keys, endKey, kb.End))
}

// browse opens the Control UI in a new browser, and approves that browser as the page asks.
func (d *desk) browse() *browser.Tab {
	d.t.Helper()
	return d.browseAt(d.gateway.ControlURL())
}

func (d *desk) browseAt(url string) *browser.Tab {
	d.t.Helper()
	tab := must(browser.Start(context.WithoutCancel(d.ctx)))(d.t)
	d.t.Cleanup(func() {
		if d.t.Failed() {
			d.screenshot(tab, "failure-"+strings.Split(d.t.Name(), "/")[0])
		}
		tab.Close()
	})
	check(d.t, tab.Visit(url))
	eventually(d.t, func() error {
		for _, request := range must(d.operator.Pending(d.ctx, openclaw.DeviceApproval))(d.t) {
			if request.ClientID == "openclaw-control-ui" {
				return d.operator.Grant(d.ctx, openclaw.DeviceApproval, request)
			}
		}
		return errors.New("the browser has not asked to be approved")
	})
	return tab
}

func (d *desk) readInBrowser(tab *browser.Tab, thread string, parts ...string) {
	d.t.Helper()
	check(d.t, tab.OpenTranscript(thread))
	eventually(d.t, func() error {
		text, err := tab.Transcript()
		return errors.Join(err, inOrder(text, parts...))
	})
}

func (d *desk) screenshot(tab *browser.Tab, name string) {
	d.t.Helper()
	if shotsDir == "" {
		return
	}
	if d.relay {
		name += "-relay"
	}
	if err := tab.Screenshot(filepath.Join(shotsDir, name+".png")); err != nil {
		d.t.Error(err)
	}
}
