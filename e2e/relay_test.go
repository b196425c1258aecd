//go:build e2e

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/link"
	"codex-node/agent/link/linktest"
	"codex-node/agent/relay"
	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
)

// A new Gateway lets a device on loopback in unasked, and gives the shared secret
// alone an administrator's rights there. The relay dials from loopback.
func TestRelayGivesNobodyMoreThanTheyHad(t *testing.T) {
	t.Parallel()
	d := newDesk(t, setup{relay: true, server: ownServer(t, openclaw.Options{DistrustRelay: true, ApproveLocalDevices: true})})
	d.node.Env = []string{"OPENCLAW_GATEWAY_TOKEN=" + d.gateway.Token}
	address := must(relay.ParseAddress(d.linkFlags()[1]))(t)

	d.run(d.linkFlags()...)
	must(d.process.WaitLog(d.ctx, `proxy_attribution_required.*openclaw config set gateway.trustedProxies`))(t)
	check(t, d.process.Stop())
	if known, err := d.operator.Node(d.ctx, d.name); err == nil {
		t.Fatalf("the node got past a Gateway that does not trust the relay: %+v", known)
	}

	_, refusal := relay.Dial(d.ctx, address)
	_, fix, _ := strings.Cut(fmt.Sprint(refusal), "openclaw ")
	must(d.gateway.CLI(d.ctx, strings.Fields(strings.ReplaceAll(fix, "'", ""))...))(t)
	eventually(t, func() error { // the Gateway restarts itself
		conn, err := relay.Dial(d.ctx, address)
		if err != nil {
			return err
		}
		return conn.Close()
	})

	d.reconnectOperator()
	for _, role := range []string{`"role":"operator",`, ``, `"role":"node","role":"operator",`, `"role":"node",`} {
		answer, err := d.connectAsAdministrator(address, role)
		if _, refused := errors.AsType[*link.SetupError](err); !refused {
			t.Errorf("with %s the relay passed it on: %s, %v", role, answer, err)
		}
	}

	d.run(d.linkFlags()...)
	for _, approval := range []struct {
		kind    openclaw.Approval
		printed string
	}{{openclaw.DeviceApproval, "openclaw devices approve"}, {openclaw.CommandsApproval, "openclaw nodes approve"}} {
		must(d.process.WaitLog(d.ctx, approval.printed))(t)
		if _, err := d.operator.Host(d.ctx, d.name); err == nil {
			t.Fatalf("the node is usable before %s", approval.printed)
		}
		check(t, d.operator.Approve(d.ctx, approval.kind, d.name))
	}
	d.waitUsable()
	if !strings.HasPrefix(d.host.RemoteIP, "198.18.") {
		t.Errorf("the Gateway sees the node at %q", d.host.RemoteIP)
	}
}

func (d *desk) reconnectOperator() {
	d.t.Helper()
	eventually(d.t, func() (err error) {
		d.operator, err = d.gateway.Operator(d.ctx)
		return err
	})
	d.t.Cleanup(d.operator.Close)
}

// connectAsAdministrator sends what works on the Gateway's own port, with the right secret.
func (d *desk) connectAsAdministrator(address relay.Address, role string) (answer []byte, err error) {
	conn := must(relay.Dial(d.ctx, address))(d.t)
	defer conn.Close()
	must(conn.Read())(d.t) // the challenge
	connect := fmt.Appendf(nil, `{"type":"req","id":"1","method":"connect","params":{"minProtocol":4,"maxProtocol":4,%s"scopes":["operator.admin"],
		"auth":{"token":%q},"client":{"id":"gateway-client","mode":"backend","version":"1.0.0","platform":"linux"}}}`, role, d.gateway.Token)
	check(d.t, conn.Write(link.Message{Parts: [][]byte{connect}}))
	return conn.Read()
}

func TestRelayedPageAndTerminalOutliveEachFailure(t *testing.T) {
	t.Parallel()
	server := ownServer(t, openclaw.Options{})
	d := pairedDesk(t, setup{relay: true, server: server, shape: linktest.Shape{Up: 500_000, RoundTrip: 40 * time.Millisecond}})
	relayProcess := must(server.relay())(t)

	var essay strings.Builder // some five seconds of that link
	for essay.Len() < 500_000 {
		fmt.Fprintln(&essay, rand.Text())
	}
	d.home.Model.Script("write at length", codex.Answer(essay.String()+"The end."))
	long, thread := d.thread("write at length"), d.thread("first")
	readPage := func(host *openclaw.Host) error {
		page, err := host.Invoke(d.ctx, "codex.appServer.thread.turns.list.v1", openclaw.Params{"threadId": long})
		if text, _ := json.Marshal(essay.String()); err == nil && !strings.Contains(string(page), strings.Trim(string(text), `"`)) {
			t.Errorf("a page of %d bytes arrived without the whole answer", len(page))
		}
		return err
	}

	v := d.open(thread, 100, 30)
	pid := d.terminalPid()
	for _, failure := range []struct {
		name       string
		fail, mend func()
	}{
		{"link", d.link.Cut, func() {}},
		{"relay", func() { relayProcess.Kill() }, func() { check(t, relayProcess.Start(d.ctx)) }},
		{"Gateway", func() { d.gateway.Kill() }, func() { check(t, d.gateway.Start(d.ctx)); d.reconnectOperator() }},
	} {
		prompt := "[hold] without the " + failure.name
		d.submit(v, prompt)
		d.waitStatus(thread, "active")

		read, before := make(chan error, 1), d.link.BytesUp()
		go func(host *openclaw.Host) { read <- readPage(host) }(d.host)
		eventually(t, func() error {
			if d.link.BytesUp() < before+50_000 {
				return errors.New("the page has not started")
			}
			return nil
		})
		failure.fail()
		if <-read == nil {
			t.Errorf("the page arrived although the %s failed in the middle of it", failure.name)
		}
		failure.mend()

		d.waitUsable()
		v = d.open(thread, 100, 30)
		d.wantSameCodex(pid)
		check(t, d.home.Model.Release(d.ctx))
		d.see(v, codex.Reply(prompt))
		d.waitStatus(thread, "idle")
	}
	check(t, readPage(d.host))
}
