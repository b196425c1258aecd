package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging"
	"codex-node/packaging/account"
	"codex-node/packaging/instance"
)

// reportNode waits for the node that was just started, and says whether it is usable.
func (i Installer) reportNode(ctx context.Context, running packaging.Definition, user *account.Account) error {
	dir, err := i.serviceStateDir(running, user)
	if err != nil {
		return err
	}
	status, err := awaitFirstAttempt(ctx, dir)
	if err != nil {
		service := packaging.Service{Name: i.Role.Name, System: running.User != ""}
		return fmt.Errorf("the service was started, but %w; run codex-node doctor, or read its log: %s", err, service.Logs())
	}
	status = i.awaitPrompts(ctx, dir, status)
	if status.State == agent.Ready {
		i.say("The node is usable: its threads are in the sidebar of %s.", status.Gateway)
	} else {
		i.say("The node is running but not usable yet: %s.", console.SafeLine(instance.DescribeLink(status)))
	}
	if status.Fix != "" {
		i.say("Next: %s", console.SafeLine(status.Fix))
	}
	for _, line := range instance.DescribeAssistant(status.Assistant) {
		i.say("Assistant: %s", console.SafeLine(line))
	}
	fmt.Fprint(i.Out, instance.AutomationAdvice(status.Assistant))
	if status.State != agent.Ready {
		return ErrNotUsable
	}
	return nil
}

// awaitFirstAttempt waits until a starting node has heard from the Gateway, or failed to.
func awaitFirstAttempt(ctx context.Context, stateDir string) (agent.Status, error) {
	deadline := time.Now().Add(startTimeout)
	for {
		status, err := control.Status(ctx, stateDir)
		attempted := status.State != agent.Connecting || status.LastError != ""
		if err == nil && attempted {
			return status, nil
		}
		if time.Now().After(deadline) {
			return status, err
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return status, errors.New("the wait for it was interrupted")
		}
	}
}
