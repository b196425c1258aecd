package nodecmd

import (
	"os"
	"testing"

	"codex-node/pty"
	"codex-node/store/storetest"
)

func TestATerminalFollowsTheThreadThatItsCodexHolds(t *testing.T) {
	home := storetest.New(t)
	before, after, subagent := home.Add(storetest.Thread{}).ID, home.Add(storetest.Thread{}).ID, home.Add(storetest.Thread{Source: `{"subagent":"review"}`}).ID
	for _, id := range []string{before, after, subagent} {
		home.Hold(id)
	}
	terminals := []pty.Info{
		{Thread: "another", Owns: func(int) bool { return false }},
		{Thread: before, Owns: func(pid int) bool { return pid == os.Getpid() }},
	}
	if newNode(t, Options{CodexHome: home.Dir}).locate(terminals); terminals[0].Thread != "another" || terminals[1].Thread != after {
		t.Errorf("got %q and %q, want the second on %s", terminals[0].Thread, terminals[1].Thread, after)
	}
}
