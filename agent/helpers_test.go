package agent_test

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/gatewaytest"
	"codex-node/agent/state"
	"codex-node/nodecmd"
	"codex-node/store/storetest"
)

const (
	listCommand   = "codex.appServer.threads.list.v1"
	turnsCommand  = "codex.appServer.thread.turns.list.v1"
	resumeCommand = "codex.terminal.resume.v1"
	// testTimeout only keeps a broken test from hanging.
	testTimeout = 2 * time.Minute
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// desk is a computer with a Codex home of one thread, and a Gateway for it.
type desk struct {
	t        *testing.T
	ctx      context.Context
	gateway  *gatewaytest.Gateway
	home     *storetest.Home
	thread   storetest.Thread
	stateDir string
	// cacheDir, if set, holds the search index.
	cacheDir string
	codex    string
	log      syncBuffer
	// logger, if set, is used in place of log.
	logger *slog.Logger
	hurry  bool

	agent *agent.Agent
	stop  func()
}

// newDesk makes a desk whose codex is that shell script.
func newDesk(t *testing.T, options gatewaytest.Options, script string) *desk {
	t.Parallel()
	return setUpDesk(t, options, script, testTimeout)
}

func setUpDesk(t *testing.T, options gatewaytest.Options, script string, testTimeout time.Duration) *desk {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	d := &desk{t: t, ctx: ctx, gateway: gatewaytest.New(options), home: storetest.New(t), stateDir: t.TempDir(), stop: func() {}}
	d.thread = d.home.Add(storetest.Thread{Name: "Fix the flaky test", Cwd: t.TempDir()})
	// Running a file that was just written can fail while another test forks, so
	// codex is the shell, and the script is named for its first argument.
	d.codex = "/bin/sh"
	if err := os.WriteFile(filepath.Join(d.thread.Cwd, "resume"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		d.stop()
		cancel()
		d.gateway.Close()
		if faults := d.gateway.Faults(); len(faults) > 0 {
			t.Errorf("the Gateway saw faults: %q", faults)
		}
		if t.Failed() {
			t.Log(d.log.String())
		}
	})
	return d
}

// address is the choice of the desk's Gateway by host and port.
func (d *desk) address() config.Choices { return config.Choices{Host: new(d.gateway.Addr())} }

// start runs a node in place of any earlier one.
func (d *desk) start(choices config.Choices, secrets config.Secrets) {
	d.t.Helper()
	if err := d.tryStart(choices, secrets); err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) tryStart(choices config.Choices, secrets config.Secrets) error {
	d.stop()
	folder, err := state.Open(d.stateDir)
	if err != nil {
		return err
	}
	secrets, err = config.Configure(d.ctx, folder, choices, secrets)
	if err != nil {
		folder.Close()
		return err
	}
	log := cmp.Or(d.logger, slog.New(slog.NewTextHandler(&d.log, nil)))
	node := nodecmd.New(nodecmd.Options{
		CodexHome: d.home.Dir, Codex: d.codex, Env: os.Environ(), UploadDir: filepath.Join(d.stateDir, "uploads"), Log: log,
		CacheDir: d.cacheDir, KeepDetached: folder.Settings.KeepDetached(), Surface: nodecmd.Surface{All: folder.Settings.AllCommands, Assistant: folder.Settings.Assistant}, Name: "desk",
	})
	d.agent = agent.New(folder, node, agent.Options{Secrets: secrets, Version: "test", Log: log})
	if d.hurry {
		d.agent.Hurry()
	}
	ctx, cancel := context.WithCancel(d.ctx)
	var running sync.WaitGroup
	running.Go(func() { d.agent.Run(ctx) })
	d.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		node.Close()
		folder.Close()
	})
	return nil
}

func (d *desk) paired() *gatewaytest.Node {
	d.t.Helper()
	d.start(config.Choices{Pair: new(d.gateway.SetupCode())}, config.Secrets{})
	return d.next()
}

func (d *desk) next() *gatewaytest.Node {
	d.t.Helper()
	node, err := d.gateway.Next(d.ctx)
	d.check(err)
	return node
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) until(what string, holds func(agent.Status) bool) agent.Status {
	d.t.Helper()
	for {
		status := d.agent.Status()
		if holds(status) {
			return status
		}
		select {
		case <-d.ctx.Done():
			d.t.Fatalf("never happened: %s; the status is %+v", what, status)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (d *desk) reaches(state agent.State) agent.Status {
	d.t.Helper()
	return d.until(string(state), func(s agent.Status) bool { return s.State == state })
}

// logs waits for the log, which is written in the background.
func (d *desk) logs(pattern string) {
	d.t.Helper()
	d.until("a log with "+pattern, func(agent.Status) bool { return regexp.MustCompile(pattern).MatchString(d.log.String()) })
}

// stored returns all that is in the state files.
func (d *desk) stored() (all string) {
	for _, name := range state.Files() {
		data, _ := os.ReadFile(filepath.Join(d.stateDir, name))
		all += string(data)
	}
	return all
}

type syncBuffer struct {
	mu      sync.Mutex
	buffer  bytes.Buffer
	discard bool
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.discard {
		return len(p), nil
	}
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
