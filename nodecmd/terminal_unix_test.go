//go:build unix

package nodecmd

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/pty"
	"codex-node/pty/ptytest"
	"codex-node/store/storetest"
)

func TestABlockedLogHoldsNothingUp(t *testing.T) {
	home, codex := storetest.New(t), filepath.Join(t.TempDir(), "codex")
	if err := os.WriteFile(codex, []byte("#!/bin/sh\necho pid=$$.; while read x; do echo got $x; done\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	unread, log := io.Pipe()
	n := newNode(t, Options{CodexHome: home.Dir, Codex: codex, Log: slog.New(slog.NewTextHandler(log, nil))})
	defer unread.Close()
	open := func(id string) (*pty.Viewer, *ptytest.Screen) {
		viewer := pty.NewViewer("test")
		if err := n.Attach(t.Context(), id, pty.Size{Cols: 80, Rows: 24}, viewer); err != nil {
			t.Fatal(err)
		}
		return viewer, ptytest.NewScreen(t, viewer.Read)
	}

	id := home.Add(storetest.Thread{}).ID
	for range 300 { // each takeover logs two lines, so the queue overflows
		open(id)
	}
	first, firstScreen := open(id)
	first.Input([]byte("a key\n"))
	firstScreen.Await("got a key")

	other, otherScreen := open(home.Add(storetest.Thread{}).ID)
	other.Input([]byte("another\n"))
	otherScreen.Await("got another")
	page, err := n.listThreads(t.Context(), nil)
	if strings.Count(string(page), `"idle"`) != 2 || len(n.Terminals()) != 2 {
		t.Errorf("listed %s, %v, with %+v", page, err, n.Terminals())
	}
	other.Leave(pty.Closed)
	ptytest.AwaitGone(t, otherScreen.PID("pid"))
	n.Close()
	firstScreen.Await("ended because the node is stopping")
}
