//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/proc"
)

// releasedInstall is a computer on which the first version was installed and
// paired, and whose program has since been replaced by today's.
type releasedInstall struct {
	t     *testing.T
	home  string
	files map[string]string // the content of each file that the first version wrote, by path
}

// restoreRelease lays out a recording from testdata/52ce73a in a new home folder.
func restoreRelease(t *testing.T, recording, gatewayAddr string) *releasedInstall {
	r := &releasedInstall{t: t, home: t.TempDir(), files: map[string]string{}}
	localize := strings.NewReplacer(
		"/home/dev", r.home,
		"127.0.0.1:18789", gatewayAddr,
		"127.0.0.1:18790", proc.Loopback(must(proc.FreePort())(t)))
	recorded := os.DirFS(filepath.Join("testdata/52ce73a", recording, "config"))
	check(t, fs.WalkDir(recorded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(r.home, ".config", name)
		if entry.IsDir() {
			return os.Mkdir(path, 0o700)
		}
		r.files[path] = localize.Replace(string(must(fs.ReadFile(recorded, name))(t)))
		return os.WriteFile(path, []byte(r.files[path]), 0o600)
	}))
	check(t, os.CopyFS(filepath.Join(r.home, "codex home"), os.DirFS("../testdata/v0.177.4/home")))
	bin := filepath.Join(r.home, "bin")
	check(t, os.Mkdir(bin, 0o700))
	check(t, os.Symlink(string(suite.binary), filepath.Join(bin, "codex-node")))
	check(t, os.WriteFile(filepath.Join(bin, "codex"), []byte("#!/bin/sh\necho codex-cli 0.177.4\n"), 0o700))
	return r
}

// unitWord is a word of a unit's setting. The recorded ones have no escapes.
var unitWord = regexp.MustCompile(`"[^"]*"|\S+`)

func unitSetting(unit, name string) []string {
	var words []string
	for line := range strings.Lines(unit) {
		if value, found := strings.CutPrefix(line, name+"="); found {
			for _, word := range unitWord.FindAllString(value, -1) {
				words = append(words, strings.Trim(word, `"`))
			}
		}
	}
	return words
}

// start runs a unit's command with its environment, and the HOME that systemd adds.
func (r *releasedInstall) start(unitName string) *proc.Process {
	unit := r.files[filepath.Join(r.home, ".config/systemd/user", unitName)]
	words := unitSetting(unit, "ExecStart")
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = r.home
	cmd.Env = append(unitSetting(unit, "Environment"), "HOME="+r.home)
	process := must(proc.Start(cmd))(r.t)
	r.t.Cleanup(func() {
		process.Kill()
		if r.t.Failed() {
			r.t.Logf("%s:\n%s", unitName, process.Tail())
		}
	})
	return process
}

func TestTheFirstVersionsStateAndServicesStillWork(t *testing.T) {
	t.Parallel()
	reads := []string{"codex.appServer.threads.list.v1", "codex.appServer.thread.turns.list.v1", "codex.sessionCatalog.transcript.read.v1"}
	others := []string{"codex.terminal.resume.v1", "codex.terminal.start.v1", "terminal.upload", "codex.cli.sessions.list", "codex.cli.session.resume"}
	// These are what the first version sent when it was recorded.
	for recording, want := range map[string]struct {
		deviceID, token, displayName string
		commands                     []string
	}{
		"direct":  {"66a44336e2c23f3e302cab2e46841d96a99880d0b397e3a717ff6ce2553465a0", "SE35UHZSAYXRFAQNZSCJUD4U2P", "Dev's laptop", append(reads, others...)},
		"relayed": {"eff7fdafdde9f1a36f8c3c6062fb965e963d9c3ced5f5d41e38a12fb7393a072", "XBB5OQLN7D2KJWB5EZRWXXV2EK", "build-box", reads},
	} {
		t.Run(recording, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), proc.Timeout)
			defer cancel()
			gateway := gatewaytest.New(gatewaytest.Options{ManualApproval: true})
			defer gateway.Close()
			gateway.AddPaired(want.deviceID, want.token)
			installed := restoreRelease(t, recording, gateway.Addr())
			if recording == "relayed" {
				// The node's saved address pins the certificate in relay.pem.
				must(installed.start("codex-node-relay.service").WaitLog(ctx, `relay://`))(t)
			}
			service := installed.start("codex-node.service")

			connected := must(gateway.Next(ctx))(t)
			got := connected.Connect
			if got.Device.ID != want.deviceID || got.Client.DisplayName != want.displayName {
				t.Errorf("it connected as %s, %q", got.Device.ID, got.Client.DisplayName)
			}
			if got.Auth.DeviceToken != want.token {
				t.Errorf("it sent the credentials %+v", got.Auth)
			}
			if diff := cmp.Diff(want.commands, got.Commands); diff != "" {
				t.Errorf("other commands would need a new approval (-want +got):\n%s", diff)
			}
			page := must(connected.Call(ctx, reads[0], `{"limit":1}`))(t)
			if !strings.Contains(string(page), `"threadId"`) {
				t.Errorf("the unit's Codex home has no threads: %s", page)
			}
			check(t, service.Until(ctx, func() error {
				status := exec.CommandContext(ctx, string(suite.binary), "status")
				status.Env = []string{"HOME=" + installed.home}
				output, err := proc.Output(status)
				if err == nil && !strings.Contains(output, "connected and usable") {
					return fmt.Errorf("status says:\n%s", output)
				}
				return err
			}))

			check(t, service.Stop())
			if connects := len(gateway.Connects()); connects != 1 {
				t.Errorf("it connected %d times", connects)
			}
			for path, content := range installed.files {
				if diff := cmp.Diff(content, string(must(os.ReadFile(path))(t))); diff != "" {
					t.Errorf("%s has changed (-want +got):\n%s", path, diff)
				}
			}
		})
	}
}
