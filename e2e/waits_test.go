//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
)

// A wait is a prompt that makes Codex stop for its user, and what is then to be said of it.
type wait struct {
	prompt string
	// onScreen is in Codex's own prompt.
	onScreen string
	on       activity.Reason
	text     string
	// inTranscript is in the transcript's newest item, in this order.
	inTranscript []string
}

var (
	commandWait = wait{
		"[approve] a command", "Would you like to run", activity.Approval, codex.ApprovedCommand,
		[]string{"Waiting for your approval", codex.ApprovedCommand, codex.Justification},
	}
	questionWait = wait{
		"[ask] a question", "Question 1/1", activity.Question, codex.Question,
		[]string{"Waiting for your answer", codex.Question, codex.Choices[0], codex.Choices[1]},
	}
	allWaits = []wait{
		commandWait,
		{"[risky] a risk", "Would you like to run", activity.Approval, codex.RiskyCommand, []string{"approval", codex.RiskyCommand, "Choices:"}},
		{"[patch] a change", "make the following edits", activity.Approval, "edit ", []string{"approval", "note-", "+hello"}},
		{"[tool] a tool", "Allow the tracker", activity.Approval, codex.ToolName, []string{"approval", codex.ToolName, "T-1"}},
		{"[form] a form", "Server: tracker", activity.Approval, codex.FormMessage, []string{"answer", codex.FormMessage, "tracker"}},
		questionWait,
	}
)

// localDesk is a desk with no Gateway, for the verbs that need none.
func localDesk(t *testing.T, options codex.Options) *desk {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*proc.Timeout)
	t.Cleanup(cancel)
	dir := must(os.MkdirTemp(suite.dir, "user"))(t) //nolint:usetesting // t.TempDir is too long a path for a socket
	home := must(codex.NewHome(suite.codex[peers.CodexVersion], dir, options))(t)
	t.Cleanup(home.Close)
	return &desk{t: t, ctx: ctx, home: home, node: &node.Node{Binary: suite.binary, Home: home}}
}

func (d *desk) codexAtDesk(args ...string) *codex.Window {
	d.t.Helper()
	w := must(d.home.OpenWindow(d.ctx, args...))(d.t)
	d.t.Cleanup(func() { _ = w.Close() }) // it has closed already if Codex was killed
	return w
}

// An eventLog is a growing text with an event on each line.
type eventLog struct {
	t    *testing.T
	text func() string
	seen int
}

// watch starts `codex-node watch --json`, and returns when it watches the home.
func (d *desk) watch() *eventLog {
	d.t.Helper()
	process := must(proc.Start(d.node.Command(d.ctx, "watch", "--json")))(d.t)
	d.t.Cleanup(process.Kill)
	check(d.t, process.Until(d.ctx, func() error { return node.IsWatching(process) }))
	return &eventLog{t: d.t, text: process.Log}
}

// next waits for the next events, which must be of those kinds, and returns the last.
func (l *eventLog) next(kinds ...activity.Kind) (event activity.Event) {
	l.t.Helper()
	for _, kind := range kinds {
		var lines []string
		eventually(l.t, func() error {
			lines = strings.Split(l.text(), "\n")
			if len(lines) <= l.seen+1 {
				return fmt.Errorf("no %s after:\n%s", kind, l.text())
			}
			return nil
		})
		event = activity.Event{}
		if err := json.Unmarshal([]byte(lines[l.seen]), &event); err != nil || event.Kind != kind {
			l.t.Fatalf("line %d is not %s (%v) in:\n%s", l.seen+1, kind, err, l.text())
		}
		l.seen++
	}
	return event
}

func (l *eventLog) nextWait(w wait) activity.Event {
	l.t.Helper()
	event := l.next(activity.Waiting)
	if event.WaitingOn != w.on || !strings.Contains(event.Text, w.text) {
		l.t.Errorf("%s: the event is %+v", w.prompt, event)
	}
	return event
}

// waitListed waits until `threads --json` shows a thread with that status and wait.
func (d *desk) waitListed(thread string, status activity.Status, w wait) {
	d.t.Helper()
	eventually(d.t, func() error {
		var rows []catalog.Row
		check(d.t, json.Unmarshal([]byte(d.cli("threads", "--json")), &rows))
		at := slices.IndexFunc(rows, func(row catalog.Row) bool { return row.ThreadID == thread })
		if at < 0 {
			return fmt.Errorf("%s is not listed", thread)
		}
		row := rows[at]
		if row.Status != status || row.WaitingOn != w.on || !strings.Contains(row.WaitingFor, w.text) || strings.Contains(row.Title(), "⚠") {
			return fmt.Errorf("the row is %+v, want %s and %q", row, status, w.on)
		}
		return nil
	})
}

// waitMark waits until the Gateway's title for a thread has that mark, or with "" none.
func (d *desk) waitMark(thread, mark string) {
	d.t.Helper()
	eventually(d.t, func() error {
		row, err := d.host.Row(d.ctx, thread)
		title := strings.TrimPrefix(strings.TrimPrefix(row.Name, "⚠ "), "✗ ")
		if err == nil && row.Name != mark+title {
			return fmt.Errorf("the title is %q, want the mark %q", row.Name, mark)
		}
		return err
	})
}

func (d *desk) wantNewestItem(thread string, parts ...string) {
	d.t.Helper()
	items := must(d.host.Transcript(d.ctx, thread, 50))(d.t)
	if err := inOrder(items[len(items)-1].Text, parts...); err != nil {
		d.t.Error(err)
	}
}

// waitRequests waits until the transcript's newest item asks to approve that many commands.
func (d *desk) waitRequests(thread string, count int) {
	d.t.Helper()
	eventually(d.t, func() error {
		items := must(d.host.Transcript(d.ctx, thread, 50))(d.t)
		if newest := items[len(items)-1].Text; strings.Count(newest, "Choices:") != count {
			return fmt.Errorf("want %d requests in:\n%s", count, newest)
		}
		return nil
	})
}

func TestEveryKindOfWaitInTheDaemon(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{daemon: true, asks: true, flags: []string{"--notify", `cat >> "$HOME/told"`, "--notify-after", "0s"}})
	told := &eventLog{t: t, text: func() string {
		text, _ := os.ReadFile(filepath.Join(d.home.UserDir, "told")) // absent until the first event
		return string(text)
	}}
	events, window := d.watch(), d.codexAtDesk()
	var thread string
	for _, w := range allWaits {
		check(t, window.Submit(d.ctx, w.prompt))
		thread = events.next(activity.Started).ThreadID
		events.nextWait(w)
		told.nextWait(w)
		d.waitMark(thread, "⚠ ")
		d.waitStatus(thread, "active")
		d.waitListed(thread, activity.Active, w)
		d.wantNewestItem(thread, append(w.inTranscript, "Open in terminal")...)

		d.see(window, w.onScreen)
		check(t, window.Accept())
		if event := events.next(activity.Resumed, activity.Finished); event.Text != codex.Reply(w.prompt) {
			t.Errorf("%s: finished with %q", w.prompt, event.Text)
		}
		told.next(activity.Finished)
		d.waitMark(thread, "")
	}

	// The wait is over when it is answered, although the command runs on.
	const command = "until test -e go; do sleep 0.1; done"
	check(t, window.Submit(d.ctx, "[approve "+command+"]"))
	events.next(activity.Started, activity.Waiting)
	d.see(window, commandWait.onScreen)
	check(t, window.Accept())
	events.next(activity.Resumed)
	d.waitMark(thread, "")
	d.waitListed(thread, activity.Active, wait{})
	d.wantNewestItem(thread, "Working", "as of", command)
	check(t, os.WriteFile(filepath.Join(d.home.Project, "go"), nil, 0o600))
	events.next(activity.Finished)

	// Of two commands that wait together, the transcript drops the one that is approved.
	d.home.Model.Script("two at once", codex.WithNext(codex.Escalate("touch one")), codex.Escalate("touch other"), codex.Answer("Both ran."))
	check(t, window.Submit(d.ctx, "two at once"))
	events.next(activity.Started, activity.Waiting)
	d.see(window, commandWait.onScreen)
	d.waitRequests(thread, 2)
	check(t, window.Accept())
	d.waitRequests(thread, 1)
	check(t, window.Accept())
	events.next(activity.Resumed, activity.Finished)

	// A sub-agent's wait counts for its parent, whose own turn is over.
	check(t, window.Submit(d.ctx, "[agent sleep 0] [hold]"))
	events.next(activity.Started)
	if event := events.nextWait(wait{on: activity.Approval, text: "sleep 0"}); event.ThreadID != thread {
		t.Errorf("the sub-agent's wait is told of %s", event.ThreadID)
	}
	check(t, d.home.Model.Release(d.ctx))
	events.next(activity.Finished)
	d.waitMark(thread, "⚠ ")
	d.wantNewestItem(thread, "sub-agent", "sleep 0")
	d.see(window, commandWait.onScreen)
	check(t, window.Accept())
	events.next(activity.Resumed)
	d.waitListed(thread, activity.Idle, wait{})

	check(t, window.Submit(d.ctx, commandWait.prompt))
	events.next(activity.Started, activity.Waiting)
	d.see(window, commandWait.onScreen)
	check(t, window.Type("\x1b"))
	events.next(activity.Interrupted)

	check(t, window.Submit(d.ctx, "[fail Out of credit.]"))
	if event := events.next(activity.Started, activity.Failed); !strings.Contains(event.Text, "Out of credit.") {
		t.Errorf("failed with %q", event.Text)
	}
	d.waitMark(thread, "✗ ")
}

// Newer models call their tools from scripts. One that runs long has had its answer, and asks later.
func TestAnApprovalInAScriptThatWasLeftRunning(t *testing.T) {
	t.Parallel()
	d := localDesk(t, codex.Options{Daemon: true, Asks: true})
	d.home.Model.Script("Deploy", codex.RunScript(`// @exec: {"yield_time_ms": 100}
await new Promise(done => setTimeout(done, 1000));
await tools.exec_command({cmd: "touch deployed", sandbox_permissions: "require_escalated", justification: "May I?"});`),
		codex.Hold(), codex.AwaitScript(), codex.Answer("Deployed."))
	server := must(d.home.AppServer(d.ctx))(t)
	thread := must(server.StartThread(codex.Params{"cwd": d.home.Project, "model": codex.ScriptingModelName}))(t)
	check(t, errors.Join(server.Turn(thread, "first"), server.Close()))
	window := d.codexAtDesk()
	check(t, window.Submit(d.ctx, "/resume "+thread))
	d.see(window, codex.Reply("first"))
	check(t, window.Submit(d.ctx, "Deploy"))
	d.see(window, commandWait.onScreen)

	events := d.watch()
	if event := events.next(activity.Waiting); event.Text != "touch deployed" {
		t.Errorf("got %+v", event)
	}
	check(t, errors.Join(d.home.Model.Release(d.ctx), window.Accept()))
	events.next(activity.Resumed, activity.Finished)
}

func TestWithoutTheDaemonOnlyAQuestionIsKnown(t *testing.T) {
	t.Parallel()
	d := localDesk(t, codex.Options{Asks: true})
	events, window := d.watch(), d.codexAtDesk()
	check(t, window.Submit(d.ctx, questionWait.prompt))
	thread := events.next(activity.Started).ThreadID
	asked := events.nextWait(questionWait)
	d.waitListed(thread, activity.Active, questionWait)
	check(t, inOrder(d.cli("show", thread), questionWait.inTranscript...))
	if standing := d.watch().nextWait(questionWait); standing != asked {
		t.Errorf("a later watch begins with %+v, want %+v", standing, asked)
	}
	d.see(window, questionWait.onScreen)
	check(t, window.Accept())
	events.next(activity.Resumed, activity.Finished)

	check(t, window.Submit(d.ctx, commandWait.prompt))
	d.see(window, commandWait.onScreen)
	d.waitListed(thread, activity.Active, wait{})
	d.home.Crash()
	events.next(activity.Started, activity.Interrupted)
}

func TestAnApprovalInOurOwnTerminal(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{asks: true})
	thread := d.thread("first")
	events, phone := d.watch(), d.open(thread, 100, 40)
	d.submit(phone, commandWait.prompt)
	events.next(activity.Started)
	events.nextWait(commandWait)
	d.waitMark(thread, "⚠ ")
	d.waitListed(thread, activity.Active, commandWait)
	d.wantNewestItem(thread, commandWait.inTranscript...)
	d.see(phone, commandWait.onScreen)
	check(t, phone.Type("\r"))
	events.next(activity.Resumed, activity.Finished)
	d.waitMark(thread, "")
	eventually(t, func() error { // Codex names the thread a moment after the prompt
		return inOrder(d.cli("status"), "Terminals", must(d.host.Row(d.ctx, thread))(t).Name)
	})
}

func TestWatchTellsOfTurnsWhoseCodexExitsAtOnce(t *testing.T) {
	t.Parallel()
	d := localDesk(t, codex.Options{})
	old := d.thread("before the watch")
	events := d.watch()
	must(proc.Output(d.home.Command(d.ctx, "exec", "--skip-git-repo-check", "not listed")))(t)
	thread := d.thread("one", "two")
	for _, prompt := range []string{"one", "two"} {
		if event := events.next(activity.Started, activity.Finished); event.ThreadID != thread || event.Text != codex.Reply(prompt) {
			t.Errorf("%s: got %+v", prompt, event)
		}
	}

	// A fork copies or inherits turns, which are no news.
	server := must(d.home.AppServer(d.ctx))(t)
	legacy := must(server.StartThread(codex.Params{"cwd": d.home.Project, "historyMode": "legacy"}))(t)
	check(t, server.Turn(legacy, "legacy"))
	events.next(activity.Started, activity.Finished)
	check(t, server.Call("thread/fork", codex.Params{"threadId": legacy}, nil))
	check(t, server.Call("thread/fork", codex.Params{"threadId": thread}, nil))
	check(t, server.Close())

	must(proc.Output(d.home.Command(d.ctx, "exec", "--skip-git-repo-check", "resume", old, "again")))(t)
	if event := events.next(activity.Started, activity.Finished); event.ThreadID != old {
		t.Errorf("got %+v", event)
	}
}

func TestAKilledTurnIsIdleInALongLivedServer(t *testing.T) {
	t.Parallel()
	d := localDesk(t, codex.Options{})
	// A server clears stale lock files away when it opens its first thread, and never again.
	longLived := must(d.home.AppServer(d.ctx))(t)
	must(longLived.StartThread(codex.Params{"cwd": d.home.Project}))(t)
	killed := must(d.home.AppServer(d.ctx))(t)
	thread := must(killed.StartThread(codex.Params{"cwd": d.home.Project}))(t)
	check(t, killed.BeginTurn(thread, "[hold] killed"))
	d.waitListed(thread, activity.Active, wait{})
	proc.Entry{Pid: killed.Pid()}.Kill()
	check(t, killed.Close())
	d.waitListed(thread, activity.NotLoaded, wait{})

	check(t, longLived.Call("thread/resume", codex.Params{"threadId": thread}, nil))
	d.waitListed(thread, activity.Idle, wait{})

	// To a clock that was set back, the lock file is newer than the turn.
	check(t, longLived.BeginTurn(thread, "[hold] running"))
	d.waitListed(thread, activity.Active, wait{})
	later := time.Now().Add(time.Hour)
	check(t, os.Chtimes(filepath.Join(d.home.Dir, "thread-writer-locks", thread+".lock"), later, later))
	d.waitListed(thread, activity.Active, wait{})
}

func TestAKilledTurnIsIdleInTheDaemon(t *testing.T) {
	t.Parallel()
	d := localDesk(t, codex.Options{Daemon: true})
	first := d.codexAtDesk()
	check(t, first.Submit(d.ctx, "first"))
	d.see(first, codex.Reply("first"))
	killed := must(d.home.AppServer(d.ctx))(t)
	thread := must(killed.StartThread(codex.Params{"cwd": d.home.Project}))(t)
	check(t, killed.BeginTurn(thread, "[hold] killed"))
	d.waitListed(thread, activity.Active, wait{})
	proc.Entry{Pid: killed.Pid()}.Kill()
	check(t, killed.Close())

	d.see(d.codexAtDesk("resume", thread), "[hold] killed")
	d.waitListed(thread, activity.Idle, wait{})
}
