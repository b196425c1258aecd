package codex

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// ScriptingModelName is a model that calls its tools from scripts.
const ScriptingModelName = "gpt-5.6-luna"

// AsyncModelName is a model that can ask a question and go on working.
const AsyncModelName = "gpt-6-luna"

// In a call's arguments, the model replaces this with the id that Codex last gave
// to a running command, script or sub-agent.
const lastID = "LAST_ID"

var runningID = regexp.MustCompile(`(?:session ID |cell ID |"agent_id\\":\\")([\w-]+)`)

// withLastID returns the steps with lastID replaced, given what a tool has returned.
func withLastID(steps []Step, outputs []jsontext.Value) []Step {
	var id string
	for _, output := range outputs {
		if match := runningID.FindSubmatch(output); match != nil {
			id = string(match[1])
		}
	}
	// A command's session is a number, and the other ids are strings.
	replacer := strings.NewReplacer(`"session_id":"`+lastID+`"`, `"session_id":`+id, lastID, id)
	replaced := make([]Step, len(steps))
	for i, step := range steps {
		if step.callsTool() {
			step.item = new(*step.item)
			step.item.Arguments = replacer.Replace(step.item.Arguments)
		}
		replaced[i] = step
	}
	return replaced
}

// Call has Codex call any of its own tools.
func Call(name string, arguments Params) Step { return call("", name, arguments) }

// CloseTicket has Codex call the MCP server of a home that Asks.
func CloseTicket(ticket string) Step { return call(mcpNamespace, ToolName, Params{"ticket": ticket}) }

// Background has Codex start a command on a terminal, and go on while it runs.
func Background(command string) Step {
	return Call("exec_command", Params{"cmd": command, "login": false, "tty": true, "yield_time_ms": 250})
}

// Type has Codex type into the command that it last left running, and wait for that
// to end. With no text it only waits.
func Type(text string) Step {
	return Call("write_stdin", Params{"session_id": lastID, "chars": text, "yield_time_ms": 20_000})
}

// RunScript has Codex run JavaScript, in a thread of ScriptingModelName.
func RunScript(source string) Step {
	return Step{item: &outputItem{Type: "custom_tool_call", Name: "exec", Input: source}}
}

// AwaitScript has Codex wait for the script that it last left running.
func AwaitScript() Step { return Call("wait", Params{"cell_id": lastID, "yield_time_ms": 20_000}) }

// AwaitAgent has Codex wait for the sub-agent that it last started.
func AwaitAgent() Step {
	return call("multi_agent_v1", "wait_agent", Params{"targets": []string{lastID}, "timeout_ms": 30_000})
}

// CloseAgent has Codex close the sub-agent that it last started.
func CloseAgent() Step { return call("multi_agent_v1", "close_agent", Params{"target": lastID}) }

// Respond waits for Codex's next request of that method, and gives it the result.
// A nil result leaves it unanswered.
func (s *AppServer) Respond(method string, result Params) error {
	for {
		message, err := s.next()
		switch {
		case err != nil:
			return err
		case message.Method != method:
		case result == nil:
			return nil
		default:
			return s.send(Params{"id": message.ID, "result": result})
		}
	}
}
