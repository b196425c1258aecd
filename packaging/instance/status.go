package instance

import "codex-node/agent"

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
