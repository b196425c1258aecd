package agent

import (
	"context"
	"testing"

	"codex-node/nodecmd"
)

func TestLoadIsBoundedInCountAndBytes(t *testing.T) {
	l := newLoad()
	if !l.admit(maxParamsBytes) || l.admit(1) {
		t.Error("the limit on bytes is off")
	}
	l.leave(maxParamsBytes)
	admitted := 0
	for l.admit(1) {
		admitted++
	}
	if l.leave(1); admitted != maxInvokes || !l.admit(1) {
		t.Errorf("%d were admitted", admitted)
	}
}

func TestABusyCommandDelaysOnlyItself(t *testing.T) {
	l, read, list := newLoad(), &nodecmd.Command{Parallel: 1}, &nodecmd.Command{Parallel: 1}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	listed := false
	l.inTurn(t.Context(), read, func() {
		l.inTurn(cancelled, read, func() { t.Error("a second read ran") })
		l.inTurn(t.Context(), list, func() { listed = true })
	})
	if !listed {
		t.Error("the list did not run")
	}
}
