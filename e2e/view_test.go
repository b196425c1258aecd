//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
	"codex-node/e2e/screen"
)

// A display is anywhere that Codex's terminal can be seen and typed into.
type display interface {
	Text() string
	Type(keys string) error
}

// A view is a terminal that the operator has open.
type view struct {
	*openclaw.Terminal
	*screen.Screen
}

func (d *desk) show(terminal *openclaw.Terminal, cols, rows int) view {
	// The Gateway holds only so many terminals. This one may have ended already.
	d.t.Cleanup(func() { _ = terminal.Cancel(context.WithoutCancel(d.ctx)) })
	return view{terminal, screen.New(terminal, cols, rows)}
}

// startDaemon starts Codex's daemon if the setup asks for one, since our terminals never do.
func (d *desk) startDaemon() {
	d.t.Helper()
	if d.daemon && !slices.ContainsFunc(d.home.Processes(), isServer) {
		must(proc.Output(d.home.Command(d.ctx, "app-server", "daemon", "start")))(d.t)
	}
}

// open resumes a thread through the Gateway, and waits until Codex takes input.
func (d *desk) open(thread string, cols, rows int) view {
	d.t.Helper()
	d.startDaemon()
	v := d.openUnready(thread, cols, rows)
	d.waitComposer(v)
	return v
}

// openUnready only asks for a thread's terminal.
func (d *desk) openUnready(thread string, cols, rows int) view {
	d.t.Helper()
	return d.show(must(d.host.OpenTerminal(d.ctx, thread, cols, rows))(d.t), cols, rows)
}

// see waits until the display shows all the texts at once.
func (d *desk) see(on display, texts ...string) {
	d.t.Helper()
	eventually(d.t, func() error { return screen.Shows(on.Text(), texts...) })
}

// waitComposer waits for the footer that Codex draws once the thread is open.
func (d *desk) waitComposer(on display) {
	d.t.Helper()
	eventually(d.t, func() error { return screen.Shows(strings.ToLower(on.Text()), codex.ModelName) })
}

// submit types a prompt and presses Enter.
func (d *desk) submit(on display, prompt string) {
	d.t.Helper()
	check(d.t, on.Type(prompt))
	d.see(on, prompt)
	// Codex takes an Enter close behind fast typing for part of a paste. Any other key ends that.
	check(d.t, on.Type(endKey))
	check(d.t, on.Type("\r"))
}

const endKey = "\x1b[F"

// takeTurn has Codex answer a prompt, on the display and then in the transcript.
func (d *desk) takeTurn(on display, thread, prompt string) {
	d.t.Helper()
	d.submit(on, prompt)
	d.see(on, codex.Reply(prompt))
	d.waitReply(thread, prompt)
	d.waitStatus(thread, "idle")
}

// ended waits for the end of a view and its last output.
func (d *desk) ended(v view) openclaw.Exit {
	d.t.Helper()
	exit := must(v.Terminal.Wait(d.ctx))(d.t)
	<-v.Done()
	return exit
}

// terminalPids are the Codex processes that draw a terminal, as opposed to serving one.
func (d *desk) terminalPids() []int {
	var pids []int
	for _, entry := range d.home.Processes() {
		if !isServer(entry) {
			pids = append(pids, entry.Pid)
		}
	}
	return pids
}

// terminalPid is the one Codex process that draws a terminal.
func (d *desk) terminalPid() int {
	d.t.Helper()
	var pids []int
	eventually(d.t, func() error { // a command that Codex has forked looks like Codex for a moment
		pids = d.terminalPids()
		if len(pids) != 1 {
			return fmt.Errorf("want one Codex terminal, have %v", pids)
		}
		return nil
	})
	return pids[0]
}

// wantSameCodex checks that the terminal is still drawn by that process, and by no other.
func (d *desk) wantSameCodex(pid int) {
	d.t.Helper()
	if now := d.terminalPid(); now != pid {
		d.t.Fatalf("Codex is process %d, want the same as before, %d", now, pid)
	}
}

func (d *desk) waitNoTerminal() {
	d.t.Helper()
	eventually(d.t, func() error {
		if len(d.terminalPids()) > 0 {
			return errors.New("a Codex terminal is still running")
		}
		return nil
	})
}
