//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"

	creack "github.com/creack/pty"
	"golang.org/x/term"

	"codex-node/store/storetest"
)

// deskWindow is a terminal window with attach running in it.
type deskWindow struct {
	*nodeHost
	cmd           *exec.Cmd
	master, slave *os.File
	cooked        *term.State
	shown         string
}

func (h *nodeHost) attach(thread string) *deskWindow {
	master, slave, err := creack.Open()
	h.check(err)
	h.t.Cleanup(func() { slave.Close(); master.Close() })
	h.check(creack.Setsize(master, &creack.Winsize{Cols: 90, Rows: 25}))
	w := &deskWindow{nodeHost: h, cmd: h.command("codex-node", "attach", thread), master: master, slave: slave}
	w.cooked, err = term.GetState(int(slave.Fd()))
	h.check(err)
	w.cmd.Stdin, w.cmd.Stdout, w.cmd.Stderr = slave, slave, slave
	h.check(w.cmd.Start())
	return w
}

// shows reads past the text, and returns what came before it.
func (w *deskWindow) shows(text string) (before string) {
	w.t.Helper()
	for buf := make([]byte, 4096); !strings.Contains(w.shown, text); {
		n, err := w.master.Read(buf)
		w.check(err)
		w.shown += string(buf[:n])
	}
	before, w.shown, _ = strings.Cut(w.shown, text)
	return before
}

func (w *deskWindow) press(keys string) {
	_, err := w.master.WriteString(keys)
	w.check(err)
}

func (w *deskWindow) exitsRestored(status int) {
	w.t.Helper()
	_ = w.cmd.Wait() // the status is checked below
	now, err := term.GetState(int(w.slave.Fd()))
	if got := w.cmd.ProcessState.ExitCode(); got != status || err != nil || !reflect.DeepEqual(now, w.cooked) {
		w.t.Errorf("status %d, want %d; the terminal is %v, was %v (%v)", got, status, now, w.cooked, err)
	}
}

func TestAttach(t *testing.T) {
	const pasteOff = "\x1b[?2004l"
	h := newNodeHost(t)
	if runtime.GOOS == "linux" { // there, a state folder may be too deep for a socket's address
		h.stateDir = filepath.Join(h.stateDir, strings.Repeat("deep/", 25))
	}
	thread := h.home.Add(storetest.Thread{Cwd: t.TempDir()})
	// codex is the shell, so the script is named for its first argument.
	script := `printf '\033[?2004h'; stty -echo; echo ready; n=0; while read word; do n=$((n+1)); echo "line $n at $(stty size);"; done; exit 7`
	h.check(os.WriteFile(filepath.Join(thread.Cwd, "resume"), []byte(script), 0o600))

	w := h.attach(thread.ID)
	w.shows("not running")
	w.exitsRestored(1)

	kill := h.run("--codex", "/bin/sh")
	node := h.connected()
	w = h.attach("ffff")
	w.shows("ffff")
	w.exitsRestored(1)

	w = h.attach(strings.ToUpper(thread.ID[:8]))
	w.shows("ready")
	w.press("a\r")
	w.shows("line 1 at 25 90;")
	h.check(creack.Setsize(w.master, &creack.Winsize{Cols: 70, Rows: 20}))
	h.check(w.cmd.Process.Signal(syscall.SIGWINCH))
	h.until("the new size", func() bool {
		w.press("a\r")
		return strings.HasSuffix(w.shows(";"), " at 20 70")
	})
	w.press("\x1b[92;5u")
	w.shows(pasteOff)
	w.shows("detached")
	w.exitsRestored(0)

	w = h.attach(thread.ID)
	w.shows("line 1")
	browser := node.Start("codex.terminal.resume.v1", `{"threadId":"`+thread.ID+`"}`)
	w.shows("opened somewhere else")
	w.exitsRestored(0)

	w = h.attach(thread.ID)
	_, err := browser.Shows(h.ctx, "opened somewhere else")
	h.check(err)
	w.shows("line 1")
	h.check(w.cmd.Process.Signal(syscall.SIGTERM))
	w.shows(pasteOff)
	w.exitsRestored(0)

	w = h.attach(thread.ID)
	w.shows("line 1")
	w.press("\x04")
	w.exitsRestored(7)

	w = h.attach(thread.ID)
	w.shows("ready")
	kill()
	w.shows(pasteOff)
	w.shows("the node stopped")
	w.exitsRestored(1)
}
