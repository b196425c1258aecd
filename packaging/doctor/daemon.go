package doctor

import (
	"context"
	"errors"
	"os"

	"github.com/pelletier/go-toml/v2"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/daemon"
	"codex-node/store"
	"codex-node/store/text"
)

// withoutDaemon is what it costs when the node cannot use Codex's daemon.
const withoutDaemon = "approvals show only for the node's own terminals, and a thread that is open in Codex takes no message from the Gateway"

// checkDaemon does not become the daemon's client.
func (d *Doctor) checkDaemon(ctx context.Context, codexHome string, turnedOff bool) {
	home := catalog.Open(store.Options{Dir: codexHome})
	defer home.Close()
	if !turnedOff {
		home.UseDaemon(d.version)
	}
	pid, err := home.Daemon.PID(ctx)
	if err == nil {
		d.pass("daemon", "Codex's daemon is running, as process %d", pid)
		return
	}
	config := home.Home.Path("config.toml")
	reason := err.Error()
	var fix string
	switch {
	case errors.Is(err, daemon.ErrOff):
		reason = "the node runs with --daemon=false"
		fix = "run: " + d.command("install") + " --daemon"
	case errors.Is(err, daemon.ErrUnsupported):
		fix = `use "Open in terminal" for threads that you want to answer from elsewhere`
	case errors.Is(err, daemon.ErrNotRunning) && disablesDaemon(config):
		reason = "the daemon is disabled in Codex"
		fix = "remove daemon_auto_start = false from " + config + ", and open Codex again"
	case errors.Is(err, daemon.ErrNotRunning):
		fix = "open Codex 0.177 or newer without --no-daemon, -c or -p, and it starts one"
	default:
		fix = "when no turn is running, run: codex app-server daemon restart"
	}
	d.warn("daemon", fix, "%s, so %s", reason, withoutDaemon)
}

// disablesDaemon is false for a file that cannot be read, which checkHome reports.
func disablesDaemon(configPath string) bool {
	data, err := os.ReadFile(configPath)
	if err != nil {
		return false
	}
	var config struct {
		Features struct {
			AutoStart *bool `toml:"daemon_auto_start"`
		} `toml:"features"`
	}
	err = toml.Unmarshal(text.TrimBOM(data), &config)
	return err == nil && config.Features.AutoStart != nil && !*config.Features.AutoStart
}
