//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"codex-node/e2e/codex"
)

const detachKey = "\x1c" // Ctrl-\

// attach runs `codex-node attach`. Afterwards the shell prints its status, and
// whether the terminal's settings are as before.
func (w window) attach(thread string) {
	w.desk.t.Helper()
	w.run(fmt.Sprintf(`clear; was=$(stty -g); %q attach %s; echo "status $?"; [ "$was" = "$(stty -g)" ] && echo re''stored`,
		w.desk.node.Binary, thread))
}

func (w window) waitForShell(status int) {
	w.desk.t.Helper()
	w.desk.see(w, fmt.Sprint("status ", status), "restored")
	const modes = "alternate screen #{alternate_on}, cursor #{cursor_flag}, mouse #{mouse_any_flag}"
	if got, want := w.state(modes), "alternate screen 0, cursor 1, mouse 0"; got != want {
		w.desk.t.Errorf("attach left the terminal with %s, want %s", got, want)
	}
}

func TestAttachHandsOverBothWays(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		const prompt = "[hold] from the phone"
		d := pairedDesk(t, s)
		thread := d.thread("first")
		phone := d.open(thread, 60, 40)
		pid := d.terminalPid()
		d.submit(phone, prompt)
		d.see(phone, codex.Working)

		window := d.openWindow(110, 26)
		window.attach(thread[:len(thread)-4])
		d.wantTakenOver(phone)
		d.wantWholeScreen(window, 26, codex.Reply("first"), "› "+prompt, codex.Working)
		check(t, d.home.Model.Release(d.ctx))
		d.see(window, codex.Reply(prompt))
		d.waitStatus(thread, "idle")

		must(window.tmux("resize-window", "-x", "90", "-y", "44"))(t)
		d.wantWholeScreen(window, 44, codex.Reply("first"), codex.Reply(prompt))
		d.takeTurn(window, thread, "from the desk")

		phone = d.open(thread, 60, 40)
		window.waitForShell(0)
		d.see(window, takeoverNotice)
		d.wantWholeScreen(phone, 40, codex.Reply(prompt), codex.Reply("from the desk"))
		d.wantSameCodex(pid)
	})
}

func TestAttachStartsDetachesAndRejoins(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{})
	thread := d.thread("first")
	window := d.openWindow(100, 30)
	window.attach(thread)
	d.waitComposer(window)
	pid := d.terminalPid()
	d.takeTurn(window, thread, "second")

	check(t, window.Type(detachKey))
	window.waitForShell(0)

	window.attach(thread)
	d.wantWholeScreen(window, 30, codex.Reply("first"), codex.Reply("second"))
	d.wantSameCodex(pid)
	d.quit(window)
	window.waitForShell(0)
	d.waitNoTerminal()
}

func TestAttachRestoresTheTerminalWhenCodexOrTheNodeDies(t *testing.T) {
	t.Parallel()
	const killed = 128 + 9
	d := pairedDesk(t, setup{})
	thread := d.thread("first")
	window := d.openWindow(100, 30)
	window.attach(thread)
	d.waitComposer(window)
	d.home.Crash()
	window.waitForShell(killed)

	window.attach(thread)
	d.wantWholeScreen(window, 30, codex.Reply("first"))
	d.process.Kill()
	window.waitForShell(1)
	d.waitNoTerminal()
}
