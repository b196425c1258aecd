package instance

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"sync"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/control"
	"codex-node/agent/link"
	"codex-node/agent/state"
	"codex-node/nodecmd"
)

// Options are all that one run of the node is given.
type Options struct {
	Places  Places
	Choices config.Choices
	Secrets config.Secrets
	Version string
	Log     *slog.Logger
	// OnChange, if set, is told of each change in the link's status.
	OnChange func(agent.Status)
	// AfterInvoke, if set, is called when a request from the Gateway is over.
	AfterInvoke func()
}

// Run saves the choices, then serves the Gateway and the local verbs until ctx ends.
func Run(ctx context.Context, o Options) error {
	codexHome, err := o.Places.OwnCodexHome()
	if err != nil {
		return err
	}
	sqliteHome, err := o.Places.SQLiteHome()
	if err != nil {
		return err
	}
	stateDir, err := o.Places.OwnStateDir()
	if err != nil {
		return err
	}
	folder, err := state.Open(stateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if o.Secrets.Network == nil {
		o.Secrets.Network = link.NetworkFrom(GetenvWithProxies(folder.Proxies()))
	}
	secrets, err := config.Configure(ctx, folder, o.Choices, o.Secrets)
	if err != nil {
		return err
	}

	settings := folder.Settings
	codex, err := o.Places.Codex()
	if err != nil && !settings.ReadOnly {
		o.Log.Warn("threads can be read, but no terminal is offered", "error", err)
	}
	env := os.Environ()
	if o.Places.User != nil {
		env = o.Places.User.Environ()
	}
	node := nodecmd.New(nodecmd.Options{
		Version:      o.Version,
		Name:         settings.NodeName(),
		CodexHome:    codexHome,
		SQLiteHome:   sqliteHome,
		Codex:        codex,
		Env:          withProxies(env, folder.Proxies()),
		CacheDir:     o.Places.CacheDir(),
		UploadDir:    UploadDir(stateDir),
		Surface:      nodecmd.Surface{Names: settings.Commands, All: settings.AllCommands, Assistant: settings.Assistant, ReadOnly: settings.ReadOnly},
		KeepDetached: settings.KeepDetached(),
		Notify:       settings.Notify,
		NotifyAfter:  settings.NotifyAfter(),
		NoDaemon:     settings.NoDaemon,
		Log:          o.Log,
	})
	defer node.Close()
	o.Log.Info("starting", "version", o.Version, "node", folder.Identity.NodeID,
		"codexHome", codexHome, "commands", strings.Join(node.Commands(), ","))
	o.Log.Debug("places", "stateDir", stateDir, "sqliteHome", sqliteHome, "codex", codex)
	gateway := agent.New(folder, node, agent.Options{
		Secrets:     secrets,
		Version:     o.Version,
		Log:         o.Log,
		OnChange:    o.OnChange,
		AfterInvoke: o.AfterInvoke,
	})

	status := withPermissions(gateway.Status, codex != "" && !settings.ReadOnly)
	var local sync.WaitGroup
	defer local.Wait()
	if listener, err := control.Listen(stateDir); err != nil {
		o.Log.Warn("status and attach will not work", "error", err)
	} else {
		local.Go(func() { control.Server{Status: status, Node: node}.Serve(ctx, listener) })
	}
	gateway.Run(ctx)
	return nil
}
