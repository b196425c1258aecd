//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
)

// openCodex opens Codex in a window at the desk.
func (d *desk) openCodex(args ...string) *codex.Window {
	d.t.Helper()
	w := must(d.home.OpenWindow(d.ctx, args...))(d.t)
	d.t.Cleanup(func() { _ = w.Close() }) // the test may have closed it
	return w
}

// newestThread waits until the sidebar has that many threads, and returns the first.
func (d *desk) newestThread(count int) (id string) {
	d.t.Helper()
	eventually(d.t, func() error {
		rows := must(d.host.List(d.ctx, nil))(d.t).Rows
		if len(rows) != count {
			return fmt.Errorf("want %d threads, have %+v", count, rows)
		}
		id = rows[0].ThreadID
		return nil
	})
	return id
}

// chatSays sends a message, and checks the reply or the error that Chat shows.
func (d *desk) chatSays(session, message string, parts ...string) {
	d.t.Helper()
	reply, err := d.operator.Chat(d.ctx, session, message)
	if err != nil {
		reply = err.Error()
	}
	check(d.t, inOrder(reply, parts...))
}

func TestChatRepliesInTheDesksWindow(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{daemon: true, asks: true, flags: everything.flags})
	thread := d.thread("first")
	// Nothing is typed in this window, so only the daemon's log shows that it has had a client.
	w := d.openCodex("resume", thread)
	d.waitStatus(thread, "idle")
	session := must(d.host.Continue(d.ctx, thread))(t)

	const prompt = "--help from the phone"
	d.chatSays(session, prompt, codex.Reply(prompt))
	check(t, w.See(d.ctx, "› "+prompt, codex.Reply(prompt)))
	d.chatSays(session, "[fail No quota.]", "the turn failed: No quota.")

	for _, wait := range []struct{ prompt, heading, asked string }{
		{"one [approve]", "Waiting for your approval", codex.ApprovedCommand},
		{"edit [patch]", "Waiting for your approval", "note-"},
		{"two [ask]", "Waiting for your answer", codex.Question},
	} {
		d.chatSays(session, wait.prompt, wait.heading, wait.asked, "Open in terminal")
		d.chatSays(session, "yes", "not sent", "waiting for an approval or an answer")
		check(t, w.See(d.ctx, wait.asked, "1. "))
		check(t, w.Accept())
		check(t, w.See(d.ctx, codex.Reply(wait.prompt)))
		d.waitStatus(thread, "idle")
	}
	must(os.Stat(filepath.Join(d.home.Project, "approved.txt")))(t)

	const slow = "slow [hold]"
	params := openclaw.Params{"sessionId": thread, "prompt": slow, "timeoutMs": 3000}
	check(t, inOrder(string(must(d.host.Invoke(d.ctx, "codex.cli.session.resume", params))(t)), "still working"))
	check(t, d.home.Model.Release(d.ctx))
	check(t, w.See(d.ctx, codex.Reply(slow)))

	transcript := d.transcript(thread)
	if strings.Count(transcript, "<userMessage> "+prompt) != 1 || strings.Contains(transcript, "<userMessage> yes") {
		t.Errorf("want each message that was sent once, and no other, in:\n%s", transcript)
	}
}

func TestChatLeavesAWindowWithoutTheDaemonAlone(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, everything)
	thread := d.thread("first")
	w := d.openCodex("resume", thread)
	d.waitStatus(thread, "idle")
	session := must(d.host.Continue(d.ctx, thread))(t)
	d.chatSays(session, "too early", "not sent", "does not use Codex's daemon", "close it")

	check(t, w.Close())
	d.waitStatus(thread, "notLoaded")
	d.chatSays(session, "now", codex.Reply("now"))
	if transcript := d.transcript(thread); strings.Contains(transcript, "too early") {
		t.Errorf("the refused message was delivered later:\n%s", transcript)
	}
}
