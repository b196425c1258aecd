//go:build e2e

package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
)

var defaultCommands = []string{
	"codex.appServer.thread.turns.list.v1", "codex.appServer.threads.list.v1",
	"codex.sessionCatalog.transcript.read.v1", "codex.terminal.resume.v1",
}

// The whole main job, with each approval given as a person gives it.
func TestPairBySecretThenListReadAndTakeATurn(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := newDesk(t, s)
		thread := d.thread("first question")
		d.node.Env = []string{"OPENCLAW_GATEWAY_TOKEN=" + d.gateway.Token}
		d.run(d.linkFlags()...)

		printed := must(d.process.WaitLog(d.ctx, `openclaw (devices approve [0-9a-f-]{36})`))(t)
		d.waitReport("approval 1 of 2", printed[0])
		must(d.gateway.CLI(d.ctx, strings.Fields(printed[1])...))(t)

		must(d.process.WaitLog(d.ctx, `openclaw nodes approve`))(t)
		d.waitReport("approval 2 of 2", "openclaw nodes approve")
		var pending []openclaw.Request
		check(t, json.Unmarshal([]byte(must(d.gateway.CLI(d.ctx, "nodes", "pending", "--json"))(t)), &pending))
		ours := slices.IndexFunc(pending, func(r openclaw.Request) bool { return r.Name == d.name })
		if ours < 0 {
			t.Fatalf("the node is not among those pending: %+v", pending)
		}
		must(d.gateway.CLI(d.ctx, "nodes", "approve", pending[ours].ID))(t)

		d.waitUsable()
		d.wantCommands(defaultCommands...)
		d.waitReport("connected and usable", "version "+peers.GatewayVersion)
		d.cli("doctor")
		d.waitStatus(thread, "notLoaded")
		d.waitReply(thread, "first question")
		v := d.open(thread, 100, 30)
		d.see(v, codex.Reply("first question"))
		d.takeTurn(v, thread, "second question")

		d.wantNowhere(d.gateway.Token)
		d.restartBare()
		d.waitReply(thread, "second question")
	})
}

func TestPairBySetupCode(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := newDesk(t, s)
		thread, code := d.thread("a question"), d.setupCode()
		d.run(d.pairFlags(code)...)
		d.waitUsable()
		d.wantCommands(defaultCommands...)
		d.waitReply(thread, "a question")
		d.wantNowhere(code)

		// A script or a shell history may well repeat the spent code.
		check(t, d.process.Stop())
		d.waitOffline()
		d.run(d.pairFlags(code)...)
		d.waitUsable()

		d.restartBare()
		d.waitReply(thread, "a question")
	})
}

func TestPairByJoinURL(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := newDesk(t, s)
		thread := d.thread("a question")
		var minted struct {
			URL string `json:"joinUrl"`
		}
		check(t, json.Unmarshal([]byte(must(d.gateway.CLI(d.ctx, "devices", "join-code", "--json"))(t)), &minted))
		d.run(d.pairFlags(minted.URL)...)
		d.waitUsable()
		d.waitReply(thread, "a question")
		d.restartBare()
	})
}

func TestPairByPasswordOverPinnedTLS(t *testing.T) {
	t.Parallel()
	d := newDesk(t, setup{server: ownServer(t, openclaw.Options{TLS: true, Password: true})})
	thread := d.thread("a question")
	d.node.Env = []string{"OPENCLAW_GATEWAY_PASSWORD=" + d.gateway.Token}

	d.run(append(d.linkFlags(), "--tls", "--tls-fingerprint", strings.Repeat("ab", 32))...)
	must(d.process.WaitLog(d.ctx, `fingerprint`))(t)
	d.process.Kill()
	if pending := must(d.operator.Pending(d.ctx, openclaw.DeviceApproval))(t); len(pending) > 0 {
		t.Fatalf("the node spoke to a Gateway with the wrong certificate: %+v", pending)
	}

	d.run(append(d.linkFlags(), "--tls", "--tls-fingerprint", must(d.gateway.Fingerprint())(t))...)
	check(t, d.operator.Approve(d.ctx, openclaw.DeviceApproval, d.name))
	check(t, d.operator.Approve(d.ctx, openclaw.CommandsApproval, d.name))
	d.waitUsable()
	d.wantNowhere(d.gateway.Token)
	d.restartBare()
	d.waitReply(thread, "a question")
}

func TestWrongSecretIsExplained(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := newDesk(t, s)
		d.node.Env = []string{"OPENCLAW_GATEWAY_TOKEN=mistyped"}
		d.run(d.linkFlags()...)
		must(d.process.WaitLog(d.ctx, `OPENCLAW_GATEWAY_TOKEN`))(t)
		if known, err := d.operator.Node(d.ctx, d.name); err == nil {
			t.Errorf("the Gateway knows the node: %+v", known)
		}
	})
}

// A dropped link would keep a terminal with a running turn. Losing the pairing must not.
func TestLosingThePairingEndsTerminals(t *testing.T) {
	t.Parallel()
	for method, params := range map[string]func(id string) openclaw.Params{
		"device.token.revoke": func(id string) openclaw.Params { return openclaw.Params{"deviceId": id, "role": "node"} },
		"node.pair.remove":    func(id string) openclaw.Params { return openclaw.Params{"nodeId": id} },
	} {
		t.Run(method, func(t *testing.T) {
			overBothLinks(t, setup{}, func(t *testing.T, s setup) {
				d := pairedDesk(t, s)
				v := d.open(d.thread("first"), 100, 30)
				d.submit(v, "[hold] second")
				d.see(v, codex.Working)
				d.terminalPid()

				check(t, d.operator.Call(d.ctx, method, params(d.host.ID), nil))
				d.ended(v)
				d.waitNoTerminal()
			})
		})
	}
}

// restartBare runs the node again with no flag and no secret, as its service would.
func (d *desk) restartBare() {
	d.t.Helper()
	before := d.host.ID
	check(d.t, d.process.Stop())
	d.waitNoTerminal()
	d.waitOffline()
	d.node.Env = nil
	d.runBare()
	d.waitUsable()
	if d.host.ID != before {
		d.t.Fatalf("the node came back as %s, want %s", d.host.ID, before)
	}
}

func (d *desk) wantCommands(want ...string) {
	d.t.Helper()
	want = slices.Sorted(slices.Values(want))
	if got := slices.Sorted(slices.Values(d.host.Commands)); !slices.Equal(got, want) {
		d.t.Errorf("the node's commands are %q, want %q", got, want)
	}
}

// waitReport waits until `codex-node status` says those things.
func (d *desk) waitReport(parts ...string) {
	d.t.Helper()
	eventually(d.t, func() error { return inOrder(d.cli("status"), parts...) })
}

// wantNowhere checks that a secret is not in the node's log, its files, or Codex's environment.
func (d *desk) wantNowhere(secret string) {
	d.t.Helper()
	if strings.Contains(d.process.Log(), secret) {
		d.t.Error("the secret is in the node's log")
	}
	for _, entry := range d.home.Processes() {
		if strings.Contains(strings.Join(entry.Env, " "), secret) {
			d.t.Error("the secret is in Codex's environment")
		}
	}
	check(d.t, filepath.WalkDir(d.node.StateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(secret)) {
			d.t.Errorf("the secret is in %s", path)
		}
		return err
	}))
}
