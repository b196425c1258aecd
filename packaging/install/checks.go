package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/control"
	"codex-node/agent/relay/server"
	"codex-node/agent/state"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging"
	"codex-node/packaging/account"
)

// These checks come before a call to the service manager, so root makes them as
// root. They write nothing.

func (i Installer) installedStateDir(installed *packaging.Installed) (dir string, err error) {
	var user *account.Account
	if installed.User != "" {
		user, err = account.Lookup(installed.User)
		if err != nil {
			return "", err
		}
	}
	return i.serviceStateDir(installed.Definition, user)
}

// checkSavedState finds a mistake in an edited file before a working node is stopped for it.
func (i Installer) checkSavedState(installed *packaging.Installed) error {
	dir, err := i.installedStateDir(installed)
	if err != nil {
		return err
	}
	if i.Role == packaging.Relay {
		if server.LacksCertificate(dir) {
			i.warnOfLostCertificate(dir)
		}
		return nil
	}
	saved, err := state.Read(dir)
	if err == nil {
		// The service may get the variable that allows plaintext from a file that we do not read.
		_, err = config.Choices{PlaintextThisRun: true}.Check(dir, saved.Settings)
	}
	if _, mistake := errors.AsType[*state.FileError](err); mistake {
		return err
	}
	return nil // the service's user may be able to read what we cannot
}

// askNode returns the status of the node on the service's state folder, if one answers.
func (i Installer) askNode(ctx context.Context, installed *packaging.Installed) (status agent.Status, answers bool) {
	if i.Role != packaging.Node {
		return status, false
	}
	dir, err := i.installedStateDir(installed)
	if err != nil {
		return status, false
	}
	status, err = control.Status(ctx, dir)
	return status, err == nil
}

// checkTurns refuses to stop a node if that would end a running turn. A node that
// does not answer may be stopped, since nothing else would mend it.
func (i Installer) checkTurns(ctx context.Context, installed *packaging.Installed, force bool) error {
	if force || !installed.Running(ctx) {
		return nil
	}
	status, answers := i.askNode(ctx, installed)
	if !answers {
		return ctx.Err()
	}
	return refuseToEndTurns(status)
}

// refuseToEndTurns returns an error that names the threads, if any would lose a turn.
func refuseToEndTurns(status agent.Status) error {
	// After an upgrade the running node is still the old version, which may not report turns.
	if status.AtRisk == nil && len(status.Terminals) > 0 {
		return fmt.Errorf("the running node, version %s, cannot tell whether a turn runs in its open terminals (%d); "+
			"see codex-node threads, then give --force", console.SafeLine(status.Version), len(status.Terminals))
	}
	if len(status.AtRisk) == 0 {
		return nil
	}
	lines := []string{"stopping the node would end a running turn in:"}
	for _, turn := range status.AtRisk {
		thread := cmp.Or(turn.Thread, "a new thread")
		lines = append(lines, "  "+console.SafeLine(fmt.Sprintf("%s %s (%s)", thread, turn.Title, turn.Where)))
	}
	lines = append(lines, "Wait for Codex to finish, or give --force.")
	return errors.New(strings.Join(lines, "\n"))
}
