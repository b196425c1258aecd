//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/e2e/screen"
	"codex-node/nodecmd"
)

func TestOpeningAThreadNeverGivesAnother(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]setup{"daemon": {daemon: true}, "no daemon": {}, "oldest": {codex: peers.OldestCodexVersion}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := pairedDesk(t, s)
			apples, beans := d.thread("about apples"), d.thread("about beans")
			for i, command := range []string{"/resume " + beans, "/new", "/fork"} {
				v := d.open(apples, 100, 30)
				d.see(v, codex.Reply("about apples"))
				d.submit(v, command)
				// The second browser comes at once, before Codex has acted on the command.
				other := d.openUnready(apples, 100, 30)
				d.see(other, codex.Reply("about apples"))
				if s.daemon || command != "/fork" { // a Codex that forks keeps both threads open
					d.takeTurn(other, apples, fmt.Sprint("for apples ", i))
				}

				// The first terminal is still its viewer's, and is found under its new thread.
				prompt := fmt.Sprint("elsewhere ", i)
				d.submitUntil(v, prompt, codex.Reply(prompt))
				moved := d.firstTerminalsThread()
				if moved == apples || strings.Contains(d.transcript(apples), prompt) {
					t.Fatalf("after %s the terminal is still on its first thread", command)
				}
				d.waitReply(moved, prompt)
				rejoined := d.open(moved, 100, 30)
				d.wantTakenOver(v)
				check(t, rejoined.Cancel(d.ctx))
				check(t, other.Cancel(d.ctx))
				d.waitNoTerminal()
			}
		})
	}
}

// submitUntil presses Enter until the text shows, since Codex ignores that key while it
// changes threads.
func (d *desk) submitUntil(on display, prompt, text string) {
	d.t.Helper()
	d.submit(on, prompt)
	eventually(d.t, func() error {
		err := screen.Shows(on.Text(), text)
		if err != nil {
			check(d.t, on.Type("\r"))
		}
		return err
	})
}

func (d *desk) nodeStatus() agent.Status {
	d.t.Helper()
	return must(control.Status(d.ctx, d.node.StateDir()))(d.t)
}

func (d *desk) firstTerminalsThread() (thread string) {
	d.t.Helper()
	eventually(d.t, func() error {
		terminals := d.nodeStatus().Terminals
		if len(terminals) == 0 || terminals[0].Thread == "" {
			return fmt.Errorf("the terminals are %+v", terminals)
		}
		thread = terminals[0].Thread
		return nil
	})
	return thread
}

// The oldest Codex prints the model's text as it is.
func TestTheModelCannotMoveATerminal(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{codex: peers.OldestCodexVersion})
	apples, beans := d.thread("about apples"), d.thread("about beans")
	title := "\x1b]0;" + beans[:29] + "...\a"
	d.home.Model.Script("forge", codex.Remark("look "+title+"\n"), codex.Hold(), codex.Answer("done"))
	v := d.open(apples, 100, 30)
	d.submit(v, "forge")
	eventually(t, func() error { return inOrder(v.Output(), title) })

	d.see(d.open(beans, 100, 30), codex.Reply("about beans"))
	check(t, d.home.Model.Release(d.ctx))
	d.see(v, "done")
}

func TestATurnAfterNewOutlivesItsViewerAndIsAtRisk(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]setup{"daemon": {daemon: true}, "no daemon": {}, "oldest": {codex: peers.OldestCodexVersion}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const prompt = "[hold] second"
			d := pairedDesk(t, s)
			first := d.thread("first")
			v := d.open(first, 100, 30)
			d.submit(v, "/new")
			must(d.process.WaitLog(d.ctx, `terminal left its thread`))(t)
			d.submitUntil(v, prompt, codex.Working)
			thread := d.firstTerminalsThread()
			d.waitStatus(thread, "active")
			check(t, v.Cancel(d.ctx))
			must(d.process.WaitLog(d.ctx, `terminal detached`))(t)

			want := []nodecmd.RunningTurn{{Thread: thread, Title: prompt, Where: "terminal"}}
			if s.daemon {
				want = nil
			}
			eventually(t, func() error {
				if got := d.nodeStatus().AtRisk; !slices.Equal(got, want) {
					return fmt.Errorf("at risk: %+v, want %+v", got, want)
				}
				return nil
			})
			check(t, d.home.Model.Release(d.ctx))
			d.waitReply(thread, prompt)
			d.waitNoTerminal()
		})
	}
}

func TestAWaitInATerminalIsSeenWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{asks: true})
	thread := d.thread("first")
	v := d.open(thread, 100, 30)
	wantName := func(want string) {
		t.Helper()
		eventually(t, func() error {
			if name := must(d.host.Row(d.ctx, thread))(t).Name; strings.HasPrefix(name, "⚠ ") != (want == "marked") {
				return fmt.Errorf("the row is named %q, want it %s", name, want)
			}
			return nil
		})
	}
	d.submit(v, "[approve true] [hold] second")
	d.see(v, codex.Justification)
	wantName("marked")
	check(t, v.Type("\r"))
	d.see(v, codex.Working)
	wantName("plain")
}

// Codex's settings let it start a daemon here, as they do by default.
func TestATerminalJoinsADaemonAndNeverStartsOne(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{daemon: true})
	thread := d.thread("first")
	open := func() view {
		v := d.openUnready(thread, 100, 30)
		d.waitComposer(v)
		return v
	}
	takeTurnAlone := func(v view, prompt string) {
		d.takeTurn(v, thread, prompt)
		d.terminalPid()
		if running := d.home.Processes(); slices.ContainsFunc(running, isServer) {
			t.Fatalf("%s: a daemon was started: %+v", prompt, running)
		}
		check(t, v.Cancel(d.ctx))
		d.waitNoTerminal()
	}
	takeTurnAlone(open(), "with no daemon")

	// Our terminal is the daemon's first client, and the desk's window comes second.
	d.startDaemon()
	v := open()
	local := must(d.home.OpenWindow(d.ctx, "resume", thread))(t)
	d.takeTurn(v, thread, "through the daemon")
	d.see(local, codex.Reply("through the daemon"))
	check(t, local.Close())
	check(t, v.Cancel(d.ctx))
	d.waitNoTerminal()

	d.home.Crash()
	d.waitStatus(thread, "notLoaded")
	takeTurnAlone(open(), "with a stale socket")

	// A node that may not connect takes the stale socket for a daemon, as any node does
	// when the daemon dies just after it has answered.
	check(t, d.process.Stop())
	d.waitOffline()
	d.run("--daemon=false")
	d.waitUsable()
	v = d.openUnready(thread, 100, 30)
	d.see(v, "1. Run without daemon this time")
	check(t, v.Type("\x1b[A"))
	d.see(v, "› 1. Run without daemon")
	check(t, v.Type("\r"))
	d.waitComposer(v)
	takeTurnAlone(v, "after a daemon that was not there")
}

func TestAThreadOpensAgainAfterItsTerminalsDaemonStopped(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{daemon: true})
	thread := d.thread("first")
	d.see(d.open(thread, 100, 30), codex.Reply("first"))
	must(proc.Output(d.home.Command(d.ctx, "app-server", "daemon", "stop")))(t)
	v := d.openUnready(thread, 100, 30)
	d.waitComposer(v)
	d.takeTurn(v, thread, "second")
}

func isServer(process proc.Entry) bool { return slices.Contains(process.Args, "app-server") }

// The oldest Codex fails on the answers of a new daemon, as when a desktop app started that.
func TestACodexThatCannotUseTheDaemonRunsWithout(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{codex: peers.OldestCodexVersion})
	thread := d.thread("first")
	start := d.home.Command(d.ctx, "app-server", "daemon", "start")
	start.Path = suite.codex[peers.CodexVersion].Binary
	must(proc.Output(start))(t)
	d.takeTurn(d.open(thread, 100, 30), thread, "second")
}

func TestCodexGetsTheVariablesOfALoginShell(t *testing.T) {
	t.Parallel()
	const prompt = `[sh echo "got $PROJECT_KEY, $SERVICE_KEY and ${OPENCLAW_GATEWAY_TOKEN:-no secret}" >~/seen] look`
	d := newDesk(t, everything)
	d.node.Env = []string{"SERVICE_KEY=the service's"}
	d.pair()
	profile := "echo Welcome\nexport PROJECT_KEY=\"the profile's\" OPENCLAW_GATEWAY_TOKEN=hush\n"
	check(t, os.WriteFile(filepath.Join(d.home.UserDir, ".bashrc"), []byte(profile), 0o600))
	wantSeen := func() {
		t.Helper()
		seen := filepath.Join(d.home.UserDir, "seen")
		check(t, inOrder(string(must(os.ReadFile(seen))(t)), "got the profile's, the service's and no secret"))
		check(t, os.Remove(seen))
	}

	v := d.show(must(d.host.StartTerminal(d.ctx, "~/project", prompt))(t), openclaw.StartCols, openclaw.StartRows)
	d.see(v, codex.Reply(prompt))
	wantSeen()
	must(d.host.Invoke(d.ctx, "codex.cli.session.resume", openclaw.Params{"sessionId": d.thread("first"), "prompt": prompt}))(t)
	wantSeen()
}
