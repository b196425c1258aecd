package terminals

import (
	"os"
	"testing"

	"codex-node/store/storetest"
)

func TestATerminalFollowsTheThreadThatItsCodexHolds(t *testing.T) {
	home := storetest.New(t)
	before, after, subagent := home.Add(storetest.Thread{}).ID, home.Add(storetest.Thread{}).ID, home.Add(storetest.Thread{Source: `{"subagent":"review"}`}).ID
	for _, id := range []string{before, after, subagent} {
		home.Hold(id)
	}
	moved := locateIn(t, home,
		evidence{thread: "another", owns: func(int) bool { return false }},
		evidence{thread: before, owns: func(pid int) bool { return pid == os.Getpid() }},
	)
	if moved[0] != "" || moved[1] != after {
		t.Errorf("got %q, want only the second moved, to %s", moved, after)
	}
}
