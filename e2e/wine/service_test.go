//go:build e2e

package wine

import (
	"net"
	"os"
	"testing"
	"time"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/proc"
)

// stopTimeout only keeps a broken test from hanging.
const stopTimeout = 30 * time.Second

// testService installs the relay, whose task and supervisor are like the node's. The
// node's own install asks it over a Unix socket, which Wine lacks.
func (p prefix) testService(t *testing.T) {
	p.compile(t, "npm/schtasks.exe", "./testdata/schtasks", "build")
	gateway := gatewaytest.New(gatewaytest.Options{})
	defer gateway.Close()
	port, err := proc.FreePort()
	check(t, err)
	address := proc.Loopback(port)
	serving := func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err == nil
	}
	shell := func(words ...string) {
		output(t, p.tool("wine", append([]string{"cmd", "/c"}, words...)...))
	}
	output(t, p.node("relay", "install", "--listen", address, "--gateway", gateway.URL))

	// A killed supervisor takes its program with it.
	supervisor, err := os.ReadFile(p.onC("supervisor.pid"))
	check(t, err)
	output(t, p.tool("wine", "taskkill", "/f", "/pid", string(supervisor)))
	for deadline := time.Now().Add(stopTimeout); serving(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the relay outlived its supervisor")
		}
	}
	output(t, p.node("relay", "start"))

	// A running program can be neither overwritten nor deleted, but it can be renamed.
	shell("copy", `C:\codex-node.exe`, `C:\download.exe`)
	if p.tool("wine", "cmd", "/c", "copy", "/y", `C:\download.exe`, `C:\codex-node.exe`).Run() == nil {
		t.Error("a running program was overwritten, so this Wine cannot test the upgrade steps")
	}
	shell("ren", `C:\codex-node.exe`, "codex-node.old.exe")
	shell("copy", `C:\download.exe`, `C:\codex-node.exe`)
	output(t, p.node("relay", "restart"))
	shell("del", `C:\codex-node.old.exe`)
	if _, err := os.Stat(p.onC("codex-node.old.exe")); err == nil || !serving() {
		t.Errorf("after the upgrade: the old program is still in use (%v), or nothing serves", err)
	}

	output(t, p.node("relay", "stop"))
	if serving() {
		t.Error("the relay serves after stop")
	}
	output(t, p.node("relay", "uninstall", "--purge"))
}
