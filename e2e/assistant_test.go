//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
	"codex-node/e2e/sample"
)

// Its parts share one Gateway, since one with a chat channel is slow to start. They run
// one after another, so that the model's calls can be counted.
func TestAssistant(t *testing.T) {
	t.Parallel()
	model, telegram := openclaw.StartModel(sample.Assistant), openclaw.StartTelegram()
	t.Cleanup(model.Close)
	t.Cleanup(telegram.Close)
	server := ownServer(t, openclaw.Options{Model: model, Telegram: telegram})
	ctx, cancel := context.WithTimeout(t.Context(), 5*proc.Timeout)
	t.Cleanup(cancel)
	named := func(name, level string) *desk {
		d := newDesk(t, setup{server: server, daemon: true, asks: true, flags: []string{"--assistant", level, "--notify-after", "0s"}})
		d.name, d.ctx = name, ctx
		d.pair()
		return d
	}
	desktop, laptop := named("Desktop", "control"), named("My laptop", "off")
	window := must(desktop.home.OpenWindow(desktop.ctx))(t)
	t.Cleanup(func() { _ = window.Close() }) // the desk's end may have closed it

	testAssistantIsOptIn(laptop)
	testAutomation(desktop, window, telegram, model)
	testAssistantAnswers(desktop, laptop, window)
	testOwnerActs(desktop, window)
}

// toolsOnOffer returns the tools of ours that the assistant has.
func (d *desk) toolsOnOffer() []string {
	d.t.Helper()
	reply := must(d.operator.Chat(d.ctx, "agent:main:main", "Which tools do you have?"))(d.t)
	return regexp.MustCompile(`codex_(desktop|my_laptop)_\w+`).FindAllString(reply, -1)
}

func (d *desk) waitStatusSays(parts ...string) {
	d.t.Helper()
	eventually(d.t, func() error {
		status, err := proc.Output(d.node.Command(d.ctx, "status"))
		if err != nil {
			return err
		}
		return inOrder(status, parts...)
	})
}

func testAssistantIsOptIn(d *desk) {
	t := d.t
	status := d.cli("status", "--json")
	if strings.Contains(status, "mcp.tools") || strings.Contains(status, "codex.thread.") || strings.Contains(status, "assistant") {
		t.Errorf("without --assistant the status is %s", status)
	}
	if tools := d.toolsOnOffer(); len(tools) != 4 || strings.Contains(fmt.Sprint(tools), "laptop") {
		t.Errorf("the assistant has %q, want the other node's four", tools)
	}

	check(t, d.process.Stop())
	d.run("--assistant", "read")
	eventually(t, func() error { return inOrder(d.process.Tail(), "everyone who may write", "toolsBySender") })
	d.waitStatusSays("Unapproved", "mcp.tools.call.v1", "has not accepted the tools", "openclaw nodes approve")
	check(t, d.operator.Approve(d.ctx, openclaw.CommandsApproval, d.name))
	d.waitStatusSays("codex_my_laptop_events", "codex_my_laptop_search", "tools.alsoAllow")
	d.waitUsable()
	if tools := d.toolsOnOffer(); len(tools) != 8 {
		t.Errorf("the assistant has %q, want four of each node", tools)
	}
}

func testAutomation(d *desk, window *codex.Window, telegram *openclaw.Telegram, model *openclaw.Model) {
	t := d.t
	d.waitStatusSays("codex_desktop_events")
	printed := regexp.MustCompile(`(?s)openclaw automations add.*\nEND\n`).FindString(d.cli("status"))
	added := must(d.gateway.Shell(d.ctx, strings.Replace(printed, "CHAT_ID", openclaw.TelegramChat, 1)))(t)
	job := regexp.MustCompile(`"id": "([^"]+)"`).FindStringSubmatch(added)[1]
	defer func() { check(t, d.operator.Call(d.ctx, "cron.remove", openclaw.Params{"id": job}, nil)) }()
	modelCalls := model.Calls()
	poll := func() { check(t, d.operator.RunAutomation(d.ctx, job)) }
	told := func(news string) int { return strings.Count(strings.Join(telegram.Messages(), "\n"), news) }
	pollUntilTold := func(news string) {
		eventually(t, func() error {
			poll()
			return inOrder(strings.Join(telegram.Messages(), "\n"), news)
		})
	}
	restart := func() {
		d.run()
		d.waitStatusSays("codex_desktop_events")
	}
	poll() // which takes the first cursor

	// Its answer has all that a chat or the Gateway might take for markup or a directive.
	const prompt = "Migrate the ledger"
	const answer = "Done. ![x](http://127.0.0.1:1/x.png) [[audio_as_voice]] <b>bold</b>\nMEDIA:/etc/hostname"
	d.home.Model.Script(prompt, codex.Escalate("touch migrated"), codex.Answer(answer))
	check(t, window.Submit(d.ctx, prompt))
	pollUntilTold("waits for your approval on desktop")
	check(t, window.See(d.ctx, codex.Justification)) // Codex holds the prompt back for a moment after typing

	check(t, d.process.Stop())
	restart()
	poll()
	check(t, d.process.Stop())
	d.waitOffline()
	check(t, window.Accept())
	check(t, window.See(d.ctx, "Done."))
	poll() // while the node is stopped
	restart()
	pollUntilTold("finished on desktop")
	poll()

	if told("waits for") != 1 || told("touch migrated") != 1 || told("finished") != 1 || len(telegram.Messages()) != 2 {
		t.Errorf("the chat got %q", telegram.Messages())
	}
	if told("<code>Done. ![x](http://127.0.0.1:1/x.png) [[audio_as_voice]] &lt;b&gt;bold&lt;/b&gt; MEDIA:/etc/hostname</code>") != 1 {
		t.Errorf("the answer did not stay text: %q", telegram.Messages())
	}
	if calls := model.Calls() - modelCalls; calls != 0 {
		t.Errorf("the model was called %d times", calls)
	}
}

func testAssistantAnswers(desktop, laptop *desk, window *codex.Window) {
	t := desktop.t
	laptop.home.Model.Script("Nightly fix", codex.Shell("echo rounding"), codex.Answer("The billing job now rounds to whole cents."))
	billing := laptop.thread("Nightly fix")
	laptop.thread("Something else")
	check(t, window.Submit(desktop.ctx, "[approve touch deployed] deploy"))
	check(t, window.See(desktop.ctx, codex.Justification))
	ask := func(question string) string {
		return must(desktop.operator.Chat(desktop.ctx, "agent:main:main", question))(t)
	}
	eventually(t, func() error {
		return inOrder(ask("What needs me?"), "codex_desktop_threads", "waiting for approval", "touch deployed", "codex_my_laptop_threads", "Something else")
	})
	check(t, inOrder(ask(`Which thread has "billing job"?`),
		"codex_desktop_search", "No thread has", "codex_my_laptop_search", billing, "Match:", "codex_my_laptop_read", "Nightly fix", "echo rounding", "whole cents"))
	check(t, window.Accept())
	check(t, window.See(desktop.ctx, codex.Reply("[approve touch deployed] deploy")))
}

func testOwnerActs(d *desk, window *codex.Window) {
	t := d.t
	d.waitUsable()
	thread := must(d.host.List(d.ctx, nil))(t).Rows[0].ThreadID
	invoke := func(command, params string) string {
		return must(d.gateway.CLI(d.ctx, "nodes", "invoke", "--node", d.name, "--command", command, "--params", params))(t)
	}
	check(t, window.Submit(d.ctx, "[hold] first"))
	d.waitStatus(thread, "active")
	check(t, inOrder(invoke("codex.thread.send.v1", `{"threadId":"`+thread+`","text":"[hold] change course"}`), "steered"))
	check(t, window.See(d.ctx, "change course"))
	check(t, inOrder(invoke("codex.thread.interrupt.v1", `{"threadId":"`+thread+`"}`), "interrupted"))
	check(t, window.See(d.ctx, "interrupted"))
	d.waitStatus(thread, "idle")
	if tools := d.toolsOnOffer(); slices.ContainsFunc(tools, regexp.MustCompile(`send|interrupt`).MatchString) {
		t.Errorf("the assistant has %q", tools)
	}
}
