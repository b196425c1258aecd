// Package node runs codex-node as its users do: as a built program.
package node

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"codex-node/e2e/codex"
	"codex-node/e2e/proc"
)

const mainPackage = "codex-node/cmd/codex-node"

// Binary is the path of a codex-node program.
type Binary string

// Build compiles the checkout that holds the working folder into dir. If
// CODEX_NODE_BINARY is set, it returns that program instead.
func Build(ctx context.Context, dir string) (Binary, error) {
	if chosen := os.Getenv("CODEX_NODE_BINARY"); chosen != "" {
		path, err := exec.LookPath(chosen)
		if err == nil && !filepath.IsAbs(path) {
			err = errors.New("CODEX_NODE_BINARY must be an absolute path, since tests run in a folder of their own")
		}
		return Binary(path), err
	}
	path := filepath.Join(dir, "codex-node")
	_, err := proc.Output(exec.CommandContext(ctx, "go", "build", "-o", path, mainPackage))
	return Binary(path), err
}

// DownloadModules fetches what Build needs, so that it can run with no network.
func DownloadModules(ctx context.Context) error {
	_, err := proc.Output(exec.CommandContext(ctx, "go", "list", "-deps", mainPackage))
	return err
}

// Node is codex-node on one user's computer.
type Node struct {
	Binary Binary
	Home   *codex.Home
	// Env is added to the user's environment.
	Env []string
}

// StateDir holds the node's identity and pairing.
func (n *Node) StateDir() string { return filepath.Join(n.Home.UserDir, ".codex-node") }

// Command runs a verb as that user. As under a service manager, there is no TERM.
func (n *Node) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, string(n.Binary), args...)
	cmd.Dir = n.Home.UserDir
	cmd.Env = append(append(n.Home.Env(), "CODEX_NODE_STATE_DIR="+n.StateDir()), n.Env...)
	return cmd
}

// Run starts `codex-node run`, which goes on until it is stopped or killed.
func (n *Node) Run(flags ...string) (*proc.Process, error) {
	return proc.Start(n.Command(context.Background(), append([]string{"run"}, flags...)...))
}
