//go:build unix

package terminals

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/pty"
	"codex-node/pty/ptytest"
	"codex-node/store/storetest"
)

// reporter stands in for Codex: it sends each line that it reads as an OSC sequence.
const reporter = `stty -echo; echo pid=$$.; while read -r line; do printf '\033]%s\007sent %s.\n' "$line" "$line"; done`

func titleOf(id string) string { return "0;⠋ " + id[:29] + "..." }

// report uses a line feed, which the host does not take for Enter.
func (c client) report(sequence string) {
	c.Shown = nil
	c.Input([]byte(sequence + "\n"))
	c.Await(`sent .*\.`)
}

// addOpen adds a thread whose id starts like no other, held by what passes for the daemon.
func (f *fixture) addOpen(digit string) string {
	id := f.codex.Add(storetest.Thread{ID: strings.Repeat(digit, 8) + "-0000-7000-8000-000000000000"}).ID
	f.codex.Hold(id)
	return id
}

func (f *fixture) openOnDaemon(thread string) (client, int) {
	program := ptytest.Shell(f.dir, reporter)
	v := pty.NewViewer("test")
	if err := f.Attach(f.t.Context(), requestFor(thread, pty.Program{Command: program, Fallback: &program}), v); err != nil {
		f.t.Fatal(err)
	}
	c := client{v, ptytest.NewScreen(f.t, v.Read)}
	return c, c.PID("pid")
}

func (f *fixture) threads() (ids []string) {
	for _, info := range f.List(f.t.Context()) {
		ids = append(ids, info.Thread)
	}
	return ids
}

func TestATerminalIsOfferedOnlyForTheThreadInItsTitle(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	first, second, twin := f.addOpen("a"), f.addOpen("b"), f.addOpen("c")
	f.codex.Add(storetest.Thread{ID: twin[:35] + "1"})
	closed := f.codex.Add(storetest.Thread{ID: "dddddddd-0000-7000-8000-000000000000"}).ID
	v, pid := f.openOnDaemon(first)
	for _, step := range []struct{ why, title, want string }{
		{"the thread that was asked for", titleOf(first), first},
		{"another thread", titleOf(second), second},
		{"two ids start so", titleOf(twin), ""},
		{"back again", titleOf(first), first},
		{"nobody has that open", titleOf(closed), ""},
		{"a whole id", "0;" + twin, twin},
		{"no id", "0;project", ""},
		{"not listed yet", titleOf("eeeeeeee-0000-7000-8000-000000000000"), ""},
	} {
		v.report(step.title)
		if got := f.threads(); got[0] != step.want {
			t.Errorf("%s: the terminal is on %q, want %q", step.why, got[0], step.want)
		}
	}
	if _, other := f.openOnDaemon(first); other == pid {
		t.Error("the first thread was given the terminal that left it")
	}
	if _, again := f.openOnDaemon(f.addOpen("e")); again != pid {
		t.Error("the new thread was not given its terminal")
	}
}

func TestATerminalWhoseDaemonStoppedIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	id := f.codex.Add(storetest.Thread{}).ID
	_, pid := f.openOnDaemon(id)
	if _, again := f.openOnDaemon(id); again != pid {
		t.Error("the terminal was replaced while its daemon ran")
	}
	release := f.codex.Hold(id)
	held := f.open(id, reporter)
	if held.PID("pid") != pid {
		t.Error("the terminal was replaced while the thread was open")
	}
	release()
	if f.open(id, reporter).PID("pid") == pid {
		t.Error("the terminal was joined without its daemon")
	}
	if shown := held.All(); !strings.Contains(shown, "daemon has stopped") {
		t.Errorf("its viewer was shown %q", shown)
	}
}

func TestOfTwoTerminalsOnAThreadTheEarlierIsOffered(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	first, second := f.addOpen("a"), f.addOpen("b")
	mover, _ := f.openOnDaemon(first)
	_, earlier := f.openOnDaemon(second)
	mover.report(titleOf(second))
	if _, got := f.openOnDaemon(second); got != earlier || !slices.Equal(f.threads(), []string{second, second}) {
		t.Errorf("got process %d, want %d, with %q", got, earlier, f.threads())
	}
}

func TestAViewerIsNotCarriedOffByAnEarlierViewersCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	first, second := f.addOpen("a"), f.addOpen("b")
	early, _ := f.openOnDaemon(first)
	early.Input([]byte("/resume\r"))
	late, _ := f.openOnDaemon(first)
	late.Input([]byte(titleOf(second) + "\n")) // as if the command had taken until now
	if shown := late.All(); !strings.Contains(shown, movedNotice) {
		t.Errorf("shown %q", shown)
	}
}

func TestOfTwoOpensTheLaterWinsInEitherOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	earlier, later := pty.NewViewer("earlier"), pty.NewViewer("later")
	for _, v := range []*pty.Viewer{later, earlier} {
		if err := f.Attach(t.Context(), f.request("thread", ptytest.Sleeper), v); err != nil {
			t.Fatal(err)
		}
	}
	if list := f.describe(); len(list) != 1 || list[0].Viewer != "later" {
		t.Fatalf("got %+v", list)
	}
	if shown := ptytest.NewScreen(t, earlier.Read).All(); !strings.Contains(shown, "opened somewhere else") {
		t.Errorf("the earlier one was shown %q", shown)
	}
}

func TestAWaitIsReportedForTheTerminalsThread(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour, io.Discard)
	id := f.addOpen("a")
	f.codex.AddTurn(id, storetest.Turn{Prompt: "Running", Unfinished: true})
	thread, err := f.options.Catalog.Thread(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	const call = `{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"call","arguments":"{}"}}`
	path := f.options.Catalog.Home.Path(thread.File)
	rollout, err := os.ReadFile(path)
	if err := errors.Join(err, os.WriteFile(path, append(rollout, call+"\n"...), 0o600)); err != nil {
		t.Fatal(err)
	}

	v, _ := f.openOnDaemon(id)
	for _, step := range []struct {
		sequence string
		want     activity.Reason
	}{
		{"7501;state=blocked:app=codex:kind=permission", activity.Approval},
		{"7501;state=working:app=codex", ""},
		{"7501;state=blocked:app=codex:kind=question", activity.Question},
		{titleOf("eeeeeeee-0000-7000-8000-000000000000"), ""},
	} {
		v.report(step.sequence)
		ptytest.Eventually(t, "the effect of "+step.sequence, func() bool {
			if wait := f.options.Catalog.Activity.Snapshot().State(t.Context(), thread).Wait; wait != nil {
				return wait.On == step.want
			}
			return step.want == ""
		})
	}
}

func TestATurnKeepsATerminalWhoseThreadIsUnknownOrWasLeft(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Millisecond, io.Discard)
	unknown := f.open("", reporter)
	unknownPID := unknown.PID("pid")
	unknown.report("7501;state=working:app=codex")

	left := f.addOpen("a")
	mover, moverPID := f.openOnDaemon(left)
	f.codex.AddTurn(left, storetest.Turn{Prompt: "Running", Unfinished: true})
	mover.report(titleOf("eeeeeeee-0000-7000-8000-000000000000"))
	if got := f.OwnTurns(t.Context()); !slices.Equal(got, []string{""}) {
		t.Errorf("at risk: %q, want only the turn that no daemon runs", got)
	}
	unknown.Leave(pty.Closed)
	mover.Leave(pty.Closed)

	// This one has no turn, and expires well after the others would have.
	idle := f.open("idle", ptytest.Sleeper)
	idle.Input([]byte("\r"))
	idlePID := idle.PID("pid")
	idle.Leave(pty.Closed)
	ptytest.AwaitGone(t, idlePID)
	if !ptytest.IsRunning(unknownPID) || !ptytest.IsRunning(moverPID) {
		t.Errorf("a program was ended during its turn: %+v", f.describe())
	}
	f.codex.FinishTurn(left)
	ptytest.AwaitGone(t, moverPID)
}
