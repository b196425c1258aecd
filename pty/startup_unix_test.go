//go:build unix

package pty

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"codex-node/pty/ptytest"
)

const (
	black = "\x1b]10;rgb:0000/0000/0000\x1b\\"
	white = "\x1b]11;rgb:ffff/ffff/ffff\x1b\\"
	// asksColours counts its starts, and shows all that it reads.
	asksColours = `echo >>starts; stty raw -echo; printf '\033]10;?\033\\\033]11;?\033\\'; printf 'start %s.' $(wc -l <starts); exec cat -uv`
)

func TestAProgramGetsColoursThatCameLate(t *testing.T) {
	t.Parallel()
	c := open(t, asksColours)
	c.Await(`(?s)\]11;\?.*\]11;\?.*\]11;\?`) // a page that is loading misses the first queries
	c.Input([]byte("\x1b[3;1Rtyped\x1b[?62;22c" + black))
	c.Input([]byte(white))
	c.Await(`start 2\.`)
	c.Await(`\^\[\]10;rgb:0000/0000/0000\^\[\\\^\[\]11;rgb:ffff/ffff/ffff`)
	c.Await("typed")
	if shown := string(c.Shown); strings.Contains(shown, "3;1R") || strings.Contains(shown, "62;22c") {
		t.Errorf("replies to the first program reached the second: %q", shown)
	}
}

func TestAProgramRunsForAViewerThatHasNoColours(t *testing.T) {
	t.Parallel()
	c := open(t, asksColours)
	c.Await(`start 2\.`)
	c.Input([]byte("typed"))
	c.Await("typed")
	// Each of the two programs asks once itself.
	if asked := strings.Count(string(c.Shown), colourQuery) - 2; asked > maxIgnoredQueries {
		t.Errorf("a viewer that was ready was asked %d times", asked)
	}
}

func TestAViewerThatLoadsIsAskedForLonger(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	terminal, err := Start(Program{Command: ptytest.Shell(t.TempDir(), asksColours), ViewerLoads: true}, usualSize, c.Viewer)
	if err != nil {
		t.Fatal(err)
	}
	c.Await(fmt.Sprintf(`(?s)(\]11;\?.*){%d}`, maxIgnoredQueries+3))
	c.Input([]byte(black + white))
	c.Await(`\^\[\]11;rgb:ffff/ffff/ffff`)
	terminal.End("of the test")
	<-terminal.Done()
}

func TestAProgramThatHasBegunIsNotStartedAgain(t *testing.T) {
	t.Parallel()
	c, dir := newClient(t), t.TempDir()
	c.start(t, dir, `echo >>starts; printf '\033]0;title\007\033]11;?\007'; sleep 1; echo done`)
	shown := c.All()
	if starts, _ := os.ReadFile(dir + "/starts"); len(starts) != 1 || !strings.Contains(shown, "done") {
		t.Errorf("%d starts showed %q", len(starts), shown)
	}
}

func TestFallback(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"exit 1": 7, "exit 0": 0, `printf '\033]0;title\007'; exit 1`: 1} {
		c, dir := newClient(t), t.TempDir()
		fallback := ptytest.Shell(dir, "exit 7")
		terminal, err := Start(Program{Command: ptytest.Shell(dir, script), Fallback: &fallback}, usualSize, c.Viewer)
		if err != nil {
			t.Fatal(err)
		}
		<-terminal.Done()
		if got := c.Exit().Code; got != want || terminal.FellBack() != (want == 7) {
			t.Errorf("%s: status %d, want %d; fell back: %t", script, got, want, terminal.FellBack())
		}
	}
}

func TestATerminalCanBeEndedWhileItWaitsForColours(t *testing.T) {
	t.Parallel()
	c, dir := newClient(t), t.TempDir()
	c.start(t, dir, asksColours)
	c.Await(`(?s)\]11;\?.*\]11;\?`)
	c.terminal.End("of the test")
	<-c.terminal.Done()
	if starts, _ := os.ReadFile(dir + "/starts"); len(starts) != 1 {
		t.Errorf("%d starts", len(starts))
	}
}
