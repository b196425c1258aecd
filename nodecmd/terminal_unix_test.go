//go:build unix

package nodecmd

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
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

func TestOnlyANodeThatRunsCodexLogsIn(t *testing.T) {
	for _, readOnly := range []bool{false, true} {
		userHome := t.TempDir()
		profile := "echo $OPENCLAW_GATEWAY_TOKEN >~/ran; export KEY=mine CF_ACCESS_CLIENT_SECRET=hush"
		if err := os.WriteFile(filepath.Join(userHome, ".profile"), []byte(profile), 0o600); err != nil {
			t.Fatal(err)
		}
		env := []string{"HOME=" + userHome, "SHELL=/bin/sh", "OPENCLAW_GATEWAY_TOKEN=hush"}
		n := newNode(t, Options{Codex: "codex", Env: env, Surface: Surface{ReadOnly: readOnly}})
		if !readOnly {
			ptytest.AwaitFile(t, filepath.Join(userHome, "ran"))
			ptytest.Eventually(t, "the login", func() bool { return slices.Contains(n.environment(t.Context()), "KEY=mine") })
			if got := n.shellCommand(t.Context(), "true").Env; strings.Contains(strings.Join(got, " "), "hush") {
				t.Errorf("a secret is in %q", got)
			}
		}
		if _, err := n.listThreads(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		n.Close()
		if seen, err := os.ReadFile(filepath.Join(userHome, "ran")); (err != nil) != readOnly || strings.Contains(string(seen), "hush") {
			t.Errorf("read-only %t: the profile wrote %q, %v", readOnly, seen, err)
		}
	}
}
