//go:build unix

package agent_test

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"codex-node/agent"
	"codex-node/agent/gatewaytest"
)

// wantWorking checks all that a person would notice: a refusal, a list, a keystroke and the status.
func (d *desk) wantWorking(node *gatewaytest.Node) {
	d.t.Helper()
	_, err := node.Call(d.ctx, "system.run", `{}`)
	d.wantFailure(err, "INVALID_REQUEST", "not declared")
	d.wantList(node)
	terminal, _ := d.openEchoer(node)
	terminal.Input("key\r")
	d.shows(terminal, "got key")
	d.until("a terminal in the status", func(s agent.Status) bool { return len(s.Terminals) == 1 })
}

func TestABlockedLogStopsNothing(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, echoer)
	unread, pipe := io.Pipe()
	defer unread.Close()
	d.logger = slog.New(slog.NewTextHandler(pipe, &slog.HandlerOptions{Level: slog.LevelDebug}))
	d.hurry = true
	node := d.paired()
	d.reaches(agent.Ready)
	for range 600 { // more lines than are queued
		d.wantList(node)
	}
	node.Cut()
	d.wantWorking(d.next())
	d.reaches(agent.Ready)
	d.stop()
}

func TestASlowStateFolderDelaysNoRequest(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, echoer)
	d.hurry = true
	node := d.paired()
	d.reaches(agent.Ready)
	saved := d.stored()

	// A save first reads the file, and a FIFO keeps it waiting as a dead mount would.
	path := filepath.Join(d.stateDir, "credentials.json")
	d.check(errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)))
	node.Cut()
	stall, err := os.OpenFile(path, os.O_WRONLY, 0) // returns once the node has begun to read
	d.check(err)
	defer stall.Close()
	d.wantWorking(d.next())

	stall.Close()
	d.reaches(agent.Ready)
	if d.stored() != saved {
		t.Error("the credentials were not saved in the end")
	}
}
