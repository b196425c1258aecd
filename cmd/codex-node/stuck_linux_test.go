package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"codex-node/agent/gatewaytest"
	"codex-node/store/storetest"
)

// mountDead covers dir with a file system whose server never answers.
func mountDead(t *testing.T, dir string) {
	server, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=%d,group_id=%d", server.Fd(), os.Getuid(), os.Getgid())
	if err := syscall.Mount("dead", dir, "fuse", 0, options); err != nil {
		server.Close()
		t.Skip("cannot mount:", err)
	}
	t.Cleanup(func() {
		server.Close()
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
}

func TestAFolderOnADeadMountIsRefused(t *testing.T) {
	h, dir := newNodeHost(t), t.TempDir()
	mountDead(t, dir)
	id := h.home.Add(storetest.Thread{Cwd: filepath.Join(dir, "web")}).ID
	h.run("--all-commands", "--codex", "/bin/echo")
	node := h.connected()
	for _, call := range []*gatewaytest.Invoke{
		node.Start("codex.terminal.resume.v1", fmt.Sprintf(`{"threadId":%q}`, id)),
		node.Start("codex.terminal.start.v1", fmt.Sprintf(`{"cwd":%q}`, dir)),
		node.Start("codex.cli.session.resume", fmt.Sprintf(`{"sessionId":%q,"prompt":"hi"}`, id)),
	} {
		result, err := call.Result(h.ctx)
		if said := fmt.Sprint(result, err); !strings.Contains(said, "does not answer") || strings.Contains(said, dir) {
			t.Errorf("got %s", said)
		}
	}
}

func TestASignalStopsANodeThatIsStuck(t *testing.T) {
	for name, again := range map[string]bool{"once": false, "twice": true} {
		t.Run(name, func(t *testing.T) {
			h := newNodeHost(t)
			id := h.home.Add(storetest.Thread{}).ID
			cmd := h.command("codex-node", "run", "--host", h.gateway.Addr())
			var log strings.Builder
			cmd.Stderr = &log
			h.check(cmd.Start())
			node := h.connected()
			mountDead(t, filepath.Join(h.home.Dir, "sessions"))
			node.Start("codex.sessionCatalog.transcript.read.v1", fmt.Sprintf(`{"threadId":%q}`, id))
			h.until("a read is stuck", func() bool {
				waits, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", cmd.Process.Pid))
				return slices.ContainsFunc(waits, func(path string) bool {
					in, _ := os.ReadFile(path)
					return strings.HasPrefix(string(in), "fuse_")
				})
			})

			h.check(cmd.Process.Signal(syscall.SIGTERM))
			if again {
				h.check(cmd.Process.Signal(syscall.SIGINT))
			}
			_ = cmd.Wait() // the status says all
			waited := strings.Contains(log.String(), "something is stuck")
			if cmd.ProcessState.ExitCode() != 1 || waited == again {
				t.Errorf("the node ended with %s, and said:\n%s", cmd.ProcessState, &log)
			}
		})
	}
}
