package codex

// WaitKeywords tells a person which keywords make Codex wait, in a home that Asks:
// for a command to leave the sandbox, a command that Codex finds risky, a file
// change, an MCP tool, an MCP server's own form, a question, and a sub-agent's command.
const WaitKeywords = "[approve COMMAND] [risky] [patch] [tool] [form] [ask QUESTION] [agent COMMAND]"

// What those keywords ask, where they are given no argument.
const (
	ApprovedCommand = "touch approved.txt"
	Justification   = "May I run this outside the sandbox?"
	RiskyCommand    = "rm -f scratch.txt"
	ToolName        = "close_ticket"
	FormToolName    = "pick_ticket"
	FormMessage     = "Which ticket?"
	Question        = "Which database?"
)

// Choices are the answers that [ask] offers.
var Choices = []string{"SQLite", "Postgres"}

// Escalate has Codex ask to run a command outside its sandbox.
func Escalate(command string) Step {
	return call("", "exec_command", Params{
		"cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": Justification,
	})
}

// Ask has Codex put a question to the user.
func Ask(question string, choices ...string) Step {
	var options []Params
	for _, choice := range choices {
		options = append(options, Params{"label": choice, "description": "Use " + choice})
	}
	return call("", "request_user_input", Params{
		"questions": []Params{{"id": "choice", "header": "Choice", "question": question, "options": options}},
	})
}

// Delegate has Codex start a sub-agent with that prompt, and go on without waiting for it.
func Delegate(prompt string) Step {
	return call("multi_agent_v1", "spawn_agent", Params{"message": prompt})
}
