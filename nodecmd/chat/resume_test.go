package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"codex-node/nodecmd/request"
	"codex-node/pty/process"
	"codex-node/store/storetest"
)

const fakeVariable = "CODEX_NODE_FAKE_CODEX"

func TestMain(m *testing.M) {
	if os.Getenv(fakeVariable) != "" {
		os.Exit(fakeCodex())
	}
	os.Exit(m.Run())
}

func launchFake(_ context.Context, dir string, args ...string) (process.Command, error) {
	self, _ := os.Executable()
	return process.Command{Path: self, Args: args, Dir: dir, Env: append(os.Environ(), fakeVariable+"=1", "GORACE=atexit_sleep_ms=0")}, nil
}

// fakeCodex writes what codex exec --json does, as the prompt tells it to.
func fakeCodex() (status int) {
	say := func(message string) {
		quoted, _ := json.Marshal(message)
		fmt.Printf(`{"type":"item.completed","item":{"id":"item_0","type":"agent_message","text":%s}}`+"\n", quoted)
	}
	prompt, _ := io.ReadAll(os.Stdin)
	fmt.Println("chatter of a wrapper script\n" + `{"type":"turn.started"}`)
	switch verb, argument, _ := strings.Cut(string(prompt), " "); verb {
	case "silent":
	case "fail":
		fmt.Print(`{"type":"turn.failed","error":{"message":"The model\nrefused."}}`)
		return 1
	case "complain":
		fmt.Fprint(os.Stderr, strings.Repeat("warning\n", 10_000), "Error: ", argument)
		return 3
	case "hold":
		conn, err := net.Dial("tcp", argument)
		if err != nil {
			return 1
		}
		_, _ = conn.Read(make([]byte, 1))
		say("released")
	case "where":
		dir, _ := os.Getwd()
		say(filepath.Base(dir) + " " + strings.Join(os.Args[1:], " "))
	default:
		say("Looking.")
		fmt.Printf(`{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"%s"}}`+"\n", strings.Repeat("x", 2*maxEventBytes))
		say(string(prompt) + "\n")
		fmt.Println(`{"type":"item.completed","item":{"type":"reasoning","text":"Done."}}`)
	}
	return 0
}

type desk struct {
	*Chat
	codex *storetest.Home
	id    string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	codex := storetest.New(t)
	return desk{newChat(t, codex.Dir), codex, codex.Add(storetest.Thread{Cwd: t.TempDir()}).ID}
}

// ask resumes a thread. more is further params, each after a comma.
func (d desk) ask(ctx context.Context, id, prompt, more string) (string, error) {
	quoted, _ := json.Marshal(prompt)
	payload, err := d.Resume(ctx, fmt.Appendf(nil, `{"sessionId":%q,"prompt":%s%s}`, id, quoted, more))
	if err != nil {
		return "", err
	}
	var reply struct {
		OK        bool   `json:"ok"`
		SessionID string `json:"sessionId"`
		Text      string `json:"text"`
	}
	if err := json.Unmarshal(payload, &reply, json.RejectUnknownMembers(true)); err != nil || !reply.OK || reply.SessionID != id {
		return "", errors.Join(fmt.Errorf("bad reply %s", payload), err)
	}
	return reply.Text, nil
}

// hold starts a turn that lasts until the connection that it returns is closed.
// Reading from that connection ends when Codex is gone.
func (d desk) hold(ctx context.Context, t *testing.T, id string) (net.Conn, <-chan error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ended := make(chan error, 1)
	go func() {
		_, err := d.ask(ctx, id, "hold "+listener.Addr().String(), "")
		ended <- err
		listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(<-ended)
	}
	t.Cleanup(func() { conn.Close() })
	return conn, ended
}

func TestResumeAnswersWithTheLastMessage(t *testing.T) {
	d := newDesk(t)
	long := strings.Repeat("--help $(x) \"日本語\"\n", 10_000) + "end"
	for prompt, want := range map[string]string{long: long, "silent": "Codex finished the turn without a message."} {
		if got, err := d.ask(t.Context(), d.id, prompt, `,"agentId":"main","timeoutMs":86400000`); got != want {
			t.Errorf("got %.80q, %v; want %.80q", got, err, want)
		}
	}
}

func TestResumeRunsInTheThreadsFolder(t *testing.T) {
	d := newDesk(t)
	own, asked := t.TempDir(), t.TempDir()
	for cwd, want := range map[string]string{own: own, filepath.Join(own, "gone"): asked} {
		id := d.codex.Add(storetest.Thread{Cwd: cwd}).ID
		got, err := d.ask(t.Context(), id, "where", fmt.Sprintf(`,"cwd":%q`, asked))
		if want := filepath.Base(want) + " exec resume --json --skip-git-repo-check -- " + id + " -"; got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestResumeRefusals(t *testing.T) {
	d := newDesk(t)
	d.launch = func(context.Context, string, ...string) (process.Command, error) {
		t.Error("Codex was started")
		return process.Command{}, nil
	}
	for _, c := range []struct{ id, prompt, more, words string }{
		{"", "hi", "", "sessionId"},
		{d.id, " \n", "", "prompt"},
		{d.id, strings.Repeat("a", maxPromptUnits+1), "", "prompt"},
		{d.id, "hi", `,"timeoutMs":0`, "timeoutMs"},
		{d.id, "hi", `,"model":"other"`, "model"},
		{"--last", "hi", "", "not a listed"},
		{d.codex.Add(storetest.Thread{Archived: true}).ID, "hi", "", "not a listed"},
		{d.codex.Add(storetest.Thread{Source: "exec"}).ID, "hi", "", "not a listed"},
	} {
		_, err := d.ask(t.Context(), c.id, c.prompt, c.more)
		wantError(t, err, request.CodeInvalid, c.words)
	}
}

func TestResumeExplainsFailuresWithoutPaths(t *testing.T) {
	d := newDesk(t)
	_, err := d.ask(t.Context(), d.id, "fail", "")
	wantError(t, err, request.CodeUnavailable, "the turn failed: The model refused.")

	_, err = d.ask(t.Context(), d.id, "complain thread x already has an active writer", "")
	wantError(t, err, request.CodeUnavailable, "open in another Codex")

	_, err = d.ask(t.Context(), d.id, "complain /secret/path", "")
	wantError(t, err, request.CodeUnavailable, "status 3")
	refusal, _ := errors.AsType[*request.Error](err)
	if logged := refusal.Cause.Error(); strings.Contains(refusal.Message, "secret") ||
		!strings.HasSuffix(logged, "/secret/path") || len(logged) > maxStderrBytes {
		t.Errorf("said %q and logged %d bytes", refusal.Message, len(logged))
	}

	d.launch = func(context.Context, string, ...string) (process.Command, error) {
		return process.Command{Path: filepath.Join(t.TempDir(), "codex")}, nil
	}
	_, err = d.ask(t.Context(), d.id, "hi", "")
	wantError(t, err, request.CodeUnavailable, "cannot start Codex")
}

func TestOneTurnForEachThread(t *testing.T) {
	d := newDesk(t)
	first, firstEnded := d.hold(t.Context(), t, d.id)
	_, err := d.ask(t.Context(), d.id, "hi", "")
	wantError(t, err, request.CodeUnavailable, "already running in this thread")

	if _, err := d.ask(t.Context(), d.codex.Add(storetest.Thread{Cwd: t.TempDir()}).ID, "silent", ""); err != nil {
		t.Errorf("in another thread: %v", err)
	}

	first.Close()
	if err := <-firstEnded; err != nil {
		t.Fatal(err)
	}
	if _, err := d.ask(t.Context(), d.id, "silent", ""); err != nil {
		t.Errorf("after the turn: %v", err)
	}
}

func TestResumeLeavesATurnOfAnotherCodexAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows another process's turn")
	}
	d := newDesk(t)
	defer d.codex.Hold(d.id)()
	d.codex.AddTurn(d.id, storetest.Turn{Prompt: "at the desk", Unfinished: true})
	_, err := d.ask(t.Context(), d.id, "hi", "")
	wantError(t, err, request.CodeUnavailable, "already running in this thread")
}

func TestCancelEndsCodex(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithCancel(t.Context())
	conn, ended := d.hold(ctx, t, d.id)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := conn.Read(make([]byte, 1)); err == nil {
		t.Error("Codex is still there")
	}
	if _, err := d.ask(t.Context(), d.id, "silent", ""); err != nil {
		t.Errorf("after the cancel: %v", err)
	}
}

func TestTimeoutEndsCodex(t *testing.T) {
	d := newDesk(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, err = d.ask(t.Context(), d.id, "hold "+listener.Addr().String(), `,"timeoutMs":50`)
	wantError(t, err, request.CodeUnavailable, "within 50ms")
}
