// Command try shows codex-node at work on a computer that has no Gateway and no
// Codex account. It installs the real Gateway and Codex into the user's cache
// folder, runs them on loopback with sample threads and a mock model, pairs a
// node, and prints the address to open. Run it in a checkout:
//
//	go run ./e2e/try
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/e2e/sample"
)

const nodeName = "laptop"

const usage = `usage: go run ./e2e/try

Runs a real Gateway, a real Codex with a mock model, and codex-node between
them, until Ctrl-C. Your own Codex home and OpenClaw settings are not touched.
`

const ready = `
Open %s

Threads are in the sidebar, under %q. The one marked ⚠ waits for your approval:
read what it asks, then right-click it and answer with "Open in terminal".

Ask the assistant in Chat, which answers through the node's tools:
  %s

Both models are mocks. Codex's obeys these words in a prompt, the second row in new threads:
  %s
  %s

The same threads at the command line; try show, search and watch too:
  %s --codex-home %s --state-dir %s threads

Ctrl-C stops everything and deletes the sample.
`

func main() {
	flag.Usage = func() { fmt.Fprint(os.Stderr, usage) }
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "try:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if runtime.GOOS == "windows" {
		return errors.New("the sample needs Linux or macOS; on Windows, run it under WSL")
	}
	install, program, err := download(ctx)
	if err != nil {
		return err
	}
	// The default temporary folder of macOS is too long a path for the node's socket.
	dir, err := os.MkdirTemp("/tmp", "codex-node-try-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	fmt.Fprintln(os.Stderr, "Building codex-node and writing sample threads")
	binary, err := node.Build(ctx, dir)
	if err != nil {
		return err
	}
	home, err := codex.NewHome(program, filepath.Join(dir, "user"), codex.Options{})
	if err != nil {
		return err
	}
	defer home.Close()
	if _, err := sample.Write(ctx, home); err != nil {
		return err
	}

	fmt.Fprintln(os.Stderr, "Starting the Gateway")
	model := openclaw.StartModel(sample.Assistant)
	defer model.Close()
	gateway, err := install.StartGateway(ctx, filepath.Join(dir, "gateway"), openclaw.Options{ApproveLocalDevices: true, Model: model})
	if err != nil {
		return err
	}
	defer gateway.Kill()
	operator, err := gateway.Operator(ctx)
	if err != nil {
		return err
	}
	defer operator.Close()
	laptop := &node.Node{Binary: binary, Home: home}
	running, host, err := pair(ctx, gateway, operator, laptop)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Stop()) }()
	if err := sample.StartWaiting(ctx, home, host); err != nil {
		return err
	}

	fmt.Printf(ready, gateway.ControlURL(), nodeName, sample.AssistantQuestions, codex.Keywords, codex.WaitKeywords, binary, home.Dir, laptop.StateDir())
	select {
	case <-ctx.Done():
		return nil
	case <-gateway.Done():
		return fmt.Errorf("the Gateway exited:\n%s", gateway.Tail())
	case <-running.Done():
		return fmt.Errorf("codex-node exited:\n%s", running.Tail())
	}
}

func download(ctx context.Context) (*openclaw.Install, peers.Codex, error) {
	cache, err := peers.Open(ctx, os.Stderr)
	if err != nil {
		return nil, peers.Codex{}, err
	}
	install, err := openclaw.Download(ctx, cache, peers.GatewayVersion)
	if err != nil {
		return nil, peers.Codex{}, err
	}
	program, err := cache.Codex(ctx, peers.CodexVersion)
	return install, program, err
}

// pair runs the node with a setup code, and returns when the sidebar can list its threads.
func pair(ctx context.Context, gateway *openclaw.Gateway, operator *openclaw.Operator, n *node.Node) (*proc.Process, *openclaw.Host, error) {
	code, err := operator.SetupCode(ctx, gateway.URL())
	if err != nil {
		return nil, nil, err
	}
	running, err := n.Run("--pair", code, "--display-name", nodeName, "--all-commands", "--assistant", "read")
	if err != nil {
		return nil, nil, err
	}
	var host *openclaw.Host
	err = running.Until(ctx, func() (err error) {
		host, err = operator.Host(ctx, nodeName)
		if err == nil {
			_, err = host.List(ctx, nil)
		}
		return err
	})
	if err != nil {
		running.Kill()
		return nil, nil, err
	}
	return running, host, nil
}
