package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/control"
	"codex-node/agent/state"
	"codex-node/nodecmd/upload"
	"codex-node/packaging/instance"
	"codex-node/store/search"
)

// NodeOptions are what the node's install verb is given.
type NodeOptions struct {
	Options
	Choices config.Choices
	Secrets config.Secrets
	// Version is this program's. A service that runs another is restarted.
	Version string
}

// nodeInstallation is an installation of the node.
type nodeInstallation struct {
	*installation
	node     NodeOptions
	stateDir string
	saved    state.Saved    // as it was before
	settings state.Settings // as they will be
	// proxies are the variables that go to the state folder, and not in the definition.
	proxies map[string]string
}

// InstallNode pairs in the foreground, then installs and starts the node's service.
// A service that is already as it should be is not restarted.
func (i Installer) InstallNode(ctx context.Context, o NodeOptions) error {
	common, err := i.begin(o.Options)
	if err != nil {
		return err
	}
	if o.Choices.PlaintextThisRun && o.Choices.AllowPlaintext == nil {
		o.Choices.AllowPlaintext = new(true) // the stock node's install keeps it too
	}
	in := &nodeInstallation{installation: common, node: o}
	if err := in.readState(); err != nil {
		return err
	}
	if err := in.define(); err != nil {
		return err
	}
	if err := in.render(); err != nil {
		return err
	}
	if o.DryRun {
		in.explainProxies()
		return nil
	}
	if err := in.checkObstacles(ctx); err != nil {
		return err
	}
	for _, warning := range in.warnings {
		in.warn("%s", warning)
	}
	if in.replacesEarlier() || !in.alreadyServing(ctx) {
		if err := in.checkTerminals(ctx); err != nil {
			return err
		}
		if err := in.stopEarlier(ctx); err != nil {
			return in.abort(ctx, err)
		}
		if err := in.pair(ctx); err != nil {
			return in.abort(ctx, err)
		}
		if err := in.saveProxies(); err != nil {
			return in.abort(ctx, err)
		}
	}
	if err := in.installAndStart(ctx); err != nil {
		return err
	}
	return i.reportNode(ctx, in.definition, in.places.User)
}

// readState reads the saved settings, and works out what the flags make of them.
func (in *nodeInstallation) readState() (err error) {
	in.stateDir, err = in.places.OwnStateDir()
	if err != nil {
		return err
	}
	in.saved, err = state.Read(in.stateDir)
	// Anyone may preview another user's service. A real install meets the refusal again when it pairs.
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	in.settings, err = in.node.Choices.Check(in.stateDir, in.saved.Settings)
	return err
}

// alreadyServing reports whether the service runs just as pairing would leave it.
func (in *nodeInstallation) alreadyServing(ctx context.Context) bool {
	if in.node.Choices.PairsAnew() || in.proxiesChange() || !sameSettings(in.settings, in.saved.Settings) {
		return false
	}
	given, saved := in.node.Secrets, in.saved.Credentials()
	sameAccess := given.AccessClientID == saved.AccessClientID && given.AccessClientSecret == saved.AccessClientSecret
	if given.AccessClientID != "" && !sameAccess {
		return false
	}
	status, err := control.Status(ctx, in.stateDir)
	if err != nil || status.State != agent.Ready || status.Version != in.node.Version {
		return false
	}
	return in.earlierIsRunning(ctx) // or else the answer came from a node in the foreground
}

// checkTerminals refuses a restart that would end turns or terminals, unless it is forced.
func (in *nodeInstallation) checkTerminals(ctx context.Context) error {
	if in.Force || !in.earlierIsRunning(ctx) {
		return nil
	}
	status, answers := in.askNode(ctx, in.earlier)
	if !answers {
		return nil // a node that does not answer can only gain by a restart
	}
	if len(status.AtRisk) > 0 {
		return fmt.Errorf("the node must be restarted, but %w", refuseToEndTurns(status))
	}
	if len(status.Terminals) == 0 {
		return nil
	}
	return fmt.Errorf("the node must be restarted, but that would end its open terminals (%d); --force restarts it all the same", len(status.Terminals))
}

func purgeNode(places instance.Places) error {
	dir, err := places.StateDir()
	if err != nil {
		return err
	}
	if err := state.Purge(dir); err != nil {
		return err
	}
	control.Remove(dir)
	err = upload.Purge(instance.UploadDir(dir))
	if cache := places.CacheDir(); cache != "" {
		err = errors.Join(err, search.RemoveCache(cache))
	}
	_ = os.Remove(dir) // it stays if it holds anything else, such as a relay's certificate
	return err
}
