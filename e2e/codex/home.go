// Package codex runs the real Codex with no account and no network: a home of
// its own, a mock model, and a driver that has Codex write threads into that home.
package codex

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

// ModelName is known to every supported Codex. Its terminal shows the name once it takes input.
const ModelName = "gpt-5.5"

// Options are the choices that a user makes in Codex's settings.
type Options struct {
	// Daemon lets Codex's terminal start the shared background server, as it does by default.
	Daemon bool
	// Asks has Codex stop for approvals and questions, and gives it an MCP server.
	// Without it, the steps in waits.go fail or go through unasked.
	Asks bool
}

// Home is one user's account on a computer: a home folder with a Codex home in it.
type Home struct {
	Codex peers.Codex
	Model *Model
	// UserDir is HOME, and Dir is CODEX_HOME.
	UserDir, Dir string
	// Project is a folder to work in, which Codex trusts.
	Project string

	options Options
	trusted []string
}

// NewHome sets up Codex in userDir, and starts the model that it will call.
// Threads that are there already are kept. The caller closes the home.
func NewHome(program peers.Codex, userDir string, options Options) (*Home, error) {
	h := &Home{Codex: program, UserDir: userDir, Dir: filepath.Join(userDir, ".codex"), options: options}
	if err := os.MkdirAll(filepath.Join(h.Dir, "app-server-daemon"), 0o700); err != nil {
		return nil, err
	}
	// The daemon's updater does not heed config.toml.
	settings := filepath.Join(h.Dir, "app-server-daemon", "settings.json")
	if err := os.WriteFile(settings, []byte(`{"updater":{"autoUpdateEnabled":false}}`), 0o600); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(h.Dir, "instructions.md"), []byte("Do as the user asks.\n"), 0o600); err != nil {
		return nil, err
	}
	h.Model = startModel()
	var err error
	h.Project, err = h.AddProject("project")
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// AddProject makes a folder in the user's home that Codex opens without asking.
func (h *Home) AddProject(name string) (string, error) {
	dir := filepath.Join(h.UserDir, name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	h.trusted = append(h.trusted, dir)
	return dir, h.writeConfig()
}

// StartAsking turns on Options.Asks for the threads that are yet to be made.
func (h *Home) StartAsking() error {
	h.options.Asks = true
	return h.writeConfig()
}

func (h *Home) writeConfig() error {
	approvals, sandbox := "never", "danger-full-access"
	if h.options.Asks {
		approvals, sandbox = "on-request", "read-only"
	}
	config := fmt.Appendf(nil, configText, ModelName, h.Model.server.URL, h.options.Daemon, approvals, sandbox)
	if h.options.Asks {
		config = fmt.Appendf(config, askingText, h.Model.server.URL)
	}
	for _, folder := range h.trusted {
		config = fmt.Appendf(config, "\n[projects.%q]\ntrust_level = \"trusted\"\n", folder)
	}
	return os.WriteFile(filepath.Join(h.Dir, "config.toml"), config, 0o600)
}

// configText makes a Codex that calls nobody but the mock model and asks nothing when it starts.
const configText = `model = %[1]q
model_provider = "mock"
model_instructions_file = "instructions.md"
approval_policy = %[4]q
sandbox_mode = %[5]q
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
skills.bundled.enabled = false
notice.model_migrations = { %[1]q = "gpt-6-sol" }

[model_providers.mock]
name = "mock"
base_url = "%[2]s/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[features]
daemon_auto_start = %[3]t
daemon_updates = false
plugins = false
remote_plugin = false
apps = false
shell_snapshot = false
`

// askingText goes on from the features with which configText ends.
const askingText = `default_mode_request_user_input = true

[mcp_servers.tracker]
url = "%s/mcp"
`

// Env is the whole environment of that user: none of the caller's keys or
// proxies, and a PATH with codex as npm installs it.
func (h *Home) Env() []string {
	return []string{"HOME=" + h.UserDir, "CODEX_HOME=" + h.Dir, "PATH=" + h.Codex.Path, "SHELL=/bin/bash", "LANG=C.UTF-8"}
}

// Command runs Codex in Project, as the user would at a terminal.
func (h *Home) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, h.Codex.Binary, args...)
	cmd.Dir, cmd.Env = h.Project, append(h.Env(), "TERM=xterm-256color")
	return cmd
}

// Processes lists the native Codex processes that use this home, the daemon included.
func (h *Home) Processes() []proc.Entry {
	var found []proc.Entry
	for _, entry := range proc.WithEnv("CODEX_HOME=" + h.Dir) {
		if filepath.Base(entry.Args[0]) == "codex" {
			found = append(found, entry)
		}
	}
	return found
}

// Crash ends every Codex that uses this home with no chance to clean up.
func (h *Home) Crash() {
	for _, entry := range h.Processes() {
		entry.Kill()
	}
}

// Close ends Codex's daemon, which nothing else would, and the model.
func (h *Home) Close() {
	h.Crash()
	h.Model.close()
}
