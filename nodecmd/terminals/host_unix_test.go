//go:build unix

package terminals

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/pty"
	"codex-node/pty/process"
	"codex-node/pty/ptytest"
	"codex-node/store"
	"codex-node/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*Host
	t     *testing.T
	dir   string
	codex *storetest.Home
}

func newFixture(t *testing.T, keep time.Duration, log io.Writer) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), codex: storetest.New(t)}
	f.Host = NewHost(Options{Catalog: openCatalog(t, f.codex), KeepDetached: keep, Log: slog.New(slog.NewTextHandler(log, nil))})
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) request(thread, script string) Request {
	return requestFor(thread, pty.Program{Command: ptytest.Shell(f.dir, script)})
}

func requestFor(thread string, program pty.Program) Request {
	return Request{Thread: thread, Size: pty.Size{Cols: 80, Rows: 24}, Program: func(context.Context) (pty.Program, error) { return program, nil }}
}

func openCatalog(t *testing.T, home *storetest.Home) *catalog.Catalog {
	c := catalog.Open(store.Options{Dir: home.Dir})
	t.Cleanup(func() { c.Close() })
	return c
}

// client is a viewer with what it has read.
type client struct {
	*pty.Viewer
	*ptytest.Screen
}

func (f *fixture) open(thread, script string) client {
	f.t.Helper()
	v := pty.NewViewer("test")
	if err := f.Attach(f.t.Context(), f.request(thread, script), v); err != nil {
		f.t.Error(err)
	}
	return client{v, ptytest.NewScreen(f.t, v.Read)}
}

func (f *fixture) status(id string) activity.Status {
	thread, err := f.options.Catalog.Thread(f.t.Context(), id)
	if err != nil {
		f.t.Fatal(err)
	}
	return f.options.Catalog.Activity.Snapshot().Status(f.t.Context(), thread)
}

func TestReopeningRejoinsTheSameProgram(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	first := f.open("thread", ptytest.Sleeper)
	pid := first.PID("pid")
	first.Leave(pty.Detached)
	if list := f.describe(); len(list) != 1 || list[0].Viewer != "" {
		t.Errorf("while detached: %+v", list)
	}
	second := f.open("thread", "echo pid=0.")
	if list := f.describe(); second.PID("pid") != pid || len(list) != 1 || list[0].Viewer != "test" {
		t.Errorf("shown %q, with %+v", second.Shown, list)
	}
}

func TestOpensAtOnceStartOneProgram(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	const script = "echo >>starts; " + ptytest.Sleeper
	var opens sync.WaitGroup
	for range 8 {
		opens.Go(func() { f.open("thread", script) })
	}
	opens.Wait()
	f.open("thread", script).PID("pid")
	if starts, _ := os.ReadFile(f.dir + "/starts"); len(starts) != 1 || len(f.describe()) != 1 {
		t.Errorf("%d starts, %d terminals", len(starts), len(f.describe()))
	}
}

func TestAnUnclaimedProgramIsEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Millisecond, io.Discard)
	id := f.codex.Add(storetest.Thread{}).ID
	v := f.open(id, ptytest.Sleeper)
	pid := v.PID("pid")
	if got := f.status(id); got != activity.Idle {
		t.Errorf("the thread of a terminal is %s", got)
	}
	v.Leave(pty.Detached)
	ptytest.AwaitGone(t, pid)
	ptytest.Eventually(t, "the thread's release", func() bool { return f.status(id) == activity.NotLoaded })
}

func TestARunningTurnIsNotEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Millisecond, io.Discard)
	pids := map[string]int{}
	for _, how := range []pty.Departure{pty.Detached, pty.Closed} {
		id := f.codex.Add(storetest.Thread{}).ID
		v := f.open(id, ptytest.Sleeper)
		pids[id] = v.PID("pid")
		f.codex.AddTurn(id, storetest.Turn{Prompt: "Running", Unfinished: true})
		v.Leave(how)
	}
	// This one has no turn, and expires well after the others would have.
	idle := f.open("idle", ptytest.Sleeper)
	idlePID := idle.PID("pid")
	idle.Input([]byte("\r"))
	idle.Leave(pty.Closed)
	ptytest.AwaitGone(t, idlePID)

	for id, pid := range pids {
		if !ptytest.IsRunning(pid) {
			t.Error("a program was ended during its turn")
		}
		f.codex.FinishTurn(id)
	}
	for _, pid := range pids {
		ptytest.AwaitGone(t, pid)
	}
}

func TestStoppingTheNodeEndsARunningTurn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	id := f.codex.Add(storetest.Thread{}).ID
	v := f.open(id, ptytest.Sleeper)
	pid := v.PID("pid")
	f.codex.AddTurn(id, storetest.Turn{Prompt: "Running", Unfinished: true})
	v.Leave(pty.Closed)
	f.Close()
	if ptytest.IsRunning(pid) || len(f.describe()) > 0 {
		t.Errorf("running: %v, terminals: %+v", ptytest.IsRunning(pid), f.describe())
	}
	if err := f.Attach(t.Context(), f.request(id, ptytest.Sleeper), pty.NewViewer("test")); !errors.Is(err, errClosed) {
		t.Errorf("a later open: %v", err)
	}
}

func TestReopeningWaitsForAnEndingProgram(t *testing.T) {
	t.Parallel()
	if signal.Ignored(syscall.SIGHUP) { // as under nohup; a shell that inherits this cannot trap the signal
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	f := newFixture(t, time.Hour, io.Discard)
	v := f.open("thread", `trap 'echo >hup' HUP; echo pid=$$.; while :; do sleep 0.02; done`)
	old := v.PID("pid")
	v.Leave(pty.Closed)
	ptytest.AwaitFile(t, f.dir+"/hup")
	if next := f.open("thread", ptytest.Sleeper); ptytest.IsRunning(old) || next.PID("pid") == old {
		t.Error("two programs were on one thread")
	}
}

func TestTheLogTellsATerminalsLifeAndNothingThatItShows(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	f := newFixture(t, time.Hour, &log)
	f.open("thread", "read x; echo $x; exit 3")
	v := f.open("thread", "")
	v.Input([]byte("hush\n"))
	v.All()
	f.Close()
	rest := log.String()
	for _, want := range []string{`started" thread=thread viewer=test`, "attached", `reason="taken over"`, "attached", "exitCode=3"} {
		_, after, found := strings.Cut(rest, want)
		if !found || strings.Contains(rest, "hush") {
			t.Fatalf("want %q in its place in:\n%s", want, &log)
		}
		rest = after
	}
}

// Not parallel, since it counts the whole process's descriptors.
func TestTerminalsAreBoundedAndLeaveNothingOpen(t *testing.T) {
	f := newFixture(t, time.Hour, io.Discard)
	before := openDescriptors(t)
	missing := requestFor("missing", pty.Program{Command: process.Command{Path: f.dir + "/absent"}})
	if err := f.Attach(t.Context(), missing, pty.NewViewer("test")); err == nil {
		t.Error("a missing program started")
	}
	for i := range Max {
		f.open(strconv.Itoa(i), ptytest.Sleeper)
	}
	if err := f.Attach(t.Context(), f.request("extra", ptytest.Sleeper), pty.NewViewer("test")); !errors.Is(err, ErrTooMany) {
		t.Errorf("one terminal too many: %v", err)
	}
	rejoined := f.open("0", "")
	f.EndAll("of the test")
	rejoined.Await("ended because of the test")
	// The runtime's poller keeps two descriptors from its first use.
	if after := openDescriptors(t); after > before+2 || len(f.describe()) > 0 {
		t.Errorf("%d descriptors before, %d after, %d terminals", before, after, len(f.describe()))
	}
}

func openDescriptors(t *testing.T) int {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return len(names)
}
