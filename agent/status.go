package agent

import (
	"slices"
	"time"

	"codex-node/agent/state"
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
	LastError   string             `json:"lastError,omitempty"`
	LastErrorAt time.Time          `json:"lastErrorAt,omitzero"`
}

// Status returns the node's status now.
func (a *Agent) Status() Status {
	a.mu.Lock()
	status := a.status
	a.mu.Unlock()
	status.Terminals = a.node.Terminals()
	return status
}

// report changes the status. The same news twice in a row is told once, so that
// days without a Gateway do not fill the log.
func (a *Agent) report(link State, fix string, cause error) {
	a.mu.Lock()
	before, now := a.status, time.Now()
	if link != before.State {
		a.status.Since = now
	}
	a.status.State, a.status.Fix = link, fix
	if cause != nil {
		a.status.LastError, a.status.LastErrorAt = cause.Error(), now
	}
	after := a.status
	a.mu.Unlock()
	if link == before.State && fix == before.Fix && after.LastError == before.LastError {
		return
	}

	log := a.options.Log.With("gateway", after.Gateway)
	if fix != "" {
		log = log.With("fix", fix)
	}
	switch link {
	case Ready:
		log.Info("connected and usable", "gatewayVersion", after.GatewayVersion)
	case AwaitingDeviceApproval:
		log.Warn("not usable yet: approval 1 of 2, of this device, is missing")
	case AwaitingCommandApproval:
		log.Warn("connected but not usable yet: approval 2 of 2, of this node's commands, is missing")
	case Refused:
		log.Error("refused", "error", after.LastError)
	case Connecting:
		log.Warn("not connected; trying again", "error", after.LastError)
	}
	if a.options.OnChange != nil {
		a.options.OnChange(a.Status())
	}
}

// reportApproval records what the Gateway makes of our commands. It never says
// which ones it approved: all, if it has just told us so or had approved none
// before, and otherwise at least those that it approved last time.
func (a *Agent) reportApproval(usable, justApproved bool) {
	declared := a.node.Commands()
	// The Gateway does not tell a node the id of this request.
	fix := "on the Gateway's computer, find the request of node " + a.folder.Identity.NodeID[:12] +
		" with `openclaw nodes pending`, then run: openclaw nodes approve <requestId>"
	var unconfirmed []string
	a.changeCredentials(func(c *state.Credentials) {
		switch {
		case !usable:
			c.Approved = nil
		case justApproved || len(c.Approved) == 0:
			c.Approved = declared
		}
		if usable {
			unconfirmed = slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return slices.Contains(c.Approved, name) })
		}
		a.status.Unconfirmed = unconfirmed
	})
	switch {
	case !usable:
		a.report(AwaitingCommandApproval, fix, nil)
	case len(unconfirmed) > 0:
		a.report(Ready, "commands added since the last approval need another; unless that is done, "+fix, nil)
	default:
		a.report(Ready, "", nil)
	}
}

func (a *Agent) isUnconfirmed(command string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(a.status.Unconfirmed, command)
}
