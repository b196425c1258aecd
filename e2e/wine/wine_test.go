//go:build e2e

package wine

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/e2e/node"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
)

const recordedHome = "../../testdata/v0.177.4/home"

func TestUnderWine(t *testing.T) {
	p := newPrefix(t)
	p.compile(t, "codex-node.exe", "codex-node/cmd/codex-node", "build")
	p.compile(t, "npm/vendor/codex.exe", "./testdata/codex", "build")
	check(t, os.WriteFile(p.onC("npm/codex.cmd"), []byte("@\"%~dp0\\vendor\\codex.exe\" %*\r\n"), 0o700))
	check(t, os.CopyFS(p.onC("codex home"), os.DirFS(recordedHome)))

	t.Run("unit tests", p.testPackages)
	t.Run("lists and reads as Linux does", p.testCatalog)
	t.Run("the service stops and upgrades", p.testService)
	t.Run("serves the real Gateway", p.testGateway)
}

func (p prefix) testPackages(t *testing.T) {
	for _, name := range []string{"pty", "pty/process", "packaging", "store/sqlite"} {
		t.Run(name, func(t *testing.T) {
			program := path.Base(name) + ".exe"
			p.compile(t, program, "codex-node/"+name, "test", "-c", "-overlay", withOlderDelete(t, name), "-ldflags=-checklinkname=0")
			// cmd is the parent that the supervisor watches; a program started from Linux has none.
			t.Log(output(t, p.tool("wine", "cmd", "/c", `C:\`+program, "-test.timeout=90s")))
		})
	}
}

// withOlderDelete returns a go build overlay that adds testdata/remove_test.go to a package.
func withOlderDelete(t *testing.T, pkg string) string {
	t.Helper()
	source, err := os.ReadFile("testdata/remove_test.go")
	check(t, err)
	dir := t.TempDir()
	added, overlay := filepath.Join(dir, "added.go"), filepath.Join(dir, "overlay.json")
	renamed := strings.Replace(string(source), "package main", "package "+path.Base(pkg), 1)
	check(t, os.WriteFile(added, []byte(renamed), 0o600))
	place, err := filepath.Abs(filepath.Join("../..", pkg, "wine_test.go"))
	check(t, err)
	check(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, place, added), 0o600))
	return overlay
}

func (p prefix) testCatalog(t *testing.T) {
	native, err := node.Build(t.Context(), t.TempDir())
	check(t, err)
	home := t.TempDir()
	check(t, os.CopyFS(home, os.DirFS(recordedHome)))
	compare := func(args ...string) string {
		onLinux := exec.Command(string(native), append(args, "--json", "--limit", "1000", "--codex-home", home)...)
		onLinux.Env = append(os.Environ(), "TZ=GMT") // transcripts name the zone, and this is Wine's name for UTC
		want := output(t, onLinux)
		if diff := cmp.Diff(want, output(t, p.node(append(args, "--json", "--limit", "1000")...))); diff != "" {
			t.Errorf("%s (-Linux +Windows):\n%s", args, diff)
		}
		return want
	}
	threads := regexp.MustCompile(`"threadId": ?"([^"]+)"`).FindAllStringSubmatch(compare("threads"), -1)
	if len(threads) == 0 {
		t.Fatal("no thread was listed")
	}
	for _, thread := range threads {
		compare("show", thread[1])
	}
	t.Logf("%d threads compared", len(threads))
}

func (p prefix) testGateway(t *testing.T) {
	ctx := t.Context()
	install, err := openclaw.DownloadUsual()
	check(t, err)
	gateway, err := install.StartGateway(ctx, t.TempDir(), openclaw.Options{})
	check(t, err)
	defer gateway.Kill()
	operator, err := gateway.Operator(ctx)
	check(t, err)
	defer operator.Close()
	code, err := operator.SetupCode(ctx, gateway.URL())
	check(t, err)

	running, err := proc.Start(p.node("run", "--pair", code, "--display-name", "wine"))
	check(t, err)
	defer running.Kill()
	defer func() { t.Logf("the node's log:\n%s", running.Tail()) }()
	var host *openclaw.Host
	check(t, running.Until(ctx, func() (err error) {
		host, err = operator.Host(ctx, "wine")
		return err
	}))
	listing, err := host.List(ctx, nil)
	if err != nil || len(listing.Rows) == 0 {
		t.Fatalf("listed %+v, %v", listing, err)
	}
	thread := listing.Rows[0].ThreadID
	if items, err := host.Transcript(ctx, thread, 50); err != nil || len(items) == 0 {
		t.Fatalf("read %+v, %v", items, err)
	}

	terminal, err := host.OpenTerminal(ctx, thread, 120, 30)
	check(t, err)
	screen := bufio.NewReader(terminal)
	for seen := ""; !strings.Contains(seen, "args[resume,"+thread+","); {
		more, err := screen.ReadString(']')
		seen += more
		if err != nil {
			t.Fatalf("the terminal ended after %q", seen)
		}
	}
	_, err = io.WriteString(terminal, "hello\r")
	check(t, err)
	rest, err := io.ReadAll(screen)
	check(t, err)
	if exit, err := terminal.Wait(ctx); err != nil || exit.Code != 7 || !strings.Contains(string(rest), "got[hello]") {
		t.Errorf("output %q, exit %+v, %v", rest, exit, err)
	}
}
