// Package agent keeps a node connected to its Gateway: it pairs, reconnects for
// ever, and hands the Gateway's invokes to package nodecmd.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"codex-node/agent/config"
	"codex-node/agent/link"
	"codex-node/agent/state"
	"codex-node/nodecmd"
	"codex-node/store/text"
)

const (
	handshakeTimeout = 20 * time.Second
	// steadyLink is how long a link must last for the backoff to start afresh.
	// A Gateway locks out an unapproved node that connects too often.
	steadyLink = 10 * time.Second
)

var errHandshakeStalled = errors.New("the Gateway did not finish the handshake in time")

// Options configure an Agent.
type Options struct {
	// Secrets are what config.Configure returned.
	Secrets config.Secrets
	Version string
	Log     *slog.Logger
	// OnChange, if set, is told of each change of state, fix or error. It must not block.
	OnChange func(Status)
	// AfterInvoke, if set, is called when an invoke is over.
	AfterInvoke func()
}

// Agent is one node's link to its Gateway.
type Agent struct {
	options Options
	node    *nodecmd.Node
	load    *load
	dial    func(context.Context) (link.Conn, error)
	backoff func(failures int) time.Duration
	// work counts the goroutines of invokes, some of which outlast their link.
	work sync.WaitGroup

	mu     sync.Mutex
	folder *state.Folder
	// unsaved means that the folder's credentials are newer than its file.
	unsaved bool
	status  Status
}

// New returns an agent that uses the folder until Run returns.
func New(folder *state.Folder, node *nodecmd.Node, options Options) *Agent {
	return &Agent{
		options: options, node: node, folder: folder, load: newLoad(), backoff: backoff,
		dial: func(ctx context.Context) (link.Conn, error) { return Dial(ctx, &folder.Saved) },
		status: Status{
			State: Connecting, Since: time.Now(), Gateway: folder.Settings.Address(),
			NodeID: folder.Identity.NodeID, Version: options.Version, Commands: node.Commands(),
		},
	}
}

// Run connects and reconnects until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	defer a.work.Wait()
	paired := a.folder.Credentials().DeviceToken != ""
	untried, failures := a.credentials(), 0
	for {
		lasted, err := a.connect(ctx, untried[0])
		if ctx.Err() != nil {
			return
		}
		if lasted > 0 {
			paired, untried = true, a.credentials()
		}
		if lasted > steadyLink {
			failures = 0
		}
		v := judge(err)
		if v.unpaired && paired {
			paired = false
			a.work.Go(func() { a.node.EndAll("this node lost its pairing") })
		}
		if v.badCredential {
			if untried = untried[1:]; len(untried) > 0 {
				continue
			}
			untried = a.credentials()
		}
		a.report(v.state, v.fix, err)
		select {
		case <-time.After(cmp.Or(v.pause, a.backoff(failures))):
			failures++
		case <-ctx.Done():
			return
		}
	}
}

// credentials lists what we can connect with, best first. A setup code leads, as
// it also approves our commands; the shared secret is not sent without need.
func (a *Agent) credentials() []credential {
	secrets := a.options.Secrets
	var list []credential
	for _, c := range []credential{
		{BootstrapToken: secrets.BootstrapToken},
		{DeviceToken: a.folder.Credentials().DeviceToken},
		{Token: secrets.Token, Password: secrets.Password},
	} {
		if c != (credential{}) {
			list = append(list, c)
		}
	}
	if list == nil {
		return []credential{{}} // a Gateway may need none
	}
	return list
}

// connect serves one connection. lasted is zero if the Gateway did not accept us.
func (a *Agent) connect(ctx context.Context, auth credential) (lasted time.Duration, err error) {
	conn, err := a.dial(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	hostname, _ := os.Hostname() // without one, the Gateway shows our id
	deadline := time.AfterFunc(handshakeTimeout, func() { conn.Close() })
	greeting, err := handshake(conn, a.folder.Identity, connectParams{
		MinProtocol: protocolVersion, MaxProtocol: protocolVersion, Role: nodeRole, Auth: auth,
		Client: thisClient(a.options.Version, cmp.Or(a.folder.Settings.DisplayName, hostname)),
		Caps:   a.node.Capabilities(), Commands: a.node.Commands(),
	})
	if !deadline.Stop() && err != nil {
		err = errHandshakeStalled
	}
	if err != nil {
		return 0, err
	}
	started := time.Now()
	a.options.Secrets.BootstrapToken = ""
	a.changeCredentials(func(c *state.Credentials) {
		c.DeviceToken = cmp.Or(greeting.Auth.DeviceToken, c.DeviceToken)
		a.status.GatewayVersion = text.OneLine(greeting.Server.Version, maxGatewayText)
	})
	err = newSession(a, conn, greeting).serve(ctx)
	return max(time.Since(started), 1), err
}

// changeCredentials runs change under a.mu and saves the result. If that fails
// the node carries on from memory, and tries again at each tick.
func (a *Agent) changeCredentials(change func(*state.Credentials)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	credentials := a.folder.Credentials()
	change(&credentials)
	err := a.folder.SaveCredentials(credentials)
	if err != nil && !a.unsaved {
		a.options.Log.Error("the pairing could not be saved, so a restart would lose it", "error", err)
		a.status.LastError, a.status.LastErrorAt = err.Error(), time.Now()
	}
	a.unsaved = err != nil
}

// saveIfUnsaved picks up after a disk that was full.
func (a *Agent) saveIfUnsaved() {
	a.mu.Lock()
	unsaved := a.unsaved
	a.mu.Unlock()
	if unsaved {
		a.changeCredentials(func(*state.Credentials) {})
	}
}
