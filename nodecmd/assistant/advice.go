package assistant

import "fmt"

// Warning says who gains what at a level, for the person who turns it on.
func (l Level) Warning() string {
	if l == Off {
		return ""
	}
	gain := "learn the title and folder of each Codex thread that waits, finishes or fails, with the\nstart of what it asks or answers."
	if l >= Read {
		gain = "list, read and search this computer's Codex threads, with their commands, output and diffs."
	}
	warning := "With --assistant " + l.String() + ", everyone who may write to the Gateway's assistant can\n" + gain + `
What the assistant reads also goes to the Gateway's model provider. To keep someone out, put
this under "tools" in the Gateway's openclaw.json:
  "toolsBySender": {"channel:telegram:THEIR_ID": {"deny": ["codex_*"]}}
`
	if l == Control {
		warning += "The Gateway's owner, and nobody else, can also send to a thread and interrupt it.\n"
	}
	return warning
}

// Obstacles names the settings of the Gateway that can keep a level from working. The
// Gateway does not tell a node of them.
func (l Level) Obstacles() []string {
	obstacles := []string{
		`if the Gateway's tools.profile is coding, messaging or minimal, add "` + pluginID + `" to its tools.alsoAllow`,
	}
	if l == Control {
		obstacles = append(obstacles, fmt.Sprintf("to send and interrupt, the Gateway's gateway.nodes.commands.allow must have %q and %q; then restart this node and approve them",
			SendCommand, InterruptCommand))
	}
	return obstacles
}

// Automation returns the shell command that has the Gateway pass this computer's
// events to a chat. Its script calls no model. A node that is offline fails the call,
// which keeps the cursor for the next time.
func (c Computer) Automation() string {
	return fmt.Sprintf(`openclaw automations add --name %s --every 30s --session isolated \
  --announce --channel telegram --to CHAT_ID --script - <<'END'
const after = trigger.state?.after;
let page;
try { page = (await MCP.%s.events(after ? { after } : {})).structuredContent; } catch {}
json(page ? { state: { after: page.cursor }, ...(page.text ? { notify: page.text } : {}) } : {});
END
`, c.server(), c.scriptName())
}
