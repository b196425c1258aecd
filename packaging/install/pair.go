package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent"
	"codex-node/agent/state"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
)

// contactTimeout allows a Gateway that is just starting two more tries. Once it
// has answered, pairing waits as long as the approvals take.
const contactTimeout = 4 * time.Second

var errUnreachable = errors.New("the Gateway cannot be reached")

// pair runs the node in the foreground until it is usable. The setup code and the
// shared secret go no further than this process.
func (in *nodeInstallation) pair(ctx context.Context) error {
	failure := in.runUntilUsable(ctx)
	now, readErr := state.Read(in.stateDir)
	paired := readErr == nil && now.Credentials().DeviceToken != ""
	wasPaired := in.saved.Credentials().DeviceToken != ""
	switch {
	case failure == nil && !paired:
		return errors.Join(fmt.Errorf("the pairing could not be saved in %s, so a service could not connect", in.stateDir), readErr)
	case failure == nil:
		return nil
	case errors.Is(failure, errUnreachable) && paired && !in.node.Choices.PairsAnew():
		return nil // the service will go on trying
	case wasPaired && !sameSettings(now.Settings, in.saved.Settings):
		return errors.Join(failure, in.restoreSettings()) // a mistyped address must not cost a working one
	}
	return failure
}

// runUntilUsable starts a node, follows its link, and stops it again.
func (in *nodeInstallation) runUntilUsable(ctx context.Context) error {
	nodeCtx, stop := context.WithCancel(ctx)
	defer stop()
	changes := make(chan agent.Status, 1)
	options := instance.Options{
		Places:  in.places,
		Choices: in.node.Choices,
		Secrets: in.node.Secrets,
		Version: in.node.Version,
		Log:     slog.New(slog.DiscardHandler),
		OnChange: func(status agent.Status) {
			select {
			case changes <- status:
			case <-nodeCtx.Done():
			}
		},
	}
	options.Secrets.Network = in.network()
	// Pairing must declare the commands that the service will, and those depend on codex.
	options.Places.Named.Codex = in.definition.Flag("--codex")

	in.say("Connecting to %s", in.settings.Address())
	ended := make(chan error)
	go func() {
		err := instance.Run(nodeCtx, options)
		stop()
		ended <- err
	}()
	outcome := in.followLink(nodeCtx, changes)
	stop()
	return cmp.Or(<-ended, outcome)
}

// followLink prints each approval that is needed. It returns nil once the node is
// usable, or else why it will not be.
func (in *nodeInstallation) followLink(ctx context.Context, changes <-chan agent.Status) error {
	var (
		status   agent.Status
		answered bool
		timeout  <-chan time.Time
	)
	for {
		select {
		case status = <-changes:
		case <-timeout:
			return fmt.Errorf("%w at %s: %s; check that it is running, and --host, --port and --tls", errUnreachable, status.Gateway, console.SafeLine(status.LastError))
		case <-ctx.Done():
			return errors.New("interrupted; run install again to carry on")
		}
		switch status.State {
		case agent.Ready:
			return nil
		case agent.Refused:
			reason := instance.DescribeLink(status)
			if status.Fix != "" {
				reason += "; " + status.Fix
			}
			return errors.New(console.SafeLine(reason))
		case agent.Connecting:
			if !answered && timeout == nil {
				timeout = time.After(contactTimeout)
			}
		case agent.AwaitingDeviceApproval, agent.AwaitingCommandApproval:
			answered = true
			timeout = nil
			in.say("Not usable yet: %s.\n  Next: %s", instance.DescribeLink(status), console.SafeLine(status.Fix))
		}
	}
}

func (in *nodeInstallation) restoreSettings() error {
	folder, err := state.Open(in.stateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.SaveSettings(in.saved.Settings)
}

// sameSettings compares settings as they are saved, where an empty list equals none.
func sameSettings(a, b state.Settings) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
