package instance

import (
	"cmp"
	"os"
	"strings"

	"codex-node/agent"
	"codex-node/agent/privacy"
	"codex-node/nodecmd/assistant"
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

// DescribeAssistant says what the Gateway's assistant has of the node, and what may be in its way.
func DescribeAssistant(status agent.AssistantStatus) (lines []string) {
	if status.Level == assistant.Off {
		return nil
	}
	tools := cmp.Or(strings.Join(status.Tools, ", "), "no tool accepted yet")
	lines = append(lines, status.Level.String()+": "+tools)
	if status.Problem != "" {
		lines = append(lines, status.Problem)
	}
	return append(lines, status.Level.Obstacles()...)
}

// AutomationAdvice is a paragraph on having events sent to a chat, or "" if the node publishes none.
func AutomationAdvice(status agent.AssistantStatus) string {
	if status.Level == assistant.Off {
		return ""
	}
	return "\nTo be told in a chat when a thread waits, finishes or fails, run this once on the Gateway's\n" +
		"computer, with your own channel and CHAT_ID:\n\n" + status.Computer.Automation()
}
