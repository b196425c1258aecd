//go:build unix

package pty

import (
	"bytes"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sleeper = "echo pid=$$.; exec sleep 600"
	// painter shows its size whenever that changes.
	painter = `printf '\033[?2004h\033[6n'; trap 'echo "size $(stty size)"' WINCH; echo pid=$$.; while :; do sleep 0.02; done`
)

func TestReopeningRejoinsTheSameProgram(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	first := f.open("thread", painter)
	pid := first.pid("pid")
	first.Leave(Detached)

	wider := f.request("thread", "echo a second program")
	wider.Size = Size{Cols: 120, Rows: 40}
	second := f.attach(wider, NewViewer("test"))
	second.await(`\x1b\[\?2004h(?s:.*)size 40 120`)
	if second.pid("pid") != pid || bytes.Contains(second.shown, []byte("\x1b[6n")) || len(f.Terminals()) != 1 {
		t.Errorf("%d terminals; shown %q", len(f.Terminals()), second.shown)
	}
}

func TestADetachedProgramNeverStalls(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	f.open("thread", "yes | head -c 2000000; echo done >done; sleep 600").Leave(Detached)
	f.awaitFile("done")
}

func TestASecondViewerTakesOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	first := f.open("thread", `printf '\033[?2004h'; echo ready; read x; echo got $x; exit 5`)
	first.await("ready")
	second := f.open("thread", "")
	if got := first.all(); !strings.HasSuffix(got, "\x1b[?2004l"+string(notice(takeoverNotice))) || first.Exit() != (Exit{}) {
		t.Errorf("the first viewer got %q, then %+v", got, first.Exit())
	}
	first.Input([]byte("first\n"))
	first.Leave(Closed)
	second.Input([]byte("second\n"))
	if got := second.all(); !strings.Contains(got, "got second") || second.Exit().Code != 5 {
		t.Errorf("the second viewer got %q, then %+v", got, second.Exit())
	}
}

func TestAStalledViewerCanBeTakenOverFrom(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	f.open("thread", "yes | head -c 500000; echo the end").await("y")
	f.open("thread", "echo the end").await("the end")
}

func TestTheSameSizeRestoresModesAndRepaints(t *testing.T) {
	t.Parallel()
	v := newFixture(t, time.Hour).open("thread", painter)
	v.pid("pid")
	v.shown = nil
	v.Resize(Size{Cols: 80, Rows: 24})
	v.await(`\x1b\[\?2004h(?s:.*)size 24 80`)
}

func TestARepaintWaitsForAProgramThatIsHeldUp(t *testing.T) {
	t.Parallel()
	v := newFixture(t, time.Hour).open("thread", painter)
	pid := v.pid("pid")
	signal(pid, unix.SIGSTOP)
	v.Resize(Size{Cols: 80, Rows: 24})
	time.AfterFunc(repaintHold*3/2, func() { signal(pid, unix.SIGCONT) })
	v.await(`size 24 79(?s:.*)size 24 80`)
}

func TestAnUnclaimedProgramIsEnded(t *testing.T) {
	t.Parallel()
	v := newFixture(t, time.Millisecond).open("thread", sleeper)
	pid := v.pid("pid")
	v.Leave(Detached)
	awaitGone(t, pid)
}

func TestARunningTurnIsNotEnded(t *testing.T) {
	t.Parallel()
	for _, how := range []Departure{Detached, Closed} {
		f := newFixture(t, time.Millisecond)
		f.busy.Store(true)
		v := f.open("thread", sleeper)
		pid := v.pid("pid")
		v.Leave(how)
		eventually(t, "a second look at the turn", func() bool { return f.asked.Load() >= 2 })
		if !isRunning(pid) {
			t.Fatalf("departure %d ended the program during its turn", how)
		}
		f.busy.Store(false)
		awaitGone(t, pid)
	}
}

func TestReopeningWaitsForAnEndingProgram(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	v := f.open("thread", `trap 'echo >hup' HUP; echo pid=$$.; while :; do sleep 0.02; done`)
	old := v.pid("pid")
	v.Leave(Closed)
	f.awaitFile("hup")
	if next := f.open("thread", sleeper); isRunning(old) || next.pid("pid") == old {
		t.Error("two programs were on one thread")
	}
}

func TestEndingSweepsTheSessionAndSparesADaemon(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	const family = `trap '' HUP TERM; setsid sh -c 'echo daemon=$$.; exec sleep 600' &
		set -m; sleep 600 & echo job=$!.; echo pid=$$.; read x`
	for name, end := range map[string]func(*fixture, *visit){
		"closed":       func(_ *fixture, v *visit) { v.Leave(Closed) },
		"node stopped": func(f *fixture, _ *visit) { f.busy.Store(true); f.Close() },
		"exited":       func(_ *fixture, v *visit) { v.Input([]byte("\n")); v.all() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, time.Hour)
			v := f.open("thread", family)
			daemon, job, pid := v.pid("daemon"), v.pid("job"), v.pid("pid")
			defer signal(daemon, unix.SIGKILL)
			end(f, v)
			eventually(t, "the terminal's removal", func() bool { return len(f.Terminals()) == 0 })
			if unix.Kill(pid, 0) == nil || isRunning(job) || !isRunning(daemon) {
				t.Errorf("program or its zombie: %v, job: %v, daemon: %v", unix.Kill(pid, 0) == nil, isRunning(job), isRunning(daemon))
			}
		})
	}
}

// Not parallel, since it counts the whole process's descriptors.
func TestTerminalsAreBoundedAndLeaveNothingOpen(t *testing.T) {
	f := newFixture(t, time.Hour)
	before := openDescriptors(t)
	missing := f.request("missing", "")
	missing.Command.Path = f.dir + "/absent"
	if err := f.Attach(t.Context(), missing, NewViewer("test")); err == nil {
		t.Error("a missing program started")
	}
	for i := range MaxTerminals {
		f.open(strconv.Itoa(i), sleeper)
	}
	if err := f.Attach(t.Context(), f.request("extra", sleeper), NewViewer("test")); !errors.Is(err, ErrTooMany) {
		t.Errorf("one terminal too many: %v", err)
	}
	rejoined := f.open("0", "")
	f.EndAll("of the test")
	rejoined.await("ended because of the test")
	// The runtime's poller keeps two descriptors from its first use.
	if after := openDescriptors(t); after > before+2 || len(f.Terminals()) > 0 {
		t.Errorf("%d descriptors before, %d after, %d terminals", before, after, len(f.Terminals()))
	}
}
