package agent_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"codex-node/agent"
	"codex-node/agent/gatewaytest"
	"codex-node/store/storetest"
)

func (d *desk) wantFailure(err error, code, says string) {
	d.t.Helper()
	if failure, ok := errors.AsType[*gatewaytest.Failure](err); !ok || failure.Code != code || !strings.Contains(failure.Message, says) {
		d.t.Errorf("got %v, want %s with %q", err, code, says)
	}
}

func (d *desk) wantList(node *gatewaytest.Node) {
	d.t.Helper()
	if page, err := node.Call(d.ctx, listCommand, `{"agentId":"main"}`); err != nil || !strings.Contains(string(page), d.thread.ID) {
		d.t.Errorf("got %s, %v", page, err)
	}
}

func TestRefusals(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	node := d.paired()
	for _, command := range []string{"system.run", "terminal.upload", "codex.terminal.start.v1", "codex.cli.session.resume"} {
		_, err := node.Call(d.ctx, command, `{}`)
		d.wantFailure(err, "INVALID_REQUEST", "not declared")
	}
	_, err := node.Call(d.ctx, listCommand, `{"limit":0}`)
	d.wantFailure(err, "INVALID_REQUEST", "limit")
	_, err = node.Call(d.ctx, resumeCommand, `{"threadId":"--last"}`)
	d.wantFailure(err, "INVALID_REQUEST", "threadId")
}

func TestStrangeFramesAreIgnored(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	node := d.paired()
	for _, frame := range []string{
		`not JSON`, `[]`, `{"type":"req","id":7}`, `{"type":"res","id":"999","ok":false}`, `{"type":"event","event":"new","payload":"\ud83d","more":{}}`,
		`{"type":"event","event":"node.invoke.request","payload":7}`, `{"type":"event","event":"node.invoke.request"}`,
		`{"type":"event","event":"node.invoke.request","payload":{"id":"x","command":"` + listCommand + `","paramsJSON":null,"new":1}}`,
		`{"type":"event","event":"node.invoke.input","payload":{"id":"x","payloadJSON":"{"}}`,
		`{"type":"event","event":"node.invoke.cancel","payload":{"invokeId":"none"}}`,
	} {
		node.Send(frame)
	}
	d.wantList(node)
}

func TestNoFrameExceedsTheGatewaysLimit(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{MaxPayload: 64 << 10}, "")
	d.home.AddTurn(d.thread.ID, storetest.Turn{Prompt: "go", Reply: strings.Repeat("long ", 20_000)})
	node := d.paired()
	_, err := node.Call(d.ctx, turnsCommand, `{"threadId":"`+d.thread.ID+`"}`)
	d.wantFailure(err, "UNAVAILABLE", "larger than this Gateway accepts")
	d.wantList(node)
}

func TestAFloodIsAnsweredOrRefused(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	node := d.paired()
	d.reaches(agent.Ready)
	var calls []*gatewaytest.Invoke
	for range 1200 {
		calls = append(calls, node.Start(turnsCommand, `{"threadId":"`+d.thread.ID+`"}`))
	}
	for _, call := range calls {
		if _, err := call.Result(d.ctx); err != nil {
			d.wantFailure(err, "UNAVAILABLE", "too many requests")
		}
	}
	d.wantList(node)
}

// withLargePage leaves a large page unacknowledged, so that the next one must wait.
func withLargePage(t *testing.T) (d *desk, node *gatewaytest.Node, first *gatewaytest.Invoke, params string) {
	d = newDesk(t, gatewaytest.Options{}, "")
	large := d.home.Add(storetest.Thread{Name: "Large"})
	d.home.AddTurn(large.ID, storetest.Turn{Prompt: "go", Reply: strings.Repeat("long ", 500_000)})
	node = d.paired()
	params = `{"threadId":"` + large.ID + `"}`
	first = node.StartHolding(turnsCommand, params)
	_, err := first.Result(d.ctx)
	d.check(err)
	return d, node, first, params
}

func TestASmallReadPassesLargeOnesThatWait(t *testing.T) {
	d, node, first, params := withLargePage(t)
	var waiting []*gatewaytest.Invoke
	for range 6 {
		waiting = append(waiting, node.Start(turnsCommand, params))
	}
	_, err := node.Call(d.ctx, turnsCommand, `{"threadId":"`+d.thread.ID+`"}`)
	d.check(err)
	for _, call := range waiting {
		if seen, _ := call.Until(d.ctx, func(gatewaytest.Progress) bool { return true }); seen.Done {
			t.Fatalf("a second large page did not wait: %v", seen.Failure)
		}
	}
	first.Acknowledge(0)
	for _, call := range waiting {
		if page, err := call.Result(d.ctx); err != nil || len(page) < 2_500_000 {
			t.Errorf("got %d bytes, %v", len(page), err)
		}
	}
	if log := d.log.String(); strings.Contains(log, "ERROR") {
		t.Errorf("waiting was logged as a failure:\n%s", log)
	}
}

func TestARequestTimesOut(t *testing.T) {
	d, node, first, params := withLargePage(t)
	_, err := node.StartWithTimeout(turnsCommand, params, 20*time.Millisecond).Result(d.ctx)
	d.wantFailure(err, "UNAVAILABLE", "timed out")
	first.Acknowledge(0)
	_, err = node.Call(d.ctx, turnsCommand, params)
	d.check(err)
}
