// Package install carries out the service verbs, for the node and for the relay.
//
// InstallNode and InstallRelay each read from top to bottom: define the service,
// check for obstacles, save what it will need, install it and report. The steps
// that they share are the methods of installation.
//
// For a system service, root talks to the service manager, and does everything in
// the user's folders as that user.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"codex-node/packaging"
	"codex-node/packaging/account"
	"codex-node/packaging/instance"
)

const (
	// startTimeout covers a service manager's start, one restart and a connection.
	startTimeout = 15 * time.Second
	pollInterval = 50 * time.Millisecond
)

// ErrNotUsable means that the node is installed and running, but is not usable
// yet. The reason has been printed.
var ErrNotUsable = errors.New("the node is not usable yet")

// Installer manages one of the two services, and tells the user what it does.
type Installer struct {
	Role  packaging.Role
	Named instance.Named
	// Out gets the progress, and Warnings what the user should mend later.
	Out, Warnings io.Writer
}

// Start starts the installed service, and says whether it is usable.
func (i Installer) Start(ctx context.Context) error {
	installed, err := i.findManageable(ctx, "start")
	if err != nil {
		return err
	}
	if err := i.checkSavedState(installed); err != nil {
		return err
	}
	if err := installed.Start(ctx); err != nil {
		return err
	}
	return i.reportStarted(ctx, installed)
}

// Restart stops and starts the installed service, and says whether it is usable.
// Like Stop and Uninstall, it ends a running turn only with force.
func (i Installer) Restart(ctx context.Context, force bool) error {
	installed, err := i.findManageable(ctx, "restart")
	if err != nil {
		return err
	}
	if err := i.checkSavedState(installed); err != nil {
		return err
	}
	if err := i.checkTurns(ctx, installed, force); err != nil {
		return err
	}
	if err := installed.Restart(ctx); err != nil {
		return err
	}
	return i.reportStarted(ctx, installed)
}

// Stop stops the installed service until the next boot or Start.
func (i Installer) Stop(ctx context.Context, force bool) error {
	installed, err := i.findStoppable(ctx, "stop", force)
	if err != nil {
		return err
	}
	if err := installed.Stop(ctx); err != nil {
		return err
	}
	if _, answers := i.askNode(ctx, installed); answers {
		return errors.New("the service is stopped, but a node that it did not start is still serving; end that codex-node run")
	}
	i.say("The %s is stopped.", i.Role.Noun)
	return nil
}

// Uninstall stops the service and removes it. With purge it also deletes what the
// service kept, even if it is not installed.
func (i Installer) Uninstall(ctx context.Context, purge, force bool) error {
	var removed packaging.Definition
	installed, err := i.findStoppable(ctx, "uninstall", force)
	switch {
	case errors.Is(err, packaging.ErrNotInstalled):
		i.say("The %s is not installed as a service.", i.Role.Noun)
	case err != nil:
		return err
	default:
		if err := installed.Uninstall(ctx); err != nil {
			return err
		}
		removed = installed.Definition
		i.say("Stopped the %s and removed %s.", i.Role.Noun, installed.Path)
		if !purge {
			i.say("Kept %s; --purge deletes it.", i.Role.Kept)
		}
	}
	if !purge {
		return nil
	}
	return i.purge(removed)
}

func (i Installer) purge(removed packaging.Definition) error {
	user, err := switchUser(removed.User)
	if err != nil {
		return err
	}
	places := instance.Places{Named: i.Named, Defaults: removed, User: user}
	if i.Role == packaging.Relay {
		err = purgeRelay(places)
	} else {
		err = purgeNode(places)
	}
	if err != nil {
		return err
	}
	i.say("Deleted %s.", i.Role.Kept)
	return nil
}

// reportStarted fails if the service does not come up. Unlike install, which
// promises rows in the sidebar, it accepts a node that runs but is not usable yet.
func (i Installer) reportStarted(ctx context.Context, installed *packaging.Installed) error {
	user, err := switchUser(installed.User)
	if err != nil {
		return err
	}
	if i.Role == packaging.Relay {
		return i.reportRelay(ctx, installed.Definition, user)
	}
	err = i.reportNode(ctx, installed.Definition, user)
	if errors.Is(err, ErrNotUsable) {
		return nil
	}
	return err
}

// findManageable returns the installed service, once it is clear that this user
// can apply the verb to it.
func (i Installer) findManageable(ctx context.Context, verb string) (*packaging.Installed, error) {
	installed, err := i.Role.Find()
	if errors.Is(err, packaging.ErrNotInstalled) {
		return nil, fmt.Errorf("the %s is %w; see %s --help", i.Role.Noun, err, i.Role.Command(nil, "install"))
	}
	if err != nil {
		return nil, err
	}
	if installed.System && !account.IsRoot() {
		return nil, fmt.Errorf("the %s is a system service; run: %s", i.Role.Noun, i.Role.Command(installed, verb))
	}
	return installed, installed.Reachable(ctx)
}

// findStoppable is findManageable for a verb that stops the service for good.
func (i Installer) findStoppable(ctx context.Context, verb string, force bool) (*packaging.Installed, error) {
	installed, err := i.findManageable(ctx, verb)
	if errors.Is(err, packaging.ErrNoDesktop) {
		return installed, nil // nothing runs then, and the definition can still be removed
	}
	if err != nil {
		return nil, err
	}
	return installed, i.checkTurns(ctx, installed, force)
}

// switchUser has root act as the user of a system service, and returns that user.
// It returns nil if there is no name, or if the name is our own. Someone who is
// not root, and can only preview the service, stays who they are.
func switchUser(name string) (*account.Account, error) {
	if name == "" || name == account.CurrentName() {
		return nil, nil
	}
	user, err := account.Lookup(name)
	if err != nil {
		return nil, err
	}
	if !account.IsRoot() {
		return user, nil
	}
	return user, user.Assume()
}

func (i Installer) say(format string, args ...any) {
	fmt.Fprintf(i.Out, format+"\n", args...)
}

func (i Installer) warn(format string, args ...any) {
	fmt.Fprintf(i.Warnings, "codex-node: warning: "+format+"\n", args...)
}

// serviceStateDir returns the state folder that a service uses. A definition
// that was edited by hand may not name one.
func (i Installer) serviceStateDir(d packaging.Definition, user *account.Account) (string, error) {
	if dir := d.Flag("--state-dir"); dir != "" {
		return instance.Places{Defaults: d, User: user}.StateDir()
	}
	return instance.Places{Named: i.Named, User: user}.StateDir()
}
