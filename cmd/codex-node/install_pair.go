package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"codex-node/agent"
	"codex-node/agent/state"
)

// contactPatience allows a Gateway that is just starting two more tries. Once it
// has answered, pairing waits as long as the approvals take.
const contactPatience = 4 * time.Second

var (
	errUsable      = errors.New("the node is usable")
	errUnreachable = errors.New("the Gateway cannot be reached")
)

// pair runs the node in the foreground until it is usable. The setup code and the
// shared secret go no further than this process.
func (n *nodeInstaller) pair(cmd *cobra.Command) error {
	outcome := n.runUntilSettled(cmd)
	saved, err := state.Read(n.stateDir)
	paired := err == nil && saved.Credentials().DeviceToken != ""
	switch {
	case errors.Is(outcome, errUsable) && !paired:
		return errors.Join(fmt.Errorf("the pairing could not be saved in %s, so a service could not connect", n.stateDir), err)
	case errors.Is(outcome, errUsable):
		return nil
	case errors.Is(outcome, errUnreachable) && paired && n.choices.Pair == nil:
		return nil // the service will go on trying
	case n.saved.Credentials().DeviceToken != "" && !sameSettings(saved.Settings, n.saved.Settings):
		return errors.Join(outcome, n.restoreSettings()) // a mistyped address must not cost a working one
	}
	return outcome
}

// runUntilSettled returns errUsable, or why the node is not.
func (n *nodeInstaller) runUntilSettled(cmd *cobra.Command) error {
	ctx, settle := context.WithCancelCause(cmd.Context())
	defer settle(nil)
	news := make(chan agent.Status, 1)
	ended := make(chan error, 1)
	go func() {
		ended <- n.where.runNode(ctx, n.choices, slog.New(slog.DiscardHandler), func(status agent.Status) {
			select {
			case news <- status:
			case <-ctx.Done():
			}
		})
	}()

	fmt.Fprintf(cmd.OutOrStdout(), "Connecting to %s\n", n.settings.Address())
	var status agent.Status
	var giveUp <-chan time.Time
	for answered := false; ; {
		select {
		case status = <-news:
		case <-giveUp:
			settle(fmt.Errorf("%w at %s: %s; check that it is running, and --host, --port and --tls", errUnreachable, status.Gateway, safeLine(status.LastError)))
			continue
		case err := <-ended:
			if err == nil && cmd.Context().Err() != nil {
				return errors.New("interrupted; run install again to carry on")
			}
			return cmp.Or(err, context.Cause(ctx))
		}
		switch status.State {
		case agent.Ready:
			settle(errUsable)
		case agent.Refused:
			settle(errors.New(safeLine(strings.TrimSuffix(describeLink(status)+"; "+status.Fix, "; "))))
		case agent.Connecting:
			if !answered && giveUp == nil {
				giveUp = time.After(contactPatience)
			}
		case agent.AwaitingDeviceApproval, agent.AwaitingCommandApproval:
			answered, giveUp = true, nil
			fmt.Fprintf(cmd.OutOrStdout(), "Not usable yet: %s.\n  Next: %s\n", describeLink(status), safeLine(status.Fix))
		}
	}
}

func (n *nodeInstaller) restoreSettings() error {
	folder, err := state.Open(n.stateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.SaveSettings(n.saved.Settings)
}
