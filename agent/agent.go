// Package agent keeps a node connected to its Gateway: it pairs, reconnects for
// ever, and hands the Gateway's invokes to package nodecmd.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"codex-node/agent/config"
	"codex-node/agent/link"
	"codex-node/agent/state"
	"codex-node/nodecmd"
	"codex-node/nodecmd/assistant"
	"codex-node/nodecmd/request"
	"codex-node/store/logqueue"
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
	nodeID  string
	limiter *request.Limiter
	// log never blocks. Run sets it.
	log     *slog.Logger
	dial    func(context.Context) (link.Conn, error)
	backoff func(failures int) time.Duration
	// work counts the goroutines of invokes, some of which outlast their link.
	work sync.WaitGroup

	// These two belong to a session's trackApproval, and to Run between sessions.
	folder *state.Folder
	// unsaved means that the folder's credentials are newer than its file.
	unsaved bool

	mu     sync.Mutex
	status Status
}

// New returns an agent that uses the folder until Run returns.
func New(folder *state.Folder, node *nodecmd.Node, options Options) *Agent {
	a := &Agent{
		options: options, node: node, nodeID: folder.Identity.NodeID, folder: folder,
		limiter: request.NewLimiter(), backoff: backoff,
		dial: func(ctx context.Context) (link.Conn, error) {
			return DialGateway(ctx, &folder.Saved, options.Secrets.Network)
		},
		status: Status{
			State: Connecting, Since: time.Now(), Gateway: folder.Settings.Address(),
			NodeID: folder.Identity.NodeID, Version: options.Version, Commands: node.Commands(),
		},
	}
	if tools := node.Assistant(); tools.Level() != assistant.Off {
		a.status.Assistant = AssistantStatus{Level: tools.Level(), Computer: tools.Computer()}
	}
	return a
}

// Run connects and reconnects until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	log, stopLog := logqueue.New(a.options.Log)
	a.log = log
	defer stopLog()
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
		plan := planRetry(err)
		if plan.unpaired && paired { // removing a node must also end the programs that it started
			paired = false
			a.work.Go(func() { a.node.EndAll("this node lost its pairing") })
		}
		if plan.badCredential {
			untried = untried[1:]
			if len(untried) > 0 {
				continue
			}
			untried = a.credentials()
		}
		a.report(plan.state, plan.fix, err)
		if !sleep(ctx, cmp.Or(plan.pause, a.backoff(failures))) {
			return
		}
		failures++
	}
}

// credentials lists what we can connect with, best first. A setup code comes first,
// as it also approves our commands. The shared secret comes last, so that it is sent
// only when nothing else is accepted.
func (a *Agent) credentials() []credential {
	secrets := a.options.Secrets
	first := credential{BootstrapToken: secrets.BootstrapToken}
	second := credential{DeviceToken: a.folder.Credentials().DeviceToken}
	if secrets.PreferDeviceToken {
		first, second = second, first
	}
	var list []credential
	for _, c := range []credential{first, second, {Token: secrets.Token, Password: secrets.Password}} {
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
	began := time.Now()
	conn, err := a.dial(ctx)
	a.log.Debug("dialled", "took", time.Since(began), "error", err)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	deadline := time.AfterFunc(handshakeTimeout, func() { conn.Close() })
	greeting, err := handshake(conn, a.folder.Identity, connectParams{
		MinProtocol: protocolVersion, MaxProtocol: protocolVersion, Role: nodeRole, Auth: auth,
		Client: thisClient(a.options.Version, a.folder.Settings.NodeName()),
		Caps:   a.node.Capabilities(), Commands: a.node.Commands(),
	})
	if !deadline.Stop() && err != nil {
		err = errHandshakeStalled
	}
	if err != nil {
		return 0, err
	}
	started := time.Now()
	a.options.Secrets.BootstrapToken = "" // a setup code is good for one connect
	version := text.OneLine(greeting.Server.Version, maxGatewayText)
	a.updateStatus(func(status *Status) { status.GatewayVersion = version })
	err = newSession(a, conn, greeting).serve(ctx)
	a.reportTools(nil, "")
	return max(time.Since(started), time.Nanosecond), err // never zero, even on a coarse clock
}
