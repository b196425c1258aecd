package agent

import (
	"time"

	"codex-node/agent/privacy"
	"codex-node/nodecmd"
)

// State is how far the link is from being usable.
type State string

// The states of a link. Only Ready is usable.
const (
	Connecting              State = "connecting"
	Refused                 State = "refused" // it takes the user to change that
	AwaitingDeviceApproval  State = "awaiting-device-approval"
	AwaitingCommandApproval State = "awaiting-command-approval"
	Ready                   State = "ready"
)

// Status describes a running node.
type Status struct {
	State State     `json:"state"`
	Since time.Time `json:"since"`
	// Fix is what the user should do next, with the command for it.
	Fix            string   `json:"fix,omitempty"`
	Gateway        string   `json:"gateway"`
	GatewayVersion string   `json:"gatewayVersion,omitempty"`
	NodeID         string   `json:"nodeId"`
	Version        string   `json:"version"`
	Commands       []string `json:"commands"`
	// Unconfirmed holds commands that were added after the last approval that we saw.
	Unconfirmed []string           `json:"unconfirmedCommands,omitempty"`
	Terminals   []nodecmd.Terminal `json:"terminals"`
	// AtRisk holds the turns that stopping the node would end.
	AtRisk      []nodecmd.RunningTurn `json:"turnsAtRisk"`
	LastError   string                `json:"lastError,omitempty"`
	LastErrorAt time.Time             `json:"lastErrorAt,omitzero"`
	// Permissions is what macOS lets a launchd agent use. Agent.Status leaves it
	// empty, since finding out can bring up a prompt.
	Permissions []privacy.Permission `json:"permissions,omitempty"`
	// Assistant is left out at the level off.
	Assistant AssistantStatus `json:"assistant,omitzero"`
}

// Status returns the node's status now.
func (a *Agent) Status() Status {
	a.mu.Lock()
	status := a.status
	a.mu.Unlock()
	status.Terminals = a.node.Terminals()
	status.AtRisk = a.node.TurnsAtRisk()
	return status
}

// updateStatus runs change under a lock that the read loop needs, so change must not block.
func (a *Agent) updateStatus(change func(*Status)) (before, after Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before = a.status
	change(&a.status)
	return before, a.status
}

// report changes the state. The same news twice in a row is told once, so that
// days without a Gateway do not fill the log.
func (a *Agent) report(state State, fix string, cause error) {
	before, after := a.updateStatus(func(status *Status) {
		if state != status.State {
			status.Since = time.Now()
		}
		status.State, status.Fix = state, fix
		if cause != nil {
			status.LastError, status.LastErrorAt = cause.Error(), time.Now()
		}
	})
	if state == before.State && fix == before.Fix && after.LastError == before.LastError {
		return
	}
	a.logStatus(after)
	if a.options.OnChange != nil {
		a.options.OnChange(a.Status())
	}
}

func (a *Agent) logStatus(status Status) {
	log := a.log.With("gateway", status.Gateway)
	if status.Fix != "" {
		log = log.With("fix", status.Fix)
	}
	switch status.State {
	case Ready:
		log.Info("connected and usable", "gatewayVersion", status.GatewayVersion)
	case AwaitingDeviceApproval:
		log.Warn("not usable yet: approval 1 of 2, of this device, is missing")
	case AwaitingCommandApproval:
		log.Warn("connected but not usable yet: approval 2 of 2, of this node's commands, is missing")
	case Refused:
		log.Error("refused", "error", status.LastError)
	case Connecting:
		log.Warn("not connected; trying again", "error", status.LastError)
	}
}
