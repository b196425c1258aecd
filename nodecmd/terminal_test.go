package nodecmd

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"codex-node/nodecmd/request"
	"codex-node/nodecmd/terminals"
	"codex-node/pty"
	"codex-node/store/storetest"
)

var alone = []string{"-c", titleSetting, "-c", unloadSetting, "-c", "features.daemon_auto_start=false"}

func programOf(t *testing.T, wanted terminals.Request, err error) pty.Program {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	program, err := wanted.Program(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestResumeRunsCodexInTheThreadsFolder(t *testing.T) {
	home, folder, bin := storetest.New(t), t.TempDir(), t.TempDir()
	n := newNode(t, Options{CodexHome: home.Dir, Codex: filepath.Join(bin, "codex"), Env: []string{
		"OPENCLAW_GATEWAY_TOKEN=hush", "OPENCLAW_GATEWAY_PASSWORD=hush", "CF_ACCESS_CLIENT_SECRET=hush", "CF_ACCESS_CLIENT_ID=hush",
		"TERM=dumb", "TMUX=1", "CODEX_HOME=other", "PATH=system", "OPENAI_API_KEY=kept",
	}})
	resume := func(cwd string) (string, pty.Program) {
		id := home.Add(storetest.Thread{Cwd: cwd}).ID
		wanted, err := n.resumeTerminal(t.Context(), fmt.Appendf(nil, `{"agentId":"main","threadId":%q,"cols":100,"rows":30,"cwd":"/"}`, id))
		if wanted.Size != (pty.Size{Cols: 100, Rows: 30}) {
			t.Errorf("got %+v", wanted)
		}
		return id, programOf(t, wanted, err)
	}

	id, got := resume(folder)
	env := []string{
		"OPENAI_API_KEY=kept", "CODEX_HOME=" + home.Dir, "PWD=" + folder, "PATH=" + bin + string(filepath.ListSeparator) + "system",
		"TERM=xterm-256color", "COLORTERM=truecolor", "OPENCLAW_TERMINAL=1",
	}
	if !slices.Equal(got.Args, append([]string{"resume", id}, alone...)) || got.Dir != folder || got.Fallback != nil {
		t.Errorf("got %+v", got)
	}
	if runtime.GOOS != "windows" && !slices.Equal(got.Env, env) { // there the registry adds its variables
		t.Errorf("got %q", got.Env)
	}
	userHome, _ := os.UserHomeDir()
	for _, cwd := range []string{filepath.Join(folder, "gone"), `\\wsl$\Ubuntu\home\dev`, filepath.Join(home.Dir, "state_5.sqlite")} {
		if _, got := resume(cwd); got.Dir != userHome {
			t.Errorf("a thread in %s starts in %s", cwd, got.Dir)
		}
	}
}

func TestTheFirstMessageIsOnlyText(t *testing.T) {
	n, folder := newNode(t, Options{Codex: "codex"}), t.TempDir()
	for message, want := range map[string][]string{"--yolo $(x)\n": {"--", "--yolo $(x)\n"}, "resume": {"--", "resume"}, " ": nil} {
		wanted, err := n.startTerminal(t.Context(), fmt.Appendf(nil, `{"cwd":%q,"initialMessage":%q}`, " "+folder+"\n", message))
		if got := programOf(t, wanted, err); !slices.Equal(got.Args, slices.Concat(alone, want)) || got.Dir != folder || wanted.Thread != "" {
			t.Errorf("%q: got %+v", message, got)
		}
	}
}

func TestANewThreadsFolderMayStartWithATilde(t *testing.T) {
	n, userHome := newNode(t, Options{Codex: "codex"}), t.TempDir()
	t.Setenv("HOME", userHome)
	t.Setenv("USERPROFILE", userHome)
	web := filepath.Join(userHome, "src", "web")
	if err := os.MkdirAll(web, 0o700); err != nil {
		t.Fatal(err)
	}
	const pasted = " ~/src/web/\r\n"
	for typed, want := range map[string]string{"~/src/web": web, pasted: web, "~": userHome} {
		wanted, err := n.startTerminal(t.Context(), fmt.Appendf(nil, `{"cwd":%q}`, typed))
		if got := programOf(t, wanted, err); got.Dir != want {
			t.Errorf("%q starts in %s", typed, got.Dir)
		}
	}
}

func TestTerminalRefusals(t *testing.T) {
	home := storetest.New(t)
	listed, hidden := home.Add(storetest.Thread{}).ID, home.Add(storetest.Thread{Archived: true}).ID
	n := newNode(t, Options{CodexHome: home.Dir, Codex: filepath.Join(home.Dir, "absent"), Surface: Surface{All: true}})
	const resume, start = "codex.terminal.resume.v1", "codex.terminal.start.v1"
	for _, c := range []struct{ command, params, says string }{
		{resume, `{}`, "threadId is required"},
		{resume, `{"threadId":"--last"}`, "threadId must be a UUID"},
		{resume, `{"threadId":"urn:uuid:` + listed + `"}`, "threadId must be a UUID"},
		{resume, `{"threadId":"` + hidden + `"}`, "threadId"},
		{resume, `{"threadId":"` + listed + `","cols":2001}`, "cols"},
		{resume, `{"threadId":"` + listed + `","env":{}}`, `unknown parameter "env"`},
		{resume, `{"threadId":"` + listed + `"}`, "codex could not be started"},
		{start, `{"cwd":"~/no such folder"}`, "cwd"},
		{start, `{"cwd":"."}`, "cwd"},
		{start, fmt.Sprintf(`{"cwd":%q}`, filepath.Join(home.Dir, "gone")), "cwd"},
		{start, fmt.Sprintf(`{"cwd":%q,"initialMessage":"a\u0000"}`, home.Dir), "initialMessage"},
		{start, fmt.Sprintf(`{"cwd":%q,"args":[]}`, home.Dir), `unknown parameter "args"`},
	} {
		command, _ := n.Find(c.command)
		err := n.Open(t.Context(), command, []byte(c.params), pty.NewViewer("test"))
		if err == nil || !strings.Contains(request.Public(err).Message, c.says) || strings.Contains(request.Public(err).Message, home.Dir) {
			t.Errorf("%s: got %v, want %q", c.params, err, c.says)
		}
	}

	readOnly := newNode(t, Options{CodexHome: home.Dir, Codex: "codex", Surface: Surface{ReadOnly: true}})
	if err := readOnly.Attach(t.Context(), listed, pty.Size{Cols: 80, Rows: 24}, pty.NewViewer("test")); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("attach on a read-only node: %v", err)
	}
}
