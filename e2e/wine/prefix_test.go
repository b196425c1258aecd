//go:build e2e

// Package wine runs the Windows build under Wine. It needs Debian's wine, wine64
// and binutils-mingw-w64-x86-64:
//
//	go test -tags e2e -timeout 20m ./e2e/wine
package wine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
)

// Go's runtime needs ProcessPrng, which Wine 8 has only under an older name.
const randomShim = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"

func TestMain(m *testing.M) {
	status, err := proc.Isolate(func() error {
		if _, err := openclaw.DownloadUsual(); err != nil {
			return err
		}
		_, err := proc.Output(exec.Command("go", "mod", "download"))
		return err
	}, m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// A prefix is one throwaway Windows installation.
type prefix struct{ dir string }

func newPrefix(t *testing.T) prefix {
	t.Helper()
	p := prefix{dir: t.TempDir()}
	t.Cleanup(func() { _ = p.tool("wineserver", "--kill").Run() }) // fails if it has already gone
	output(t, p.tool("wine", "wineboot", "--init"))
	definition := p.onC("bcryptprimitives.def")
	check(t, os.WriteFile(definition, []byte(randomShim), 0o600))
	output(t, exec.Command("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", p.onC("windows/system32/bcryptprimitives.dll"), definition))
	return p
}

// onC is where a path of drive C: is on Linux.
func (p prefix) onC(path string) string { return filepath.Join(p.dir, "drive_c", path) }

func (p prefix) tool(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "WINEPREFIX=" + p.dir, "LC_ALL=C.UTF-8", "TZ=UTC",
		"WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", // or Wine offers to download them
		`WINEPATH=C:\npm`, `CODEX_HOME=C:\codex home`,
	}
	return cmd
}

func (p prefix) node(args ...string) *exec.Cmd {
	return p.tool("wine", append([]string{`C:\codex-node.exe`}, args...)...)
}

// compile runs go for Windows, with its result at that path of drive C:.
func (p prefix) compile(t *testing.T, path, pkg string, verb ...string) {
	t.Helper()
	cmd := exec.Command("go", append(verb, "-trimpath", "-o", p.onC(path), pkg)...)
	cmd.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	output(t, cmd)
}

// output returns what cmd prints, without Wine's own remarks on standard error.
// It goes through files, since Wine's services would keep a pipe open.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	dir := t.TempDir()
	stdout, outErr := os.Create(filepath.Join(dir, "stdout"))
	stderr, errErr := os.Create(filepath.Join(dir, "stderr"))
	check(t, errors.Join(outErr, errErr))
	defer stdout.Close()
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	failure := cmd.Run()
	text, err := os.ReadFile(stdout.Name())
	check(t, err)
	if failure != nil {
		remarks, _ := os.ReadFile(stderr.Name())
		t.Fatalf("%s: %v\n%s%s", strings.Join(cmd.Args, " "), failure, text, remarks)
	}
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
