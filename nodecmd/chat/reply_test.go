//go:build unix

package chat

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"codex-node/nodecmd/daemon/daemontest"
	"codex-node/nodecmd/request"
	"codex-node/store/storetest"
)

// newOpenDesk has its thread open and idle in a daemon.
func newOpenDesk(t *testing.T) (desk, *daemontest.Daemon) {
	d := newDesk(t)
	t.Cleanup(d.codex.Hold(d.id))
	daemon := daemontest.Start(t, d.codex.Dir)
	daemon.Set(d.id, daemontest.Idle)
	d.catalog.UseDaemon("1")
	d.launch = nil // no second Codex may be started on an open thread
	return d, daemon
}

// askWhile sends a message, and calls turn once the daemon has it.
func (d desk) askWhile(ctx context.Context, daemon *daemontest.Daemon, more string, turn func()) (answer string, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		answer, err = d.ask(ctx, d.id, "hello", more)
	}()
	daemon.AwaitCall("turn/start")
	turn()
	<-done
	return answer, err
}

func TestReplyInTheDaemon(t *testing.T) {
	for name, c := range map[string]struct {
		turn func(daemon *daemontest.Daemon, id string)
		want string // a pattern
	}{
		"answered": {func(daemon *daemontest.Daemon, id string) {
			daemon.Say(id, "Done.")
			daemon.EndTurn(id, "completed", "")
		}, "^Done.$"},
		"silent": {func(daemon *daemontest.Daemon, id string) { daemon.EndTurn(id, "completed", "") }, noMessage},
		"interrupted": {func(daemon *daemontest.Daemon, id string) {
			daemon.Say(id, "Looking.")
			daemon.EndTurn(id, "interrupted", "")
		}, "The turn was interrupted.\n\nCodex last said:\n\nLooking."},
		"approval": {func(daemon *daemontest.Daemon, id string) {
			daemon.Request(id, daemontest.WaitingOnApproval, "item/commandExecution/requestApproval", `"reason":"![x](y)\u001b[2J","command":"echo `+"```"+`"`)
		}, "(?s)^..⚠ Waiting for your approval.*\n````sh\necho ```\n````\n.*`!\\[x\\]\\(y\\)`.*Open in terminal.*" + afterWait},
		"question": {func(daemon *daemontest.Daemon, id string) {
			daemon.Request(id, daemontest.WaitingOnUserInput, "item/tool/requestUserInput", `"questions":[{"question":"Which?","options":[{"label":"A"}]}]`)
		}, "(?s)^..⚠ Waiting for your answer.*`Which.`.*`A`.*" + afterWait},
		"unknown wait": {func(daemon *daemontest.Daemon, id string) {
			daemon.Request(id, daemontest.WaitingOnApproval, "item/future/request", `"a":1`)
		}, "(?s)^..⚠ Waiting for your approval.*" + afterWait},
	} {
		t.Run(name, func(t *testing.T) {
			d, daemon := newOpenDesk(t)
			got, err := d.askWhile(t.Context(), daemon, "", func() {
				if own := d.OwnTurns(); own != nil {
					t.Errorf("stopping the node is said to end %v", own)
				}
				c.turn(daemon, d.id)
			})
			if !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestReplyThatFailsOrOutlastsTheRequest(t *testing.T) {
	d, daemon := newOpenDesk(t)
	_, err := d.askWhile(t.Context(), daemon, "", func() { daemon.EndTurn(d.id, "failed", "No\nquota.") })
	wantError(t, err, request.CodeUnavailable, "the turn failed: No quota.")

	d, daemon = newOpenDesk(t)
	got, err := d.askWhile(t.Context(), daemon, `,"timeoutMs":1000`, func() {})
	if !strings.Contains(got, "still working after 1s") || daemon.Calls("turn/interrupt") != nil {
		t.Errorf("got %q, %v; want the turn left running", got, err)
	}

	d, daemon = newOpenDesk(t)
	got, err = d.askWhile(t.Context(), daemon, "", daemon.Stop)
	if !strings.Contains(got, "Codex has your message, but") {
		t.Errorf("after a restart: got %q, %v", got, err)
	}
}

func TestReplySaysWhyItWasNotSent(t *testing.T) {
	d, daemon := newOpenDesk(t)
	refused := func(words string) {
		t.Helper()
		_, err := d.ask(t.Context(), d.id, "hello", "")
		wantError(t, err, request.CodeUnavailable, "the message was not sent: "+words)
	}
	daemon.Set(d.id, daemontest.Active)
	refused("a turn is already running")
	daemon.Set(d.id, daemontest.WaitingOnApproval)
	refused("Codex is waiting for an approval")
	daemon.Set(d.id, daemontest.NotLoaded)
	refused("this thread is open in another Codex, an editor")

	daemon.Set(d.id, daemontest.Idle)
	d.catalog.Daemon = nil
	dials := len(daemon.Calls("connect"))
	refused("this thread is open in another Codex, and the node runs with --daemon=false")
	if len(daemon.Calls("connect")) != dials || daemon.Calls("turn/start") != nil {
		t.Error("the daemon was used after all")
	}
}

func TestAnUnconfirmedMessageIsNotCalledUnsent(t *testing.T) {
	d, daemon := newOpenDesk(t)
	daemon.Override("turn/start", func() string { return "" })
	_, err := d.askWhile(t.Context(), daemon, "", daemon.Stop)
	wantError(t, err, request.CodeUnavailable, "did not confirm the message")
}

func TestSendAndInterrupt(t *testing.T) {
	d, daemon := newOpenDesk(t)
	thread := fmt.Sprintf(`{"threadId":%q`, d.id)
	for _, action := range []string{"started", "steered"} {
		got, err := d.Send(t.Context(), []byte(thread+`,"text":"go"}`))
		if !strings.HasPrefix(string(got), `{"ok":true,`+thread[1:]+`,"turnId":"turn-1","action":"`+action+`"`) {
			t.Errorf("got %s, %v; want %s", got, err, action)
		}
	}
	got, err := d.Interrupt(t.Context(), fmt.Appendf(nil, `{"threadId":" %s"}`, strings.ToUpper(d.id)))
	if string(got) != `{"ok":true,`+thread[1:]+`,"turnId":"turn-1","action":"interrupted"}` {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = d.Interrupt(t.Context(), []byte(thread+"}"))
	wantError(t, err, request.CodeUnavailable, "no turn is running")

	closed := fmt.Sprintf(`{"threadId":%q`, d.codex.Add(storetest.Thread{}).ID)
	hidden := d.codex.Add(storetest.Thread{Source: "exec"}).ID
	defer d.codex.Hold(hidden)()
	daemon.Set(hidden, daemontest.Active)
	unlisted := fmt.Sprintf(`{"threadId":%q`, hidden)
	for _, c := range []struct{ params, code, words string }{
		{thread + `,"approvalPolicy":"never"`, request.CodeInvalid, "approvalPolicy"},
		{unlisted, request.CodeInvalid, "not a listed"},
		{closed, request.CodeUnavailable, "no Codex has this thread open"},
	} {
		_, err := d.Send(t.Context(), []byte(c.params+`,"text":"go"}`))
		wantError(t, err, c.code, c.words)
		_, err = d.Interrupt(t.Context(), []byte(c.params+"}"))
		wantError(t, err, c.code, c.words)
	}
	_, err = d.Send(t.Context(), []byte(thread+`,"text":" "}`))
	wantError(t, err, request.CodeInvalid, "text is required")
	if sent, ended := len(daemon.Calls("turn/start")), len(daemon.Calls("turn/interrupt")); sent != 2 || ended != 1 {
		t.Errorf("the daemon got %d messages and %d interruptions", sent, ended)
	}
}
