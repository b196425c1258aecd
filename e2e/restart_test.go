//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/proc"
)

func TestRestartRefusesOnlyIfATurnWouldBeLost(t *testing.T) {
	t.Parallel()
	for name, daemon := range map[string]bool{"daemon": true, "no daemon": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const prompt = "[hold] second"
			d := pairedDesk(t, setup{daemon: daemon})
			d.pretendInstalled()
			thread := d.thread("first")
			v := d.open(thread, 100, 30)
			d.submit(v, prompt)
			d.see(v, codex.Working)
			d.waitStatus(thread, "active")

			_, err := proc.Output(d.node.Command(d.ctx, "restart"))
			if daemon {
				check(t, err)
			} else if err == nil || !strings.Contains(err.Error(), thread) {
				t.Errorf("during the turn: %v", err)
			}
			check(t, d.home.Model.Release(d.ctx))
			d.waitReply(thread, prompt)
			eventually(t, func() error { return d.node.Command(d.ctx, "restart").Run() })
		})
	}
}

// pretendInstalled has the service verbs take the running node for a service. Their
// systemctl says that the unit is active, and does nothing.
func (d *desk) pretendInstalled() {
	units, bin := filepath.Join(d.home.UserDir, ".config/systemd/user"), d.t.TempDir()
	check(d.t, os.MkdirAll(units, 0o700))
	check(d.t, os.WriteFile(filepath.Join(units, "codex-node.service"), []byte(d.cli("install", "--dry-run")), 0o600))
	check(d.t, os.WriteFile(filepath.Join(bin, "systemctl"), []byte("#!/bin/sh\necho active\n"), 0o700))
	d.node.Env = append(d.node.Env, "PATH="+bin+":"+os.Getenv("PATH"))
}
