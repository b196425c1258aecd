//go:build unix

package pty

import (
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"codex-node/pty/ptytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var usualSize = Size{Cols: 80, Rows: 24}

// client is a viewer with what it has read.
type client struct {
	*Viewer
	*ptytest.Screen
}

func newClient(t *testing.T) client {
	v := NewViewer("test")
	return client{v, ptytest.NewScreen(t, v.Read)}
}

// start runs a script in dir, and ends it with the test.
func (c client) start(t *testing.T, dir, script string) {
	t.Helper()
	terminal, err := Start(Program{Command: ptytest.Shell(dir, script)}, usualSize, c.Viewer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		terminal.End("the test is over")
		<-terminal.Done()
	})
}

func open(t *testing.T, script string) client {
	t.Helper()
	c := newClient(t)
	c.start(t, t.TempDir(), script)
	return c
}

// rejoin attaches a new client to c's terminal.
func (c client) rejoin(t *testing.T, size Size) client {
	t.Helper()
	next := newClient(t)
	if !c.terminal.Attach(next.Viewer, size) {
		t.Fatal("the terminal is ending")
	}
	return next
}

func signal(pid int, which unix.Signal) { _ = unix.Kill(pid, which) }
