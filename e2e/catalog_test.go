//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/e2e/sample"
)

func TestTranscriptsShowTheWork(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := pairedDesk(t, s)
		threads := must(sample.Write(d.ctx, d.home))(t)
		for thread, parts := range map[string][]string{
			threads.Fix: {
				"<toolCall>", "node test/retry.mjs", "exit code 1", "FAIL  attempt 12",
				"<userMessage> Uploads stall", "<reasoning>", "Looking at the backoff",
				"<toolCall>", "src/retry.mjs", "```diff", "+const MAX_MS = 30_000;",
				"<toolCall>", "ok    attempt 12", "<agentMessage> The delay doubled",
			},
			threads.Legacy:   {"<userMessage> Give", "ls src test", "retry.mjs", "README.md", "+# uploader", "<agentMessage> I added"},
			threads.Research: {"exponential backoff with jitter", "full jitter", "Now simulate", "The model is at capacity"},
		} {
			check(t, inOrder(d.transcript(thread), parts...))
			whole, singly := must(d.host.Transcript(d.ctx, thread, 50))(t), must(d.host.Transcript(d.ctx, thread, 1))(t)
			if diff := cmp.Diff(whole, singly); diff != "" {
				t.Errorf("read one item at a time, the transcript differs:\n%s", diff)
			}
		}
		if running := d.home.Processes(); len(running) > 0 {
			t.Errorf("reading started Codex: %q", running[0].Args)
		}
	})
}

// Nothing here waits: what Codex has committed is in the very next answer.
func TestListFollowsCodex(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := pairedDesk(t, s)
		d.wantTitles(nil) // Codex has never run here
		ids := must(d.home.Record(d.ctx,
			codex.Thread{Name: "Größe prüfen", Prompts: []string{"one"}},
			codex.Thread{Name: "Older format", Legacy: true, Prompts: []string{"two"}},
			codex.Thread{Prompts: []string{"Named by\nits first message"}},
		))(t)
		d.wantTitles(nil, "Named by its first message", "Older format", "Größe prüfen")
		d.wantTitles(openclaw.Params{"search": "PRÜFEN"}, "Größe prüfen")

		first := must(d.host.List(d.ctx, openclaw.Params{"limitPerHost": 2}))(t)
		d.wantTitles(openclaw.Params{"cursors": openclaw.Params{d.host.HostID(): first.NextCursor}}, "Größe prüfen")

		must(proc.Output(d.home.Command(d.ctx, "exec", "--skip-git-repo-check", "not interactive")))(t)
		server := must(d.home.AppServer(d.ctx))(t)
		defer server.Close()
		check(t, server.Call("thread/name/set", codex.Params{"threadId": ids[2], "name": "Renamed"}, nil))
		check(t, server.Call("thread/archive", codex.Params{"threadId": ids[1]}, nil))
		d.wantTitles(nil, "Renamed", "Größe prüfen")

		_, err := d.host.Read(d.ctx, ids[1], 20, "")
		if err == nil || strings.Contains(err.Error(), d.home.UserDir) {
			t.Errorf("reading an archived thread: %v, want a refusal with no path in it", err)
		}
	})
}

func (d *desk) wantTitles(params openclaw.Params, want ...string) {
	d.t.Helper()
	var got []string
	for _, row := range must(d.host.List(d.ctx, params))(d.t).Rows {
		got = append(got, row.Name)
	}
	if !slices.Equal(got, want) {
		d.t.Errorf("with %v the list is %q, want %q", params, got, want)
	}
}

// The Codex here is one that the user started, of which the node knows nothing.
func TestStatusFollowsALocalCodex(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s setup) {
		d := pairedDesk(t, s)
		d.followStatus()
	})
}

func TestOldestCodex(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{codex: peers.OldestCodexVersion})
	d.followStatus()

	thread := d.thread("[sh echo 6 times 7 is $((6*7))] a command")
	check(t, inOrder(d.transcript(thread), "<toolCall>", "6 times 7 is 42", codex.Reply("a command")))
	d.takeTurn(d.open(thread, 100, 30), thread, "through the Gateway")
}

func (d *desk) followStatus() {
	d.t.Helper()
	thread := d.thread("first")
	d.waitStatus(thread, "notLoaded")

	local := d.openWindow(100, 30)
	local.run("codex resume " + thread)
	d.waitComposer(local)
	d.waitStatus(thread, "idle")
	d.wantDaemon()

	d.submit(local, "[hold] second")
	d.waitStatus(thread, "active")
	check(d.t, inOrder(d.cli("threads"), "active"))
	turns := must(d.host.Invoke(d.ctx, "codex.appServer.thread.turns.list.v1", openclaw.Params{"threadId": thread}))(d.t)
	check(d.t, inOrder(string(turns), `"inProgress"`))
	check(d.t, d.home.Model.Release(d.ctx))
	d.waitStatus(thread, "idle")

	d.submit(local, "[hold] third")
	d.waitStatus(thread, "active")
	d.home.Crash()
	d.waitStatus(thread, "notLoaded")
}

// wantDaemon checks that Codex's daemon is running if, and only if, the setup asks for it.
func (d *desk) wantDaemon() {
	d.t.Helper()
	running := slices.ContainsFunc(d.home.Processes(), func(e proc.Entry) bool { return slices.Contains(e.Args, "--managed-daemon") })
	if running != d.daemon {
		d.t.Fatalf("Codex's daemon is running: %t, want %t", running, d.daemon)
	}
}
