//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/chat"
	"codex-node/store"
)

// This calls the handlers with no Gateway between, which would hide the races.
func TestSendAndInterruptInTheDesksWindow(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), proc.Timeout)
	defer cancel()
	dir := must(os.MkdirTemp(suite.dir, "user"))(t) //nolint:usetesting // t.TempDir is too long a path for a socket
	home := must(codex.NewHome(suite.codex[peers.CodexVersion], dir, codex.Options{Daemon: true, Asks: true}))(t)
	defer home.Close()
	thread := must(home.Record(ctx, codex.Thread{Prompts: []string{"first"}}))(t)[0]
	w := must(home.OpenWindow(ctx, "resume", thread))(t)
	defer w.Close()
	check(t, w.Submit(ctx, "typed"))
	check(t, w.See(ctx, codex.Reply("typed")))

	threads := catalog.Open(store.Options{Dir: home.Dir})
	defer threads.Close()
	threads.UseDaemon("test")
	commands := chat.New(threads, nil)
	send := func(text string, want ...string) {
		t.Helper()
		check(t, inOrder(string(must(commands.Send(ctx, fmt.Appendf(nil, `{"threadId":%q,"text":%q}`, thread, text)))(t)), want...))
	}
	interrupt := func() error {
		_, err := commands.Interrupt(ctx, fmt.Appendf(nil, `{"threadId":%q}`, thread))
		return err
	}
	eventually(t, func() error { return inOrder(fmt.Sprint(interrupt()), "no turn is running") })

	send("one [hold]", "started")
	check(t, w.See(ctx, "› one [hold]", codex.Working))
	send("change course", "steered")
	check(t, w.See(ctx, codex.Reply("change course")))
	eventually(t, func() error { return inOrder(fmt.Sprint(interrupt()), "no turn is running") })

	send("two [approve]", "started")
	check(t, w.See(ctx, codex.Justification))
	send("yes", "steered", "waiting for an approval")
	check(t, interrupt())
	check(t, w.See(ctx, "interrupted"))
	if _, err := os.Stat(filepath.Join(home.Project, "approved.txt")); err == nil {
		t.Error("the command ran with no approval")
	}

	// A sub-agent goes on waiting after its parent's turn.
	send("[agent touch child.txt] delegate", "started")
	check(t, w.See(ctx, "$ touch child.txt", codex.Reply("delegate")))
	eventually(t, func() error {
		if row := must(threads.Describe(ctx, thread))(t); row.WaitingOn == "" {
			return fmt.Errorf("the row is %+v", row)
		}
		return nil
	})
	eventually(t, func() error { return inOrder(fmt.Sprint(interrupt()), "no turn is running") })
	if row := must(threads.Describe(ctx, thread))(t); row.WaitingOn != "" {
		t.Errorf("the sub-agent still waits: %+v", row)
	}

	for range 5 { // the daemon confirms a turn before it calls the thread active
		send("three [hold]", "started")
		check(t, interrupt())
	}
}
