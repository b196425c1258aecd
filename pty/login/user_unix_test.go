//go:build unix

package login

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"codex-node/pty/ptytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type account struct {
	*User
	t      *testing.T
	logged strings.Builder
}

func newAccount(t *testing.T, shell string, files map[string]string) *account {
	t.Parallel()
	path, err := exec.LookPath(shell)
	if err != nil {
		t.Skip(err)
	}
	a := &account{t: t}
	service := []string{"HOME=" + t.TempDir(), "SHELL=" + path, "PATH=/service/bin:/usr/bin:/bin", "KEY=service", "PROXY=service"}
	a.User = NewUser(service, slog.New(slog.NewTextHandler(&a.logged, nil)))
	t.Cleanup(a.Close)
	for name, text := range files {
		a.write(name, text)
	}
	return a
}

func (a *account) write(name, text string) {
	path := filepath.Join(a.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		a.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
		a.t.Fatal(err)
	}
}

func (a *account) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(a.home, name))
	return strings.TrimSpace(string(text))
}

func (a *account) get(name string) string { return Get(a.Env(a.t.Context()), name) }

// await allows for a busy machine, on which a login may take longer than Env waits.
func (a *account) await(name, value string) {
	a.t.Helper()
	ptytest.Eventually(a.t, name+"="+value, func() bool { return a.get(name) == value })
}

func TestAProfilesVariablesArrive(t *testing.T) {
	const value = "two\nlines = 'ü'"
	const export = `export KEY="` + value + `"`
	const onlyInteractive = "case $- in *i*) ;; *) return;; esac\n"
	for name, c := range map[string]struct {
		shell string
		files map[string]string
	}{
		"sh":                    {"sh", map[string]string{".profile": export}},
		"bash profile":          {"bash", map[string]string{".bash_profile": export}},
		"bashrc alone":          {"bash", map[string]string{".bashrc": onlyInteractive + export}},
		"bashrc by the profile": {"bash", map[string]string{".profile": ". ~/.bashrc", ".bashrc": onlyInteractive + export}},
		"zsh":                   {"zsh", map[string]string{".zshrc": export}},
		"fish":                  {"fish", map[string]string{".config/fish/config.fish": `status is-interactive; and set -gx KEY "` + value + `"`}},
		"it prints":             {"sh", map[string]string{".profile": `printf 'KEY=printed\0no newline'; seq 100000; echo oops >&2; ` + export}},
		"it reads":              {"sh", map[string]string{".profile": "read answer; cat >/dev/null; " + export}},
		"it changes shell":      {"bash", map[string]string{".profile": export + "; exec sh"}},
		"it starts tmux":        {"bash", map[string]string{".profile": export + "\n" + onlyInteractive + "exec tmux -S ~/tmux"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, c.shell, c.files)
			a.await("KEY", value)
			if a.get("PROXY") != "service" || !slices.Contains(filepath.SplitList(a.get("PATH")), "/service/bin") {
				t.Errorf("the service's variables are lost: %q", a.Env(t.Context()))
			}
		})
	}
}

func TestAProfileRunsAgainOnlyWhenItChangesOrIsOld(t *testing.T) {
	a := newAccount(t, "sh", map[string]string{".profile": "echo x >>~/runs; . ~/keys", "keys": "export KEY=first"})
	a.await("KEY", "first")
	a.write("keys", "export KEY=second")
	if a.get("KEY") != "first" || a.read("runs") != "x" {
		t.Errorf("the profile ran again: %q", a.read("runs"))
	}
	a.mu.Lock()
	a.latest.began = time.Now().Add(-2 * maxAge)
	a.mu.Unlock()
	a.await("KEY", "second")

	a.write(".profile", "unset KEY; export OTHER=third")
	a.await("OTHER", "third")
	if got := a.get("KEY"); got != "service" {
		t.Errorf("a variable that the profile no longer sets is %q", got)
	}
}

func TestAProfilesBackgroundJobIsEnded(t *testing.T) {
	a := newAccount(t, "bash", map[string]string{".profile": "sleep 600 & export JOB=$! KEY=set"})
	a.await("KEY", "set")
	pid, _ := strconv.Atoi(a.get("JOB"))
	ptytest.AwaitGone(t, pid)
}

func TestABrokenProfileCostsALogLine(t *testing.T) {
	for profile, want := range map[string]string{"sleep 600": "slow or stuck", "exit 1": "ended it", "yes": "without end"} {
		t.Run(profile, func(t *testing.T) {
			a := newAccount(t, "sh", map[string]string{".profile": "echo $$ >~/pid; " + profile})
			if got := a.get("KEY"); got != "service" {
				t.Errorf("got %q", got)
			}
			a.Close()
			pid, _ := strconv.Atoi(a.read("pid"))
			if ptytest.IsRunning(pid) || !strings.Contains(a.logged.String(), want) {
				t.Errorf("running: %t, with the log %q", ptytest.IsRunning(pid), &a.logged)
			}
		})
	}
}

func TestAnAccountWithoutAShellRunsCommands(t *testing.T) {
	a := newAccount(t, "false", map[string]string{".profile": "export KEY=profile"})
	a.await("KEY", "profile")
	if output, err := a.Shell("echo told").Cmd().Output(); string(output) != "told\n" {
		t.Errorf("got %q, %v", output, err)
	}
	if got := shellOf([]string{"SHELL=/usr/sbin/nologin"}); got != "/bin/sh" {
		t.Errorf("got %s", got)
	}
}
