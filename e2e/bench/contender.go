package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/proc"
)

// The commands that both nodes declare.
const (
	listCommand     = "codex.appServer.threads.list.v1"
	turnsCommand    = "codex.appServer.thread.turns.list.v1"
	readCommand     = "codex.sessionCatalog.transcript.read.v1"
	terminalCommand = "codex.terminal.resume.v1"
)

var commands = []string{listCommand, turnsCommand, readCommand, terminalCommand}

// A contender is a node that can be started again and again with one identity.
type contender struct {
	name    string
	home    *large.Home
	command func(ctx context.Context, port int, secret string) *exec.Cmd
	samples samples
	machine *machine // nil while the home is at rest
}

// The names under which the two nodes pair.
const (
	ourName   = "codex-node"
	stockName = "stock"
)

// user is a new account that has the given Codex home. Its terminals run the
// stand-in program, while the stock node reads threads with the real Codex.
func (b *bench) user(home *large.Home) (*codex.Home, error) {
	dir, err := os.MkdirTemp(b.dir, "user")
	program := b.codex
	program.Path = b.dir + string(os.PathListSeparator) + program.Path
	return &codex.Home{Codex: program, UserDir: dir, Dir: home.Dir}, err
}

// ours runs with the further flags, which outrank its usual ones.
func (b *bench) ours(home *large.Home, flags ...string) (*contender, *node.Node, error) {
	user, err := b.user(home)
	n := &node.Node{Binary: b.binary, Home: user}
	return &contender{ourName, home, func(ctx context.Context, port int, secret string) *exec.Cmd {
		cmd := n.Command(ctx, "run", "--host", "127.0.0.1", "--port", strconv.Itoa(port), "--display-name", ourName, "--commands", strings.Join(commands, ","))
		cmd.Args = append(cmd.Args, flags...)
		cmd.Env = append(cmd.Env, "OPENCLAW_GATEWAY_TOKEN="+secret)
		return cmd
	}, samples{}, b.machine}, n, err
}

func (b *bench) stock(ctx context.Context, home *large.Home) (*contender, error) {
	user, err := b.user(home)
	if err != nil {
		return nil, err
	}
	n, err := b.openclaw.NewStockNode(ctx, user.UserDir, user)
	return &contender{stockName, home, func(ctx context.Context, port int, secret string) *exec.Cmd {
		return n.Command(ctx, stockName, port, secret, commands...)
	}, samples{}, b.machine}, err
}

// compare measures the stock node and then ours, and prints the table.
func (b *bench) compare(ctx context.Context, home *large.Home, title string, rows []*measure, run func(*contender) error) error {
	ours, _, err := b.ours(home)
	if err != nil {
		return err
	}
	contenders, stock := []*contender{ours}, &contender{}
	if !b.oursOnly {
		stock, err = b.stock(ctx, home)
		if err != nil {
			return err
		}
		contenders = []*contender{stock, ours}
	}
	for _, c := range contenders {
		announce("%s: %s", title, c.name)
		if err := run(c); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	printComparison(title, rows, stock.samples, ours.samples)
	return nil
}

// A session is a contender's process, connected to the stand-in Gateway.
type session struct {
	*contender
	ctx     context.Context
	started time.Time
	process *proc.Process
	link    *gatewaytest.Node
}

// serve starts the node, which reaches the gateway at address, and stops it after work.
func (c *contender) serve(ctx context.Context, gateway *gatewaytest.Gateway, address string, work func(*session) error) error {
	target, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	s := &session{contender: c, started: time.Now()}
	s.process, err = proc.Start(c.command(ctx, target.Port, gatewaytest.Secret))
	if err != nil {
		return err
	}
	defer s.process.Stop() //nolint:errcheck // how a node exits is not measured
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(ctx, 3*proc.Timeout)
	defer cancel()
	go func() {
		<-s.process.Done()
		cancel()
	}()
	s.link, err = gateway.Next(s.ctx)
	if err == nil {
		err = work(s)
	}
	if faults := gateway.Faults(); err == nil && len(faults) > 0 {
		err = fmt.Errorf("a real Gateway would have refused: %q", faults)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, s.process.Tail())
	}
	return nil
}
