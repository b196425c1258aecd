package openclaw

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"codex-node/e2e/codex"
)

// StockNode is OpenClaw's own node, serving a Codex home. It is there to be compared with.
type StockNode struct {
	profile profile
	home    *codex.Home
}

// NewStockNode sets up a stock node that keeps its identity and saved catalog in dir.
func (i *Install) NewStockNode(ctx context.Context, dir string, home *codex.Home) (*StockNode, error) {
	p, err := i.newProfile(ctx, dir, config{})
	if err != nil {
		return nil, err
	}
	return &StockNode{profile: p, home: home}, nil
}

// Command runs the node against the Gateway on a loopback port, declaring only
// the given commands. It stays paused after a device approval, and must then be run again.
func (n *StockNode) Command(ctx context.Context, name string, port int, token string, commands ...string) *exec.Cmd {
	cmd := n.profile.command(ctx, "node", "run", "--host", "127.0.0.1", "--port", strconv.Itoa(port),
		"--display-name", name, "--commands", strings.Join(commands, ","))
	cmd.Env = append(cmd.Env,
		"OPENCLAW_GATEWAY_TOKEN="+token, "OPENCLAW_CODEX_APP_SERVER_BIN="+n.home.Codex.Binary, "CODEX_HOME="+n.home.Dir,
		"PATH="+n.home.Codex.Path+string(os.PathListSeparator)+n.profile.install.program.Path)
	return cmd
}
