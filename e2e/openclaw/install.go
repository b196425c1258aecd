// Package openclaw runs the real OpenClaw: a Gateway, its CLI and the stock
// node. It also speaks to a Gateway as an operator, the way the sidebar does.
package openclaw

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

// Install is one version of OpenClaw, ready to be started any number of times.
type Install struct {
	cache   *peers.Cache
	program peers.Program
	plugin  peers.Plugin
}

// DownloadUsual is Download of the version that can do everything, for a suite
// that needs nothing else from the cache.
func DownloadUsual() (*Install, error) {
	cache, err := peers.Open(context.Background(), os.Stderr)
	if err != nil {
		return nil, err
	}
	return Download(context.Background(), cache, peers.GatewayVersion)
}

// Download fetches OpenClaw and its Codex plugin. Nothing after it needs the network.
func Download(ctx context.Context, cache *peers.Cache, version string) (*Install, error) {
	program, err := cache.OpenClaw(ctx, version)
	if err != nil {
		return nil, err
	}
	plugin, err := cache.Plugin(ctx)
	if err != nil {
		return nil, err
	}
	return &Install{cache: cache, program: program, plugin: plugin}, nil
}

// profile is a HOME with OpenClaw's state in it.
type profile struct {
	install *Install
	home    string
}

func (p profile) stateDir() string   { return filepath.Join(p.home, "state") }
func (p profile) configPath() string { return filepath.Join(p.stateDir(), "openclaw.json") }

func (p profile) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.install.program.Script, args...)
	cmd.Dir = p.home
	cmd.Env = []string{
		"HOME=" + p.home, "TMPDIR=" + p.home, "PATH=" + p.install.program.Path, "LANG=C.UTF-8", "NO_COLOR=1",
		"OPENCLAW_STATE_DIR=" + p.stateDir(), "OPENCLAW_CONFIG_PATH=" + p.configPath(),
		"OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_DISABLE_BONJOUR=1", "DO_NOT_TRACK=1",
		"OPENCLAW_NO_RESPAWN=1",
		"NODE_COMPILE_CACHE=" + filepath.Join(p.install.cache.Dir, "compiled"),
	}
	return cmd
}

// newProfile makes a profile in which the plugin is installed. Installing takes
// 15 s and 340 MB, so it is done once, in the cache. A copy of the database
// that records it is enough for another profile to load the plugin from there.
func (i *Install) newProfile(ctx context.Context, home string, settings config) (profile, error) {
	name := "profile-" + i.program.Version + "-" + peers.PluginVersion
	template, err := i.cache.Folder(ctx, name, func(dir string) error {
		first := profile{i, dir}
		if err := first.writeConfig(config{}); err != nil {
			return err
		}
		cmd := first.command(ctx, "plugins", "install", i.plugin.Spec, "--accept-capabilities")
		cmd.Env = append(cmd.Env, i.plugin.Env...)
		_, err := proc.Output(cmd)
		return err
	})
	if err != nil {
		return profile{}, err
	}
	p := profile{i, home}
	databases := os.DirFS(filepath.Join(profile{i, template}.stateDir(), "state"))
	if err := os.CopyFS(filepath.Join(p.stateDir(), "state"), databases); err != nil {
		return profile{}, err
	}
	settings.HasPlugin = true
	return p, p.writeConfig(settings)
}
