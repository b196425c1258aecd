//go:build unix

package pty

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestARefusalArrivesWholeBeforeItsStatus(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	for range 50 {
		v := f.open("thread", "echo 'open in another app'; exit 3")
		if got := v.all(); got != "open in another app\r\n" || v.Exit() != (Exit{Code: 3}) {
			t.Fatalf("got %q, then %+v", got, v.Exit())
		}
	}
}

func TestASignalIsReported(t *testing.T) {
	t.Parallel()
	v := newFixture(t, time.Hour).open("thread", "kill -9 $$")
	if v.all(); v.Exit() != (Exit{Signal: 9}) {
		t.Errorf("got %+v", v.Exit())
	}
}

func TestCharactersStayWholeAndOnlyInvalidBytesAreReplaced(t *testing.T) {
	t.Parallel()
	v := newFixture(t, time.Hour).open("thread", `stty -echo; printf 'a\360\237'; read x; printf '\232\200\377\376b\342\202'`)
	v.await("a")
	v.Input([]byte("\n"))
	if got, want := v.all(), "a🚀\ufffd\ufffdb\ufffd\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASlowViewerSlowsTheProgramAndLosesNothing(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t, time.Hour), rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < 1<<20 {
		text.WriteRune([]rune("aé世🚀\n")[random.IntN(5)])
	}
	if err := os.WriteFile(f.dir+"/text", []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	v := f.open("thread", "stty -opost; cat text")
	unread := func() int {
		v.mu.Lock()
		defer v.mu.Unlock()
		return v.unread.Len()
	}
	eventually(t, "a full buffer", func() bool { return unread() >= maxUnreadBytes })
	for v.readMore() {
		if unread() > maxUnreadBytes+readBytes || wholeCharacters(v.shown) != len(v.shown) {
			t.Fatalf("%d bytes are unread, and the last read ends in %q", unread(), v.shown[len(v.shown)-utf8.UTFMax:])
		}
	}
	if string(v.shown) != text.String() {
		t.Errorf("%d bytes arrived of %d, or other ones", len(v.shown), text.Len())
	}
}

func TestCtrlCStopsAnEndlessWriter(t *testing.T) {
	t.Parallel()
	v := newFixture(t, time.Hour).open("thread", "echo pid=$$.; exec yes")
	pid := v.pid("pid")
	v.Input([]byte("\x03"))
	awaitGone(t, pid) // with its output still unread
	if v.all(); v.Exit() != (Exit{Signal: 2}) {
		t.Errorf("got %+v", v.Exit())
	}
}

func TestEarlyInputAndSizeAreKept(t *testing.T) {
	t.Parallel()
	f, viewer := newFixture(t, time.Hour), NewViewer("test")
	viewer.Input([]byte("ear"))
	viewer.Resize(Size{Cols: 101, Rows: 33})
	viewer.Input([]byte("ly\n"))
	f.attach(f.request("thread", `read word; echo "$word at $(stty size)"`), viewer).await("early at 33 101")
}

func TestALargePasteReachesTheProgramInBrackets(t *testing.T) {
	t.Parallel()
	f, text := newFixture(t, time.Hour), strings.Repeat("a line\r", 15_000)
	want := pasteOpen + text + pasteClose
	v := f.open("thread", fmt.Sprintf(`stty raw -echo; printf '\033[?2004hready'; head -c %d >got`, len(want)))
	v.await("ready")
	v.Input([]byte(text))
	v.all()
	if got, _ := os.ReadFile(f.dir + "/got"); string(got) != want {
		t.Errorf("the program read %d bytes, ending in %q", len(got), got[max(0, len(got)-20):])
	}
}

func TestAProgramThatDoesNotReadBlocksNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, time.Hour)
	deaf := f.open("deaf", "stty raw -echo; echo pid=$$.; exec sleep 600")
	pid, piece := deaf.pid("pid"), make([]byte, 2048)
	for range 3 * maxQueuedInputBytes / len(piece) {
		deaf.Input(piece)
	}
	deaf.await(inputRefusedNotice)

	other := f.open("other", "read x; echo got $x")
	other.Input([]byte("it\n"))
	other.await("got it")
	deaf.Leave(Closed)
	awaitGone(t, pid)
}
