//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"codex-node/e2e/codex"
	"codex-node/e2e/screen"
)

func TestTurnSurvivesACutLink(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s setup) {
		const prompt = "[slow 20] second"
		d := pairedDesk(t, s)
		thread := d.thread("first")
		before := d.open(thread, 100, 30)
		pid := d.terminalPid()
		d.wantDaemon()
		d.submit(before, prompt)
		d.see(before, codex.Working)

		d.cutLink(before)
		after := d.open(thread, 72, 36)
		d.wantSameCodex(pid)
		d.see(after, codex.Reply(prompt))
		d.waitReply(thread, prompt)
		d.waitStatus(thread, "idle")
		d.wantWholeScreen(after, 36, "› first", codex.Reply("first"), "› "+prompt, codex.Reply(prompt))
		if replies := after.Replies(); strings.Contains(replies, "\x1b[?62;") {
			t.Errorf("the new terminal answered the queries that Codex made when it started: %q", replies)
		}
		d.takeTurn(after, thread, "third")
	})
}

// cutLink drops the node's connection under a view, and waits for the node to come back.
func (d *desk) cutLink(v view) {
	d.t.Helper()
	d.link.Cut()
	if exit := d.ended(v); !strings.Contains(exit.Error, "DISCONNECTED") {
		d.t.Fatalf("the terminal ended with %+v, want DISCONNECTED", exit)
	}
	d.waitUsable()
}

// wantWholeScreen waits for Codex's screen as it should be at that height: each
// line of the conversation once and in order, and then one footer, at the bottom.
func (d *desk) wantWholeScreen(on display, rows int, lines ...string) {
	d.t.Helper()
	const footer, footerRows = "GPT-5.5", 2
	parts := append([]string{"OpenAI Codex"}, append(lines, footer)...)
	eventually(d.t, func() error {
		text := on.Text()
		for _, part := range parts {
			if n := strings.Count(text, part); n != 1 {
				return fmt.Errorf("%q is on the screen %d times:\n%s", part, n, text)
			}
		}
		if above, _, _ := strings.Cut(text, footer); strings.Count(above, "\n") != rows-footerRows {
			return fmt.Errorf("the footer is not at the bottom of %d rows:\n%s", rows, text)
		}
		return inOrder(text, parts...)
	})
}

func TestTurnSurvivesACancel(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s setup) {
		const prompt = "[hold] second"
		d := pairedDesk(t, s)
		thread := d.thread("first")
		v := d.open(thread, 100, 30)
		pid := d.terminalPid()
		d.submit(v, prompt)
		d.see(v, codex.Working)

		check(t, v.Cancel(d.ctx))
		must(d.process.WaitLog(d.ctx, `terminal detached`))(t)
		d.waitStatus(thread, "active")
		d.wantSameCodex(pid)

		check(t, d.home.Model.Release(d.ctx))
		d.waitReply(thread, prompt)
		d.waitNoTerminal()
		d.wantDaemon()
	})
}

func TestClosingAnIdleTerminalEndsCodexAndSparesItsDaemon(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{daemon: true})
	thread := d.thread("first")
	v := d.open(thread, 100, 30)
	d.terminalPid()
	check(t, v.Cancel(d.ctx))
	d.waitNoTerminal()
	d.wantDaemon()

	d.open(thread, 100, 30)
	check(t, d.process.Stop())
	d.waitNoTerminal()
	d.wantDaemon()
}

func TestUnclaimedTerminalIsEnded(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{flags: []string{"--keep-detached", time.Second.String()}})
	thread := d.thread("first")
	v := d.open(thread, 100, 30)
	d.terminalPid()
	d.cutLink(v)
	d.waitNoTerminal()
	d.waitStatus(thread, "notLoaded")
}

func TestSecondViewerTakesOver(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := pairedDesk(t, s)
		thread := d.thread("first")
		first := d.open(thread, 100, 30)
		pid := d.terminalPid()
		check(t, first.Type("half a thought"))
		d.see(first, "half a thought")

		second := d.open(thread, 100, 30)
		d.wantTakenOver(first)
		d.wantSameCodex(pid)
		d.wantWholeScreen(second, 30, codex.Reply("first"), "half a thought")

		check(t, second.Type(clearLine))
		d.quit(second)
		if exit := d.ended(second); exit.Reason != "process_exit" || exit.Code != 0 {
			t.Errorf("after /quit the terminal ended with %+v, want status 0", exit)
		}
	})
}

const (
	clearLine      = "\x15"
	takeoverNotice = "opened somewhere else"
)

func (d *desk) wantTakenOver(v view) {
	d.t.Helper()
	if exit := d.ended(v); exit.Reason != "process_exit" || exit.Code != 0 {
		d.t.Errorf("the earlier terminal ended with %+v, want a clean end", exit)
	}
	check(d.t, screen.Shows(v.Text(), takeoverNotice))
}

func (d *desk) quit(on display) {
	d.t.Helper()
	d.submit(on, "/quit")
}
