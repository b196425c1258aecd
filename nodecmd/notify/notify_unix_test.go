//go:build unix

package notify

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/pty/process"
	"codex-node/pty/ptytest"
)

// hostile would run, or read a file, if anything took it for more than text.
var hostile = activity.Event{
	Kind: activity.Failed, ThreadID: "t", Title: "-it's \"$(touch pwned)\"\n\x00x", Text: "@/etc/hostname `touch pwned`; $HOME",
	At: time.Date(2027, 1, 4, 18, 20, 7, 5e8, time.UTC),
}

const hostileTitle = `-it's "$(touch pwned)" x`

func shell(dir, script string) process.Command {
	return process.Command{Path: "/bin/sh", Args: []string{"-c", script}, Dir: dir, Env: []string{"PATH=" + dir + ":" + os.Getenv("PATH")}}
}

// start runs a script for the events, in the folder that it returns.
func start(t *testing.T, script string, events ...activity.Event) (dir string) {
	dir = t.TempDir()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		Run(ctx, Options{
			Watch: func(_ context.Context, tell func(activity.Event)) {
				for _, event := range events {
					tell(event)
				}
			},
			Command: func(context.Context) process.Command { return shell(dir, script) },
			Log:     slog.New(slog.DiscardHandler),
		})
	})
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return dir
}

func awaitFile(t *testing.T, path, want string) {
	t.Helper()
	ptytest.Eventually(t, want, func() bool {
		got, _ := os.ReadFile(path)
		return string(got) == want
	})
}

func TestAnEventReachesTheCommandAsText(t *testing.T) {
	dir := start(t, `{ cat; printf '%s|' "$#" "$CODEX_NODE_EVENT" "$CODEX_NODE_THREAD" "$CODEX_NODE_TITLE" "$CODEX_NODE_TEXT"; } > out`, hostile)
	awaitFile(t, filepath.Join(dir, "out"), string(hostile.Line())+"0|failed|t|"+hostileTitle+"|"+hostile.Text+"|")
	if !strings.Contains(string(hostile.Line()), `"at":"2027-01-04T18:20:07Z"`) {
		t.Errorf("got %s", hostile.Line())
	}
}

func TestACommandThatHangsOrFailsHoldsNothingUp(t *testing.T) {
	var events []activity.Event
	for _, text := range []string{"hang", "fail", "a", "b"} {
		events = append(events, activity.Event{Kind: activity.Failed, Text: text})
	}
	dir := start(t, `case $CODEX_NODE_TEXT in hang) sleep 600;; fail) exit 3;; *) printf %s "$CODEX_NODE_TEXT" >> out;; esac`, events...)
	awaitFile(t, filepath.Join(dir, "out"), "ab")
}

func TestFaultsAreLogged(t *testing.T) {
	for script, c := range map[string]struct {
		timeout time.Duration
		want    string
	}{
		"sleep 600":                   {50 * time.Millisecond, "took too long"},
		"echo no route >&2; exit 7":   {time.Minute, `status=7 signal=0 output="no route"`},
		"yes | head -c 999999; false": {time.Minute, "failed"},
	} {
		var log strings.Builder
		run(t.Context(), shell(t.TempDir(), script), c.timeout, hostile, slog.New(slog.NewTextHandler(&log, nil)))
		if !strings.Contains(log.String(), c.want) || log.Len() > 4*maxLoggedBytes {
			t.Errorf("%s: logged %.300q", script, log.String())
		}
	}
}

// This is the manual's recipe for a phone, with a server of our own in place of the user's.
func TestThePushRecipe(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("it needs curl")
	}
	pushed := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		pushed <- r.Header.Get("Title") + "|" + string(body)
	}))
	defer server.Close()
	start(t, `curl -fsS -H "Title: Codex $CODEX_NODE_EVENT" --data-raw "$CODEX_NODE_TITLE: $CODEX_NODE_TEXT" `+server.URL, hostile)
	select {
	case got := <-pushed:
		if want := "Codex failed|" + hostileTitle + ": " + hostile.Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	case <-time.After(time.Minute):
		t.Error("nothing was pushed")
	}
}
