//go:build unix

package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"codex-node/agent/gatewaytest"
	"codex-node/agent/state"
	"codex-node/store/storetest"
)

// rounds returns how often a fault test repeats itself.
func rounds(quick, long int) int {
	if os.Getenv("CODEX_NODE_LONG") != "" {
		return long
	}
	return quick
}

// nodeHost is a computer on which to run the node as a process of its own.
type nodeHost struct {
	t        *testing.T
	ctx      context.Context
	gateway  *gatewaytest.Gateway
	home     *storetest.Home
	stateDir string
}

func newNodeHost(t *testing.T) *nodeHost {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	h := &nodeHost{t: t, ctx: ctx, gateway: gatewaytest.New(gatewaytest.Options{}), home: storetest.New(t), stateDir: t.TempDir()}
	t.Cleanup(h.gateway.Close)
	t.Cleanup(cancel)
	return h
}

func (h *nodeHost) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.ctx, program, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.home.Dir, "CODEX_HOME=" + h.home.Dir, "CODEX_NODE_STATE_DIR=" + h.stateDir,
		"OPENCLAW_GATEWAY_TOKEN=" + gatewaytest.Secret, "GORACE=atexit_sleep_ms=0",
	}
	return cmd
}

// run starts the node, and returns a function that kills it.
func (h *nodeHost) run(flags ...string) (kill func()) {
	cmd := h.command("codex-node", append([]string{"run", "--host", h.gateway.Addr()}, flags...)...)
	h.check(cmd.Start())
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	h.t.Cleanup(kill)
	return kill
}

func (h *nodeHost) connected() *gatewaytest.Node {
	h.t.Helper()
	node, err := h.gateway.Next(h.ctx)
	h.check(err)
	return node
}

func (h *nodeHost) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *nodeHost) until(what string, holds func() bool) {
	h.t.Helper()
	for !holds() {
		if h.ctx.Err() != nil {
			h.t.Fatal("never happened: " + what)
		}
		time.Sleep(100 * time.Microsecond)
	}
}

func (h *nodeHost) stateFiles() (names string) {
	entries, _ := os.ReadDir(h.stateDir)
	for _, entry := range entries {
		names += entry.Name() + " "
	}
	return names
}

func (h *nodeHost) awaitToken() (saved state.Saved) {
	h.t.Helper()
	h.until("a saved token", func() bool {
		var err error
		saved, err = state.Read(h.stateDir)
		h.check(err)
		return saved.Credentials().DeviceToken != ""
	})
	return saved
}

func TestKillsDuringPairingLeaveOneIdentity(t *testing.T) {
	h, random := newNodeHost(t), rand.New(rand.NewPCG(9, 10))
	for range rounds(12, 100) {
		h.stateDir = t.TempDir()
		earlier := len(h.gateway.Connects())
		kill := h.run()
		// Each name first shows as the temporary file of a save that is under way.
		saving := state.Files()[random.IntN(len(state.Files()))]
		h.until(saving, func() bool { return strings.Contains(h.stateFiles(), saving) })
		time.Sleep(time.Duration(random.IntN(2)*random.IntN(1500)) * time.Microsecond)
		kill()
		left, err := state.Read(h.stateDir)
		h.check(err)

		kill = h.run()
		id := h.awaitToken().Identity.NodeID
		if left.Identity.NodeID != "" && left.Identity.NodeID != id {
			t.Fatal("the identity was replaced")
		}
		for _, connect := range h.gateway.Connects()[earlier:] {
			if connect.Device.ID != id {
				t.Fatal("the Gateway saw a second identity")
			}
		}
		h.until("no leftover file", func() bool { return !strings.ContainsAny(h.stateFiles(), "0123456789") })
		kill()
	}
}

func TestAFullDiskKeepsTheOldState(t *testing.T) {
	h := newNodeHost(t)
	kill := h.run("--display-name", "old")
	h.connected()
	h.awaitToken()
	kill()

	const noRoom = `ulimit -f 0; exec codex-node run "$@"`
	output, err := h.command("sh", "-c", noRoom, "sh", "--display-name", "new").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "saving "+filepath.Join(h.stateDir, "settings.json")) {
		t.Errorf("got %v: %s", err, output)
	}
	unchanged := h.command("sh", "-c", noRoom)
	h.check(unchanged.Start())
	defer func() { _, _ = unchanged.Process.Kill(), unchanged.Wait() }()
	if c := h.connected().Connect; c.Client.DisplayName != "old" || c.Auth.DeviceToken == "" {
		t.Errorf("with no room, the node connected as %+v", c)
	}
}

func TestANodeUnderNohupOutlivesAHangUp(t *testing.T) {
	h := newNodeHost(t)
	cmd := h.command("nohup", "codex-node", "run", "--host", h.gateway.Addr())
	h.check(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	node := h.connected()
	h.check(cmd.Process.Signal(syscall.SIGHUP))
	node.Cut()
	h.connected()
}

func TestASecondNodeOnOneFolderIsRefused(t *testing.T) {
	h := newNodeHost(t)
	h.run()
	h.connected()
	if output, err := h.command("codex-node", "run").CombinedOutput(); err == nil || !strings.Contains(string(output), "another codex-node") {
		t.Errorf("got %v: %s", err, output)
	}
}

func TestTheNodeRunsWithTheUsersCollectorSettings(t *testing.T) {
	h := newNodeHost(t)
	for variables, want := range map[string]string{
		"":                           fmt.Sprintf("GOGC=%d GOMEMLIMIT=%d\n", gcPercent, int64(math.MaxInt64)),
		"GOGC=300 GOMEMLIMIT=500MiB": "GOGC=300 GOMEMLIMIT=524288000\n",
	} {
		// The mistaken port ends the run once the collector is set up.
		cmd := h.command("codex-node", "run", "--port", "0")
		cmd.Env = append(cmd.Env, strings.Fields("CODEX_NODE_LOG=debug "+variables)...)
		if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("with %q the log lacks %q:\n%s", variables, want, output)
		}
	}
}
