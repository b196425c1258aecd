package instance

import (
	"os"

	"codex-node/agent"
	"codex-node/agent/privacy"
	"codex-node/packaging"
)

// withPermissions adds to the status of a launchd agent what macOS lets it use. So
// the prompts come up when install first asks, while the user is there to answer.
func withPermissions(status func() agent.Status, startsCodex bool) func() agent.Status {
	home, err := os.UserHomeDir()
	startedByLaunchd := os.Getenv("XPC_SERVICE_NAME") == packaging.Node.Name
	if err != nil || !startedByLaunchd {
		return status
	}
	checker := privacy.New(home, startsCodex)
	return func() agent.Status {
		now := status()
		var dialError string
		if now.State == agent.Connecting {
			dialError = now.LastError
		}
		now.Permissions = checker.Check(dialError)
		return now
	}
}

// DescribeLink says in a few words why the node is usable or not.
func DescribeLink(status agent.Status) string {
	switch status.State {
	case agent.Ready:
		return "connected and usable"
	case agent.AwaitingDeviceApproval:
		return "waiting for approval 1 of 2, of this device"
	case agent.AwaitingCommandApproval:
		return "connected, but waiting for approval 2 of 2, of this node's commands"
	case agent.Refused:
		return "refused (" + status.LastError + ")"
	case agent.Connecting:
		if status.LastError != "" {
			return "not connected (" + status.LastError + ")"
		}
	}
	return string(status.State)
}
