//go:build unix

package pty

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"codex-node/pty/ptytest"
)

// painter shows its size whenever that changes.
const painter = `printf '\033[?2004h\033[6n'; trap 'echo "size $(stty size)"' WINCH; echo pid=$$.; while :; do sleep 0.02; done`

func TestAReturningViewerGetsAReplayAndARepaint(t *testing.T) {
	t.Parallel()
	first := open(t, painter)
	pid := first.PID("pid")
	first.Leave(Detached)

	second := first.rejoin(t, Size{Cols: 120, Rows: 40})
	second.Await(`\x1b\[\?2004h(?s:.*)size 40 120`)
	if second.PID("pid") != pid || bytes.Contains(second.Shown, []byte("\x1b[6n")) || first.Departure() != Detached {
		t.Errorf("departure %d; shown %q", first.Departure(), second.Shown)
	}
}

func TestADetachedProgramNeverStalls(t *testing.T) {
	t.Parallel()
	dir, v := t.TempDir(), newClient(t)
	v.start(t, dir, "yes | head -c 2000000; echo done >done; sleep 600")
	v.Leave(Detached)
	ptytest.AwaitFile(t, dir+"/done")
}

func TestASecondViewerTakesOver(t *testing.T) {
	t.Parallel()
	first := open(t, `printf '\033[?2004h'; echo ready; read x; echo got $x; exit 5`)
	first.Await("ready")
	second := first.rejoin(t, usualSize)
	if got := first.All(); !strings.HasSuffix(got, "\x1b[?2004l"+string(notice(takeoverNotice))) || first.Exit() != (Exit{}) || first.Departure() != TakenOver {
		t.Errorf("the first viewer got %q, then %+v", got, first.Exit())
	}
	first.Input([]byte("first\n"))
	first.Leave(Closed)
	second.Input([]byte("second\n"))
	if got := second.All(); !strings.Contains(got, "got second") || second.Exit().Code != 5 {
		t.Errorf("the second viewer got %q, then %+v", got, second.Exit())
	}
}

func TestAStalledViewerCanBeTakenOverFrom(t *testing.T) {
	t.Parallel()
	stalled := open(t, "yes | head -c 500000; echo the end; read x")
	stalled.Await("y")
	stalled.rejoin(t, usualSize).Await("the end")
}

func TestTheSameSizeRestoresModesAndRepaints(t *testing.T) {
	t.Parallel()
	v := open(t, painter)
	v.PID("pid")
	v.Shown = nil
	v.Resize(Size{Cols: 80, Rows: 24})
	v.Await(`\x1b\[\?2004h(?s:.*)size 24 80`)
}

func TestARepaintWaitsForAProgramThatIsHeldUp(t *testing.T) {
	t.Parallel()
	v := open(t, painter)
	pid := v.PID("pid")
	signal(pid, unix.SIGSTOP)
	v.Resize(Size{Cols: 80, Rows: 24})
	time.AfterFunc(repaintHold*3/2, func() { signal(pid, unix.SIGCONT) })
	v.Await(`size 24 79(?s:.*)size 24 80`)
}

func TestEndingSweepsTheSessionAndSparesADaemon(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	const family = `trap '' HUP TERM; setsid sh -c 'echo daemon=$$.; exec sleep 600' &
		set -m; sleep 600 & echo job=$!.; echo pid=$$.; read x`
	for name, end := range map[string]func(client){
		"ended":  func(v client) { v.terminal.End("of the test") },
		"exited": func(v client) { v.Input([]byte("\n")); v.All() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := open(t, family)
			daemon, job, pid := v.PID("daemon"), v.PID("job"), v.PID("pid")
			defer signal(daemon, unix.SIGKILL)
			end(v)
			<-v.terminal.Done()
			if unix.Kill(pid, 0) == nil || ptytest.IsRunning(job) || !ptytest.IsRunning(daemon) {
				t.Errorf("program or its zombie: %v, job: %v, daemon: %v", unix.Kill(pid, 0) == nil, ptytest.IsRunning(job), ptytest.IsRunning(daemon))
			}
		})
	}
}
