//go:build unix

package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/nodecmd/daemon/daemontest"
)

func TestDaemonIsCheckedWithoutBecomingItsClient(t *testing.T) {
	home := t.TempDir()
	want := func(turnedOff bool, result Result, words string) {
		t.Helper()
		var d Doctor
		d.checkDaemon(t.Context(), home, turnedOff)
		got := d.findings[0]
		if got.Result != result || !strings.Contains(got.Detail, words) {
			t.Errorf("got %+v, want %s with %q", got, result, words)
		}
		if explained := got.Fix != "" && strings.Contains(got.Detail, withoutDaemon); explained != (result == Warning) {
			t.Errorf("got %+v, want the cost and a fix with a warning, and only then", got)
		}
	}
	want(false, Warning, "no Codex daemon is running")

	config := "\ufeffmodel = 'm'\r\n[features]\r\napps = true\r\ndaemon_auto_start = false\r\n"
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	want(false, Warning, "disabled in Codex")

	running := daemontest.StartUnused(t, home)
	want(true, Warning, "--daemon=false")
	if len(running.Calls("connect")) > 0 {
		t.Error("doctor connected despite --daemon=false")
	}
	want(false, OK, fmt.Sprint("process ", os.Getpid()))
}
