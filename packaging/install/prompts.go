package install

import (
	"context"
	"slices"
	"strings"
	"time"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/agent/privacy"
)

// promptTimeout is for someone at the Mac to answer four prompts, and for the node
// to dial again. Someone who is not there must not wait for ever.
const promptTimeout = time.Minute

// awaitPrompts gives the user time to answer what macOS asks about a service that has
// just started, and warns of what it may still not use. It returns the newest status.
func (i Installer) awaitPrompts(ctx context.Context, stateDir string, status agent.Status) agent.Status {
	var asked []string
	for _, permission := range status.Permissions {
		if permission.Pending() {
			asked = append(asked, permission.Name)
		}
	}
	if asked != nil {
		i.say("macOS may be asking whether codex-node can use: %s. Choose Allow at the Mac. Waiting for up to a minute; Ctrl-C skips that.", strings.Join(asked, ", "))
	}
	ctx, cancel := context.WithTimeout(ctx, promptTimeout)
	defer cancel()
	for slices.ContainsFunc(status.Permissions, privacy.Permission.Pending) {
		time.Sleep(pollInterval)
		newer, err := control.Status(ctx, stateDir)
		if err != nil {
			break // the time is up, or the user has skipped the wait
		}
		status = newer
	}
	for _, permission := range status.Permissions {
		if fix := permission.Fix(); fix != "" {
			i.warn("the service cannot use %s yet; %s", permission.Name, fix)
		}
	}
	return status
}
