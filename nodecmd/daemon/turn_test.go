//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"codex-node/nodecmd/daemon/daemontest"
)

func TestAskFollowsItsOwnTurn(t *testing.T) {
	for status, outcome := range map[string]Outcome{
		"completed":   {Ending: Completed, Answer: "second"},
		"interrupted": {Ending: Interrupted, Answer: "second"},
		"failed":      {Ending: TurnFailed, Answer: "second", Failure: "no quota"},
	} {
		d := newDesk(t)
		id := d.thread.ID
		daemon := d.startDaemon()
		daemon.Set("other", daemontest.Idle)
		got := d.ask(t.Context(), daemon)
		daemon.Say(id, "first")
		daemon.Set("other", daemontest.WaitingOnApproval)
		daemon.Broadcast(fmt.Sprintf(`{"method":"turn/completed","params":{"threadId":%q,"turn":{"id":"earlier"}}}`, id))
		daemon.Broadcast(fmt.Sprintf(`{"method":"item/tool/call","id":0,"params":{"threadId":%q}}`, id))
		daemon.Say(id, "second\n")
		daemon.Say(id, "")
		daemon.EndTurn(id, status, outcome.Failure)
		want(t, <-got, outcome)
		want(t, daemon.Calls("turn/start"), []string{`{"threadId":"` + id + `","input":[{"type":"text","text":"hello"}]}`})
		want(t, daemon.Calls("thread/resume"), []string{`{"threadId":"` + id + `","excludeTurns":true}`})
		awaitNoSubscription(daemon)
	}
}

func TestAskEndsWhenASubAgentWaits(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	got := d.ask(t.Context(), daemon)
	daemon.Spawn("child", d.thread.ID)
	daemon.Spawn("grandchild", "child")
	daemon.Request("grandchild", daemontest.WaitingOnApproval, "item/commandExecution/requestApproval", `"command":"ls"`)
	want(t, <-got, Outcome{Ending: Waiting, Requests: []Request{{Kind: Command, Command: "ls"}}})
	awaitNoSubscription(daemon)
}

func TestAskGoesOnAfterAWaitThatWasAnswered(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	got := d.ask(t.Context(), daemon)
	daemon.Broadcast(fmt.Sprintf(`{"method":"thread/status/changed","params":{"threadId":%q,"status":%s}}`, d.thread.ID, daemontest.WaitingOnApproval))
	daemon.EndTurn(d.thread.ID, "completed", "")
	want(t, <-got, Outcome{Ending: Completed})
}

func TestEndingAskLeavesTheTurnRunning(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	ctx, cancel := context.WithCancel(t.Context())
	got := d.ask(ctx, daemon)
	daemon.Set("other", daemontest.WaitingOnApproval) // which Ask reads once it has its turn
	daemon.Await("the turn is followed", func() bool { return len(daemon.Calls("thread/read")) == 2 })
	cancel()
	want(t, <-got, Outcome{Ending: Lost})
	awaitNoSubscription(daemon)
	want(t, daemon.Calls("turn/interrupt"), nil)
}

func TestOnlyAThreadInTheDaemonIsActedOn(t *testing.T) {
	d := newDesk(t)
	ctx, id := t.Context(), d.thread.ID
	daemon := d.startDaemon()
	for status, reason := range map[daemontest.Status]error{
		daemontest.NotLoaded: ErrNotHeld, daemontest.Active: ErrRunning, daemontest.WaitingOnUserInput: ErrWaiting,
	} {
		daemon.Set(id, status)
		_, err := d.Ask(ctx, id, "hello")
		wantError(t, err, reason)
	}
	want(t, daemon.Calls("turn/start"), nil)

	d.unlock()
	dials := len(daemon.Calls("connect"))
	_, err := d.Send(ctx, id, "hello")
	wantError(t, err, ErrNotHeld)
	want(t, len(daemon.Calls("connect")), dials)
}

func TestSendStartsOrSteersAndInterruptEnds(t *testing.T) {
	d := newDesk(t)
	ctx, id := t.Context(), d.thread.ID
	daemon := d.startDaemon()
	send := func(delivery Delivery) {
		t.Helper()
		got, err := d.Send(ctx, id, "hello")
		wantError(t, err, nil)
		want(t, got, delivery)
	}
	send(Delivery{TurnID: "turn-1"})
	send(Delivery{TurnID: "turn-1", Steered: true})
	daemon.Set(id, daemontest.WaitingOnApproval)
	send(Delivery{TurnID: "turn-1", Steered: true, Waits: true})

	turnID, err := d.Interrupt(ctx, id)
	wantError(t, err, nil)
	want(t, turnID, "turn-1")
	_, err = d.Interrupt(ctx, id)
	wantError(t, err, ErrNoTurn)
	want(t, daemon.Calls("turn/interrupt"), []string{`{"threadId":"` + id + `","turnId":"turn-1"}`})
	want(t, daemon.Calls("thread/resume"), nil)
}

func TestAMessageIsNeverSentTwice(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	daemon.Override("turn/start", func() string { return `"error":{"code":-32600,"message":"thread not found"}` })
	_, err := d.Send(t.Context(), d.thread.ID, "hello")
	if !refusedWith(err, "not found") || errors.Is(err, ErrUnconfirmed) {
		t.Errorf("got %v, want the refusal", err)
	}

	daemon.Override("turn/start", func() string {
		daemon.Stop()
		return ""
	})
	_, err = d.Send(t.Context(), d.thread.ID, "hello")
	wantError(t, err, ErrUnconfirmed)
	want(t, len(daemon.Calls("turn/start")), 2)
}
