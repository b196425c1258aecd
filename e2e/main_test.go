//go:build e2e

// Package e2e tests the built codex-node against the real Gateway, the real
// Codex and a real browser. docs/dev/testing.md says how to run it.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"codex-node/e2e/node"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

// testsAtOnce replaces the default of one for each core: these tests mostly wait.
const testsAtOnce = "4"

// suite is what all tests share.
var suite struct {
	dir      string
	binary   node.Binary
	openclaw map[string]*openclaw.Install
	codex    map[string]peers.Codex

	mu     sync.Mutex
	shared []interface{ Kill() } // what runs until the last test is over
}

func TestMain(m *testing.M) {
	status, err := proc.Isolate(install, func() int {
		if err := run(m); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return 0
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// install runs twice: with the network, and then without, to find what the first run left.
func install() (err error) {
	ctx := context.Background()
	cache, err := peers.Open(ctx, os.Stderr)
	if err != nil {
		return err
	}
	suite.openclaw, suite.codex = map[string]*openclaw.Install{}, map[string]peers.Codex{}
	for _, version := range []string{peers.GatewayVersion, peers.ReorderingGatewayVersion} {
		suite.openclaw[version], err = openclaw.Download(ctx, cache, version)
		if err != nil {
			return err
		}
	}
	for _, version := range []string{peers.CodexVersion, peers.OldestCodexVersion} {
		suite.codex[version], err = cache.Codex(ctx, version)
		if err != nil {
			return err
		}
	}
	return node.DownloadModules(ctx)
}

func run(m *testing.M) (err error) {
	if err := errors.Join(install(), flag.Set("test.parallel", testsAtOnce)); err != nil {
		return err
	}
	suite.dir, err = os.MkdirTemp("", "e2e")
	if err != nil {
		return err
	}
	defer func() {
		for _, process := range suite.shared {
			process.Kill()
		}
		err = errors.Join(err, os.RemoveAll(suite.dir))
	}()
	suite.binary, err = node.Build(context.Background(), suite.dir)
	if err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("some tests failed")
	}
	return nil
}

// A server is a Gateway with a relay beside it. Each starts on first use.
type server struct {
	gateway func() (*openclaw.Gateway, error)
	relay   func() (*node.Relay, error)
}

// Tests share these, since a Gateway takes 15 s to start. A test that restarts
// or reconfigures one calls ownServer instead.
var (
	usualServer      = newServer(peers.GatewayVersion, openclaw.Options{})
	reorderingServer = newServer(peers.ReorderingGatewayVersion, openclaw.Options{})
)

func newServer(version string, options openclaw.Options) *server {
	s := &server{}
	s.gateway = sync.OnceValues(func() (*openclaw.Gateway, error) {
		dir, err := os.MkdirTemp(suite.dir, "gateway")
		if err != nil {
			return nil, err
		}
		return share(suite.openclaw[version].StartGateway(context.Background(), dir, options))
	})
	s.relay = sync.OnceValues(func() (*node.Relay, error) {
		gateway, err := s.gateway()
		if err != nil {
			return nil, err
		}
		dir := filepath.Join(suite.dir, fmt.Sprint("relay", gateway.Port))
		return share(suite.binary.StartRelay(context.Background(), dir, gateway.URL()))
	})
	return s
}

func share[T interface{ Kill() }](process T, err error) (T, error) {
	if err == nil {
		suite.mu.Lock()
		defer suite.mu.Unlock()
		suite.shared = append(suite.shared, process)
	}
	return process, err
}

// ownServer is a server for one test, whose Gateway ends with it.
func ownServer(t *testing.T, options openclaw.Options) *server {
	t.Helper()
	s := newServer(peers.GatewayVersion, options)
	gateway := must(s.gateway())(t)
	t.Cleanup(func() { gateway.Kill() })
	return s
}
