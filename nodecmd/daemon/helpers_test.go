//go:build unix

package daemon

import (
	"context"
	"errors"
	"testing"

	"go.uber.org/goleak"

	"codex-node/nodecmd/daemon/daemontest"
	"codex-node/store"
	"codex-node/store/storetest"
	"codex-node/store/threads"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A desk is a Codex home with one thread, which this process holds.
type desk struct {
	*Client
	t      testing.TB
	codex  *storetest.Home
	thread storetest.Thread
	unlock func()
}

func newDesk(t testing.TB) *desk {
	codex := storetest.New(t)
	home := store.Open(store.Options{Dir: codex.Dir})
	t.Cleanup(func() { home.Close() })
	d := &desk{Client: New(home, threads.NewList(home), "1.2.3"), t: t, codex: codex, thread: codex.Add(storetest.Thread{})}
	d.proofTimeout = 0
	d.unlock = codex.Hold(d.thread.ID)
	return d
}

// startDaemon starts one that a window has used, with the desk's thread idle in it.
func (d *desk) startDaemon() *daemontest.Daemon {
	daemon := daemontest.Start(d.t, d.codex.Dir)
	daemon.Set(d.thread.ID, daemontest.Idle)
	return daemon
}

// follow runs Follow until the test ends, and returns once it has listed the threads.
func (d *desk) follow() (listed []Thread, changes <-chan Thread, ended <-chan error) {
	d.t.Helper()
	lists, changed, result := make(chan []Thread), make(chan Thread, 100), make(chan error, 1)
	go func() {
		result <- d.Follow(d.t.Context(), func(all []Thread) { lists <- all }, func(t Thread) { changed <- t })
	}()
	select {
	case listed = <-lists:
	case err := <-result:
		d.t.Fatal(err)
	}
	return listed, changed, result
}

// tryConnect returns the reason for which the client does not initialize, if any.
func (d *desk) tryConnect() error {
	conn, err := d.connect(d.t.Context())
	if err == nil {
		conn.close()
	}
	return err
}

// ask runs Ask in the background, and returns once the daemon has its message.
func (d *desk) ask(ctx context.Context, daemon *daemontest.Daemon) <-chan Outcome {
	outcome := make(chan Outcome, 1)
	go func() {
		got, err := d.Ask(ctx, d.thread.ID, "hello")
		if err != nil {
			d.t.Error(err)
		}
		outcome <- got
	}()
	daemon.AwaitCall("turn/start")
	return outcome
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func awaitNoSubscription(daemon *daemontest.Daemon) {
	daemon.Await("no thread is kept loaded", func() bool { return len(daemon.Subscribed()) == 0 })
}
