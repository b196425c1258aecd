//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"codex-node/store/storetest"
	"codex-node/store/threads"
)

// reader runs the verbs that read a home, as whole processes.
type reader struct {
	t        *testing.T
	home     *storetest.Home
	userHome string
}

func newReader(t *testing.T) reader {
	return reader{t, storetest.New(t), t.TempDir()}
}

func (r reader) command(args ...string) *exec.Cmd {
	cmd := exec.Command("codex-node", args...)
	cmd.Env = []string{"HOME=" + r.userHome, "CODEX_HOME=" + r.home.Dir, "TERM=xterm", "TZ=UTC", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (r reader) piped(cmd *exec.Cmd) string {
	r.t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (r reader) inTerminal(cmd *exec.Cmd, env ...string) string {
	r.t.Helper()
	cmd.Env = append(cmd.Env, env...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 70, Rows: 24})
	if err != nil {
		r.t.Fatal(err)
	}
	defer terminal.Close()
	out, _ := io.ReadAll(terminal) // Linux ends it with an error
	if err := cmd.Wait(); err != nil {
		r.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(bytes.ReplaceAll(out, []byte("\r\n"), []byte("\n")))
}

func TestColourOnlyInATerminalThatWantsIt(t *testing.T) {
	r := newReader(t)
	id := r.home.Add(storetest.Thread{Preview: strings.Repeat("long title ", 20)}).ID
	for _, args := range [][]string{{"threads"}, {"show", id}} {
		if out := r.inTerminal(r.command(args...)); !strings.Contains(out, "\x1b[") {
			t.Errorf("%s has no colour: %q", args, out)
		}
		for _, env := range []string{"NO_COLOR=1", "TERM=dumb"} {
			out := r.inTerminal(r.command(args...), env)
			if strings.Contains(out, "\x1b") || !regexp.MustCompile(`.{60}`).MatchString(out) || regexp.MustCompile(`.{71}`).MatchString(out) {
				t.Errorf("%s with %s is not plain text in 70 columns: %q", args, env, out)
			}
		}
	}
}

func TestAHomeCannotSteerTheTerminal(t *testing.T) {
	const hostile = "a\x1b]52;c;eA==\a\x1b[2J\u009b2J\u202E\b\x7f\rz"
	r := newReader(t)
	id := r.home.Add(storetest.Thread{Name: hostile + "\n\tx", Cwd: "/" + hostile + "\n\tx", Turns: []storetest.Turn{
		{Prompt: hostile, Reasoning: hostile, Command: hostile, Output: hostile, Reply: hostile, Error: hostile},
	}}).ID
	steering := regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202E}]`)
	for _, args := range [][]string{{"threads"}, {"threads", "--json"}, {"show", id}, {"show", id, "--json"}, {"show", "--markdown"}, {"__complete", "show", ""}} {
		for _, out := range []string{r.piped(r.command(args...)), r.inTerminal(r.command(args...), "NO_COLOR=1")} {
			if steering.MatchString(out) || !strings.Contains(out, "z") {
				t.Errorf("%s printed %q", args, out)
			}
		}
	}
	if out := r.piped(r.command("threads")); strings.Count(out, "\t") != 4 || strings.Count(out, "\n") != 1 {
		t.Errorf("not one line of five fields: %q", out)
	}
}

func TestThreadsShowsStatus(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows which threads another process has open")
	}
	r := newReader(t)
	ids := r.home.AddMany(3, nil)
	defer r.home.Hold(ids[1])()
	defer r.home.Hold(ids[2])()
	r.home.AddTurn(ids[2], storetest.Turn{Prompt: "go on", Unfinished: true})
	want := fmt.Sprintf(`\A%s\tactive\t.*\n%s\tidle\t.*\n%s\tnotLoaded\t`, ids[2], ids[1], ids[0])
	if out := r.piped(r.command("threads")); !regexp.MustCompile(want).MatchString(out) {
		t.Errorf("got:\n%s", out)
	}
}

func TestShowStartsWithAHeadingInATerminalOnly(t *testing.T) {
	r := newReader(t)
	r.home.Add(storetest.Thread{Name: "Fix the login", Cwd: r.userHome + "/web"})
	heading := regexp.MustCompile(`\AFix the login\n~/web · main · .*not open · 2025-\d\d-\d\d\n\nYou\n`)
	if out := r.inTerminal(r.command("show"), "NO_COLOR=1"); !heading.MatchString(out) {
		t.Errorf("a terminal got:\n%s", out)
	}
	if out := r.piped(r.command("show")); !strings.HasPrefix(out, "You\n") {
		t.Errorf("a pipe got:\n%s", out)
	}
}

func TestFollowPrintsEachThingOnceUntilInterrupted(t *testing.T) {
	for format, line := range map[string]string{"--json=false": "  %s", "--json": `"text":"%s"`} {
		r := newReader(t)
		id := r.home.Add(storetest.Thread{Name: "live", Turns: []storetest.Turn{{Prompt: "message 0"}, {Prompt: "message 1"}}}).ID
		cmd := r.command("show", "--follow", "--limit=1", format)
		pipe, err := cmd.StdoutPipe()
		if err := errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewScanner(pipe)
		for n := 1; n < 5; n++ {
			for lines.Scan() && !strings.Contains(lines.Text(), "message") {
			}
			if want := fmt.Sprintf(line, fmt.Sprint("message ", n)); !strings.Contains(lines.Text(), want) {
				t.Errorf("got %q, want %q", lines.Text(), want)
			}
			if n < 4 {
				r.home.AddTurn(id, storetest.Turn{Prompt: fmt.Sprint("message ", n+1)})
			}
		}
		if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
			t.Errorf("Ctrl-C gave %v", err)
		}
	}
}

func TestCwdAsPeopleTypeIt(t *testing.T) {
	r := newReader(t)
	var err error
	if r.userHome, err = filepath.EvalSymlinks(r.userHome); err != nil {
		t.Fatal(err)
	}
	app, link := filepath.Join(r.userHome, "my app"), filepath.Join(r.userHome, "link")
	if err := os.Mkdir(app, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(app, link); err != nil {
		t.Fatal(err)
	}
	for name, cwd := range map[string]string{"real": app, "inside": app + "/web", "gone": r.userHome + "/gone", "windows": `\\?\C:\src`} {
		r.home.Add(storetest.Thread{Name: name, Cwd: cwd})
	}
	r.home.Add(storetest.Thread{Name: "linked", Cwd: link})
	for typed, want := range map[string]string{
		".": "inside real", "../my app/": "inside real", "~/my app": "inside real", app + "//": "inside real", "web": "inside",
		"~/link/": "inside linked real", "../gone": "gone", `C:\src`: "windows", "~": "gone inside linked real", "~/my": "",
	} {
		cmd := r.command("threads", "--cwd="+typed)
		cmd.Dir = app
		var titles []string
		for line := range strings.Lines(r.piped(cmd)) {
			titles = append(titles, strings.TrimSpace(line[strings.LastIndexByte(line, '\t'):]))
		}
		slices.Sort(titles)
		if got := strings.Join(titles, " "); got != want {
			t.Errorf("--cwd %q gave %q, want %q", typed, got, want)
		}
	}
}

func TestLongOutputIsPagedAndItsLimitNoted(t *testing.T) {
	r := newReader(t)
	turns := make([]storetest.Turn, defaultItems)
	var all strings.Builder
	for i := range turns {
		turns[i] = storetest.Turn{Prompt: fmt.Sprint("question ", i), Reply: fmt.Sprint("answer ", i), StartedAt: time.Unix(1_800_000_000, 0)}
		fmt.Fprintf(&all, "\nYou\n  question %d\n\nCodex\n  answer %[1]d\n\n• Done · 15 Jan 2027 08:00 UTC · under 1 s\n", i)
	}
	id := r.home.Add(storetest.Thread{Preview: "long", Turns: turns}).ID
	r.home.AddMany(2*threads.MaxBatch, nil)

	if out := r.piped(r.command("show", id, "--all")); out != all.String()[1:] {
		t.Errorf("show --all printed:\n%s", out)
	}
	if out := r.piped(r.command("show", id)); !strings.HasPrefix(out, "You\n  question 100\n") || !strings.HasSuffix(all.String(), out) {
		t.Errorf("show printed:\n%s", out)
	}
	if out := r.piped(r.command("threads", "--all")); strings.Count(out, "\n") != 2*threads.MaxBatch+1 || !strings.HasSuffix(out, "\tlong\n") {
		t.Errorf("threads --all printed:\n%s", out)
	}
	for _, c := range []struct {
		args  []string
		noted bool
	}{{[]string{"threads"}, true}, {[]string{"show", id}, true}, {[]string{"threads", "-n", "50"}, false}, {[]string{"threads", "-s", "long"}, false}} {
		if out := r.inTerminal(r.command(c.args...)); strings.Contains(out, "--all prints more") != c.noted {
			t.Errorf("%s ends in %q", c.args, out[max(len(out)-100, 0):])
		}
	}
}
