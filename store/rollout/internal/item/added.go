package item

import (
	"cmp"
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
)

// StdinTool is the tool with which the model types into, or waits for, a command
// that is still running.
const StdinTool = "write_stdin"

// Added returns an item that Codex's answer for a legacy thread leaves out. The
// first record is a tool call or an event; the others tell how a call ended.
func Added(id string, records []record.Record) rawjson.Value {
	quotedID, first := rawjson.Quote(id), records[0]
	var b *rawjson.Builder
	switch first.Kind {
	case record.Call:
		b = toolCall(quotedID, first.Payload, outcomeOf(records))
	case record.ShellCall:
		b = shellCall(quotedID, first.Get("action").Object(), outcomeOf(records))
	case record.CommandEnd:
		b = shellCall(quotedID, first.Payload, outcomeOf(records))
	case record.Message:
		command, result, _ := UserCommand(first.Payload)
		var o outcome
		o.addText(result)
		b = o.command(quotedID, command, nil, "userShell")
	case record.WebSearchCall:
		action := first.Get("action")
		query := action.Get("query").Or(action.Get("url")).Or(rawjson.Quote(strings.Join(words(action.Get("queries")), ", ")))
		b = webSearch(quotedID, query, first.Payload)
	case record.ImageCall:
		b = imageGeneration(quotedID, first.Payload)
	case record.Error:
		b = start("error", quotedID).Copy(first.Payload, "message")
	default:
		return Damaged(id)
	}
	return b.Value()
}

// Arguments returns the arguments of a tool call: the JSON that a function was
// given, else its input as a string.
func Arguments(call rawjson.Object) rawjson.Value {
	input := call.Get("arguments")
	return rawjson.Repair(input.Bytes()).Or(input).Or(call.Get("input"))
}

func toolCall(id rawjson.Value, call rawjson.Object, o outcome) *rawjson.Builder {
	name, namespace := call.Get("name").Text(), call.Get("namespace").Text()
	arguments := Arguments(call)
	if server, tool, ok := mcpName(namespace, name); ok {
		b := start("mcpToolCall", id).Text("server", server).Text("tool", tool).Raw("arguments", arguments).
			Text("status", o.status()).Raw("durationMs", o.duration)
		if o.answered {
			b.Raw("result", new(rawjson.Builder).Raw("content", o.content("text", "image", "url")).Value())
		}
		return b
	}
	if b := builtInCall(id, name, arguments, o); b != nil {
		return b
	}
	b := start("dynamicToolCall", id).Copy(call, "namespace").Text("tool", name).Raw("arguments", arguments).
		Text("status", o.status()).Raw("durationMs", o.duration)
	if o.answered {
		b.Raw("contentItems", o.content("inputText", "inputImage", "imageUrl"))
	}
	return b
}

// mcpName recognises an MCP tool by any of the ways in which Codex has named them.
func mcpName(namespace, name string) (server, tool string, ok bool) {
	if server, ok := strings.CutPrefix(namespace, "mcp__"); ok {
		return strings.TrimSuffix(server, "__"), name, true
	}
	return strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
}

// builtInCall builds the item for one of Codex's own tools. It returns nil for
// other tools, and for arguments that the tool does not take.
func builtInCall(id rawjson.Value, name string, arguments rawjson.Value, o outcome) *rawjson.Builder {
	p := arguments.Object()
	switch name {
	case "shell", "shell_command", "exec_command", "local_shell", "container.exec":
		if !p.Get("cmd").Or(p.Get("command")).IsNull() {
			return shellCall(id, p, o)
		}
	case StdinTool:
		command := StdinTool + " " + string(p.Get("session_id"))
		if typed := p.Get("chars"); typed.HasText() {
			command += " " + string(typed) // in quotes, with control characters spelt out
		}
		return o.command(id, command, nil, "unifiedExecInteraction")
	case "apply_patch":
		return patchCall(id, p.Get("input").Or(p.Get("patch")).Or(arguments).Text(), o)
	case "update_plan":
		if p.Get("plan").IsArray() {
			return start("plan", id).Text("text", checklist(p))
		}
	case "view_image":
		if p.Get("path").IsString() {
			return start("imageView", id).Copy(p, "path")
		}
	}
	return nil
}

// shellCall builds the item for a command that is given as a line or as an argv.
func shellCall(id rawjson.Value, p rawjson.Object, o outcome) *rawjson.Builder {
	command := p.Get("cmd").Or(p.Get("command"))
	line := command.Text()
	switch argv := words(command); {
	case len(argv) == 2 && argv[0] == "apply_patch":
		line = argv[0] + " " + argv[1]
	case runsScript(argv):
		line = argv[2]
	case len(argv) > 0:
		line = shellJoin(argv)
	}
	// Codex applies such a patch itself, and runs no command.
	if strings.HasPrefix(line, "apply_patch") && endsWithPatch(line) {
		if b := patchCall(id, line, o); b != nil {
			return b
		}
	}
	cwd := p.Get("workdir").Or(p.Get("working_directory")).Or(p.Get("cwd"))
	return o.command(id, line, cwd, rawjson.Camel(cmp.Or(p.Get("source").Text(), "agent")))
}

// runsScript reports whether argv hands one command line to a shell.
func runsScript(argv []string) bool {
	if len(argv) != 3 || !strings.HasSuffix(argv[0], "sh") {
		return false
	}
	return argv[1] == "-lc" || argv[1] == "-c"
}

func checklist(p rawjson.Object) string {
	var text strings.Builder
	if explanation := strings.TrimSpace(p.Get("explanation").Text()); explanation != "" {
		text.WriteString(explanation + "\n\n")
	}
	for step := range p.Get("plan").Elements() {
		box, note := "- [ ] ", ""
		switch step.Get("status").Text() {
		case "completed":
			box = "- [x] "
		case "in_progress":
			note = " (in progress)"
		}
		text.WriteString(box + strings.Join(strings.Fields(step.Get("step").Text()), " ") + note + "\n")
	}
	return strings.TrimSpace(text.String())
}

// UserCommand reads the message in which Codex tells the model of a command that
// the user ran.
func UserCommand(message rawjson.Object) (command, result string, ok bool) {
	text, ok := strings.CutPrefix(JoinText(message.Get("content"), ""), "<user_shell_command>\n<command>\n")
	if !ok {
		return "", "", false
	}
	command, result, ok = strings.Cut(text, "\n</command>\n<result>\n")
	return command, strings.TrimSuffix(result, "\n</result>\n</user_shell_command>"), ok
}
