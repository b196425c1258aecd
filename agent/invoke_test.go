package agent_test

import (
	"errors"
	"strings"
	"testing"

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
