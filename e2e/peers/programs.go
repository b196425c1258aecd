package peers

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// The versions that codex-node is tested with.
const (
	// GatewayVersion matches the plugin, and so can do everything.
	GatewayVersion = "2026.9.5"
	// ReorderingGatewayVersion handles a node's requests out of order. It cannot
	// list threads with this plugin.
	ReorderingGatewayVersion = "2026.9.6"
	PluginVersion            = "2026.9.5"
	CodexVersion             = "0.177.4"
	OldestCodexVersion       = "0.143.0"
)

// systemPath has the shell and the usual tools, and none of the user's own programs.
const systemPath = "/usr/local/bin:/usr/bin:/bin"

// Program is a command installed from npm.
type Program struct {
	Version string
	// Script is npm's launcher, which needs Path to find Node.js.
	Script string
	// Path is a PATH with the launcher, Node.js and the system's tools.
	Path string
}

// Codex is an installed Codex.
type Codex struct {
	Program
	// Binary is the native program that Script starts.
	Binary string
}

// Plugin is OpenClaw's Codex plugin, downloaded so that OpenClaw can install it offline.
type Plugin struct {
	Spec string
	// Env makes npm take the plugin from the download.
	Env []string
}

func (c *Cache) install(ctx context.Context, name, npmPackage, version string) (Program, string, error) {
	dir, err := c.Folder(ctx, name+"-"+version, func(dir string) error {
		_, err := c.npm(ctx, "install", "--prefix", dir, npmPackage+"@"+version)
		return err
	})
	modules := filepath.Join(dir, "node_modules")
	bin := filepath.Join(modules, ".bin")
	return Program{Version: version, Script: filepath.Join(bin, name), Path: c.path(systemPath, bin)}, modules, err
}

// OpenClaw installs the Gateway, which is also the CLI and the stock node.
func (c *Cache) OpenClaw(ctx context.Context, version string) (Program, error) {
	program, _, err := c.install(ctx, "openclaw", "openclaw", version)
	return program, err
}

// Codex installs Codex.
func (c *Cache) Codex(ctx context.Context, version string) (Codex, error) {
	program, modules, err := c.install(ctx, "codex", "@openai/codex", version)
	if err != nil {
		return Codex{}, err
	}
	binaries, err := filepath.Glob(filepath.Join(modules, "@openai/codex-*/vendor/*/bin/codex"))
	if err != nil || len(binaries) == 0 {
		return Codex{}, fmt.Errorf("npm installed no Codex binary for this system in %s", modules)
	}
	return Codex{Program: program, Binary: binaries[0]}, nil
}

// Plugin downloads the Codex plugin.
func (c *Cache) Plugin(ctx context.Context) (Plugin, error) {
	const spec = "@openclaw/codex@" + PluginVersion
	dir, err := c.Folder(ctx, "plugin-"+PluginVersion, func(dir string) error {
		download := "--cache=" + filepath.Join(dir, "npm")
		if _, err := c.npm(ctx, "install", download, "--prefix", filepath.Join(dir, "package"), "--ignore-scripts", "--legacy-peer-deps", spec); err != nil {
			return err
		}
		_, err := c.npm(ctx, "view", download, spec) // OpenClaw asks for the full record before it installs
		return err
	})
	if err != nil {
		return Plugin{}, err
	}
	// The download is filed under the registry's address, which another HOME would not know.
	registry, err := c.npm(ctx, "config", "get", "registry")
	return Plugin{Spec: spec, Env: []string{
		"npm_config_offline=true", "npm_config_cache=" + filepath.Join(dir, "npm"), "npm_config_registry=" + strings.TrimSpace(registry),
	}}, err
}
