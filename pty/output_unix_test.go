//go:build unix

package pty

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"codex-node/pty/ptytest"
)

func TestARefusalArrivesWholeBeforeItsStatus(t *testing.T) {
	t.Parallel()
	for range 50 {
		v := open(t, "echo 'open in another app'; exit 3")
		if got := v.All(); got != "open in another app\r\n" || v.Exit() != (Exit{Code: 3}) {
			t.Fatalf("got %q, then %+v", got, v.Exit())
		}
	}
}

func TestASignalIsReported(t *testing.T) {
	t.Parallel()
	v := open(t, "kill -9 $$")
	if v.All(); v.Exit() != (Exit{Signal: 9}) {
		t.Errorf("got %+v", v.Exit())
	}
}

func TestCharactersStayWholeAndOnlyInvalidBytesAreReplaced(t *testing.T) {
	t.Parallel()
	v := open(t, `stty -echo; printf 'a\360\237'; read x; printf '\232\200\377\376b\342\202'`)
	v.Await("a")
	v.Input([]byte("\n"))
	if got, want := v.All(), "a🚀\ufffd\ufffdb\ufffd\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASlowViewerSlowsTheProgramAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < 1<<20 {
		text.WriteRune([]rune("aé世🚀\n")[random.IntN(5)])
	}
	if err := os.WriteFile(dir+"/text", []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	v := newClient(t)
	v.start(t, dir, "stty -opost; cat text")
	ptytest.Eventually(t, "a full buffer", func() bool { return v.unreadBytes() >= maxUnreadBytes })
	for v.ReadMore() {
		if v.unreadBytes() > maxUnreadBytes+readBytes || wholeCharacters(v.Shown) != len(v.Shown) {
			t.Fatalf("%d bytes are unread, and the last read ends in %q", v.unreadBytes(), v.Shown[len(v.Shown)-utf8.UTFMax:])
		}
	}
	if string(v.Shown) != text.String() {
		t.Errorf("%d bytes arrived of %d, or other ones", len(v.Shown), text.Len())
	}
}

func TestCtrlCStopsAnEndlessWriter(t *testing.T) {
	t.Parallel()
	v := open(t, "echo pid=$$.; exec yes")
	pid := v.PID("pid")
	v.Input([]byte("\x03"))
	ptytest.AwaitGone(t, pid) // with its output still unread
	if v.All(); v.Exit() != (Exit{Signal: 2}) {
		t.Errorf("got %+v", v.Exit())
	}
}

func TestEarlyInputAndSizeAreKept(t *testing.T) {
	t.Parallel()
	viewer := newClient(t)
	viewer.Input([]byte("ear"))
	viewer.Resize(Size{Cols: 101, Rows: 33})
	viewer.Input([]byte("ly\n"))
	viewer.start(t, t.TempDir(), `read word; echo "$word at $(stty size)"`)
	viewer.Await("early at 33 101")
}

func TestALargePasteReachesTheProgramInBrackets(t *testing.T) {
	t.Parallel()
	dir, text := t.TempDir(), strings.Repeat("a line\r", 15_000)
	want := pasteOpen + text + pasteClose
	v := newClient(t)
	v.start(t, dir, fmt.Sprintf(`stty raw -echo; printf '\033[?2004hready'; head -c %d >got`, len(want)))
	v.Await("ready")
	v.Input([]byte(text))
	v.All()
	if got, _ := os.ReadFile(dir + "/got"); string(got) != want {
		t.Errorf("the program read %d bytes, ending in %q", len(got), got[max(0, len(got)-20):])
	}
}

func TestAProgramThatDoesNotReadBlocksNothing(t *testing.T) {
	t.Parallel()
	deaf := open(t, "stty raw -echo; echo pid=$$.; exec sleep 600")
	pid, piece := deaf.PID("pid"), make([]byte, 2048)
	for range 3 * maxQueuedInputBytes / len(piece) {
		deaf.Input(piece)
	}
	deaf.Await(inputRefusedNotice)

	other := open(t, "read x; echo got $x")
	other.Input([]byte("it\n"))
	other.Await("got it")
	deaf.terminal.End("of the test")
	ptytest.AwaitGone(t, pid)
}
