//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codex-node/agent/link/linktest"
	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

// must(f())(t) is f's result, and ends the test if f failed.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until condition returns nil.
func eventually(t *testing.T, condition func() error) {
	t.Helper()
	check(t, proc.Until(t.Context(), condition))
}

// A setup says how a desk differs from the usual one: Codex without its daemon,
// and a node with the default commands, linked directly to the usual server.
type setup struct {
	server *server
	relay  bool
	shape  linktest.Shape
	daemon bool
	asks   bool     // Codex stops for approvals and questions
	codex  string   // a version
	flags  []string // for codex-node run
	// userDir is where to make the user's home folder, in place of a temporary one.
	userDir string
}

// overBothLinks runs a test in parallel with the others, directly and through the relay.
func overBothLinks(t *testing.T, s setup, test func(*testing.T, setup)) {
	t.Parallel()
	for name, relay := range map[string]bool{"direct": false, "relay": true} {
		s := s
		s.relay = relay
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// withAndWithoutDaemon is overBothLinks for each of the ways that Codex runs.
func withAndWithoutDaemon(t *testing.T, test func(*testing.T, setup)) {
	t.Parallel()
	t.Run("daemon", func(t *testing.T) { overBothLinks(t, setup{daemon: true}, test) })
	t.Run("no daemon", func(t *testing.T) { overBothLinks(t, setup{}, test) })
}

// A desk is one person's computer, with Codex and a node, and an operator who
// looks at it through the Gateway. Its methods end the test when a step fails.
type desk struct {
	setup
	t    *testing.T
	ctx  context.Context // bounds the whole test
	name string          // the node's display name

	home     *codex.Home
	node     *node.Node
	process  *proc.Process  // of the node, once it runs
	link     *linktest.Link // carries all that the node sends and receives
	gateway  *openclaw.Gateway
	operator *openclaw.Operator
	host     *openclaw.Host // once the node is usable
}

// newDesk sets up everything but does not start the node.
func newDesk(t *testing.T, s setup) *desk {
	t.Helper()
	s.server = cmp.Or(s.server, usualServer)
	d := &desk{setup: s, t: t, gateway: must(s.server.gateway())(t)}
	ctx, cancel := context.WithTimeout(t.Context(), 3*proc.Timeout)
	t.Cleanup(cancel)
	d.ctx = ctx

	dir := s.userDir
	if dir == "" {
		dir = must(os.MkdirTemp(suite.dir, "user"))(t) //nolint:usetesting // t.TempDir is too long a path for a socket
	} else { // Mkdir refuses a folder that is someone else's to delete
		check(t, errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.Mkdir(dir, 0o700)))
		t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	}
	d.name = filepath.Base(dir)
	d.home = must(codex.NewHome(suite.codex[cmp.Or(s.codex, peers.CodexVersion)], dir, codex.Options{Daemon: s.daemon, Asks: s.asks}))(t)
	t.Cleanup(d.home.Close)
	d.node = &node.Node{Binary: suite.binary, Home: d.home}

	far := d.gateway.Address()
	if s.relay {
		far = must(s.server.relay())(t).Listen
	}
	d.link = linktest.New(t, far, s.shape)
	d.connectOperator()
	t.Cleanup(d.forget)
	return d
}

// pairedDesk is a desk whose node has paired by a setup code and is usable.
func pairedDesk(t *testing.T, s setup) *desk {
	t.Helper()
	d := newDesk(t, s)
	d.pair()
	return d
}

func (d *desk) connectOperator() {
	d.t.Helper()
	d.operator = must(d.gateway.Operator(d.ctx))(d.t)
	d.t.Cleanup(d.operator.Close)
}

// forget takes the node out of a shared Gateway's sidebar. The node may never have got there.
func (d *desk) forget() {
	ctx := context.WithoutCancel(d.ctx)
	if known, err := d.operator.Node(ctx, d.name); err == nil {
		_ = d.operator.Call(ctx, "device.pair.remove", openclaw.Params{"deviceId": known.ID}, nil)
	}
}

// linkFlags lead the node to the Gateway, by way of d.link.
func (d *desk) linkFlags() []string {
	d.t.Helper()
	if d.relay {
		return []string{"--relay", must(d.server.relay())(d.t).Address(d.link.Addr())}
	}
	host, port, err := net.SplitHostPort(d.link.Addr())
	check(d.t, err)
	return []string{"--host", host, "--port", port}
}

// pairFlags lead the node to the Gateway with a setup code or a join URL.
func (d *desk) pairFlags(code string) []string {
	if d.relay {
		return append(d.linkFlags(), "--pair", code)
	}
	return []string{"--pair", code}
}

func (d *desk) setupCode() string {
	d.t.Helper()
	url := "ws://" + d.link.Addr()
	if d.relay {
		url = "ws://127.0.0.1:1" // behind a relay, the Gateway's own address need not be reachable
	}
	return must(d.operator.SetupCode(d.ctx, url))(d.t)
}

func (d *desk) pair() {
	d.t.Helper()
	d.run(d.pairFlags(d.setupCode())...)
	d.waitUsable()
}

// run starts the node under the desk's name. Its log is shown if the test fails.
func (d *desk) run(flags ...string) {
	d.t.Helper()
	d.runBare(slices.Concat([]string{"--display-name", d.name}, d.flags, flags)...)
}

// runBare starts the node with no flags but those given.
func (d *desk) runBare(flags ...string) {
	d.t.Helper()
	process := must(d.node.Run(flags...))(d.t)
	d.process = process
	d.t.Cleanup(func() {
		select {
		case <-process.Done():
		default:
			if err := process.Stop(); err != nil {
				d.t.Errorf("the node did not stop cleanly: %v", err)
			}
		}
		if d.t.Failed() {
			d.t.Logf("the node's log:\n%s", process.Tail())
		}
	})
}

func (d *desk) waitUsable() {
	d.t.Helper()
	check(d.t, d.process.Until(d.ctx, func() (err error) {
		d.host, err = d.operator.Host(d.ctx, d.name)
		return err
	}))
}

// waitOffline waits until the Gateway has seen the node go.
func (d *desk) waitOffline() {
	d.t.Helper()
	eventually(d.t, func() error {
		known, err := d.operator.Node(d.ctx, d.name)
		if known.Connected {
			return errors.New("the node is still connected")
		}
		return err
	})
}

// thread has Codex write a thread with those turns, and returns its id.
func (d *desk) thread(prompts ...string) string {
	d.t.Helper()
	return must(d.home.Record(d.ctx, codex.Thread{Prompts: prompts}))(d.t)[0]
}

// cli runs a codex-node verb at the desk and returns its standard output.
func (d *desk) cli(args ...string) string {
	d.t.Helper()
	return must(proc.Output(d.node.Command(d.ctx, args...)))(d.t)
}

func (d *desk) waitStatus(thread, want string) {
	d.t.Helper()
	eventually(d.t, func() error {
		row, err := d.host.Row(d.ctx, thread)
		if err == nil && row.Status != want {
			return fmt.Errorf("the thread is %s, want %s", row.Status, want)
		}
		return err
	})
}

// transcript is the text of a thread's items, oldest first, one after another.
func (d *desk) transcript(thread string) string {
	d.t.Helper()
	var text strings.Builder
	for _, item := range must(d.host.Transcript(d.ctx, thread, 50))(d.t) {
		fmt.Fprintf(&text, "<%s> %s\n", item.Type, item.Text)
	}
	return text.String()
}

// waitReply waits until the transcript has the model's reply to that prompt.
func (d *desk) waitReply(thread, prompt string) {
	d.t.Helper()
	eventually(d.t, func() error { return inOrder(d.transcript(thread), "<agentMessage> "+codex.Reply(prompt)) })
}

// inOrder is nil if text has all the parts, each after the one before.
func inOrder(text string, parts ...string) error {
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			return fmt.Errorf("%q is missing or out of place in:\n%s", part, text)
		}
	}
	return nil
}
