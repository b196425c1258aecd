package agent

import (
	"context"
	"testing"

	"codex-node/nodecmd"
)

func TestAFloodOfOneCommandKeepsNoOtherOut(t *testing.T) {
	l, upload, list := newLoad(), &nodecmd.Command{}, &nodecmd.Command{}
	admits := func(c *nodecmd.Command, bytes int) bool {
		_, err := l.admit(c, bytes)
		return err == nil
	}
	huge, _ := l.admit(upload, maxParamsBytes)
	if admits(upload, smallRequestBytes+1) {
		t.Error("the limit on bytes is off")
	}
	admitted := 1
	for admits(upload, 1) {
		admitted++
	}
	if admitted != maxInvokes || !admits(list, smallRequestBytes) {
		t.Errorf("%d were admitted, or another command was not", admitted)
	}
	if huge.leave(); !admits(upload, smallRequestBytes+1) {
		t.Error("leaving made no room")
	}
}

func TestABusyCommandDelaysOnlyItself(t *testing.T) {
	l := newLoad()
	read, _ := l.admit(&nodecmd.Command{Parallel: 1}, 0)
	list, _ := l.admit(&nodecmd.Command{Parallel: 1}, 0)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	listed := false
	read.inTurn(t.Context(), func(ctx context.Context) {
		read.inTurn(cancelled, func(context.Context) { t.Error("a second read ran") })
		list.inTurn(ctx, func(context.Context) { listed = true })
	})
	if !listed {
		t.Error("the list did not run")
	}
}
