package item

import (
	"codex-node/store/rawjson"
)

// agentTools maps the tools with which the model directs sub-agents to their names in an item.
var agentTools = map[string]string{
	"spawn_agent":  "spawnAgent",
	"send_input":   "sendInput",
	"resume_agent": "resumeAgent",
	"close_agent":  "closeAgent",
	"wait_agent":   "wait",
	"wait":         "wait",
}

// collabCall converts a CollabAgentToolCall item.
func collabCall(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	return start("collabAgentToolCall", id).
		Raw("tool", camelWord(p.Get("tool"))).Raw("status", camelWord(p.Get("status"))).
		Copy(p, "sender_thread_id", "prompt", "model", "reasoning_effort").
		Raw("receiverThreadIds", p.Get("receiver_thread_ids").Or(rawjson.Array(nil))).
		Raw("agentsStates", agentStates(p.Get("agents_states").Object()))
}

// agentCall builds the same item from a call and its result. It returns nil for other
// tools, and where the result is a message, which that item has no place for.
func agentCall(id rawjson.Value, name string, p rawjson.Object, o outcome) *rawjson.Builder {
	tool, result := agentTools[name], o.object()
	if tool == "" || p == nil || p.Get("cell_id") != nil {
		return nil
	}
	if o.answered && result == nil {
		return nil
	}
	agent := result.Get("agent_id").Or(p.Get("target")).Or(p.Get("id"))
	receivers := p.Get("targets").Or(p.Get("ids")).Or(rawjson.Array(nil))
	var states rawjson.Object
	if agent.IsString() {
		receivers = rawjson.Array([]rawjson.Value{agent})
		if state := result.Get("previous_status").Or(result.Get("status")); state != nil {
			states = rawjson.Object{{Name: agent.Bytes(), Value: state}}
		}
	} else {
		states = result.Get("status").Object()
	}
	prompt := p.Get("message")
	if items := p.Get("items"); items.IsArray() {
		prompt = rawjson.Quote(JoinText(items, "\n"))
	}
	return start("collabAgentToolCall", id).Text("tool", tool).Text("status", o.status()).Raw("prompt", prompt).
		Copy(p, "model", "reasoning_effort").Raw("receiverThreadIds", receivers).Raw("agentsStates", agentStates(states))
}

func agentStates(agents rawjson.Object) rawjson.Value {
	var states rawjson.Builder
	for _, agent := range agents {
		state := new(rawjson.Builder)
		// A state is a word, or an object that pairs the word with a message.
		if withMessage := agent.Value.Object(); len(withMessage) > 0 {
			state.Text("status", rawjson.Camel(string(withMessage[0].Name))).Raw("message", withMessage[0].Value)
		} else {
			state.Raw("status", camelWord(agent.Value))
		}
		states.Raw(string(agent.Name), state.Value())
	}
	return states.Value()
}
