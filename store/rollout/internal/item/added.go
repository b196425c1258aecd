package item

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
	said "codex-node/store/words"
)

const (
	// StdinTool is the tool with which the model types into, or waits for, a command
	// that is still running.
	StdinTool = "write_stdin"
	// PatchTool is the tool with which it changes files, also by way of a shell.
	PatchTool = "apply_patch"
	// QuestionTool is the tool with which it asks the user.
	QuestionTool = "request_user_input"
)

// IsShellTool reports whether Codex has ever run commands with a tool of that name.
func IsShellTool(name string) bool {
	return name == "exec_command" || name == "shell" || name == "shell_command" || name == "local_shell" || name == "container.exec"
}

// Added returns an item that Codex's answer leaves out. The
// first record is a tool call or an event; the others tell how a call ended.
func Added(id string, records []record.Record) rawjson.Value {
	quotedID, first := rawjson.Quote(id), records[0]
	var b *rawjson.Builder
	switch first.Kind {
	case record.Call:
		if IsScript(first.Payload) {
			b = script(quotedID, records)
		} else {
			b = toolCall(quotedID, first.Payload, outcomeOf(records))
		}
	case record.GoalUpdated:
		b = goal(quotedID, first.Get("goal").Object())
	case record.Reasoning, record.RawReasoning:
		b = reasoning(quotedID, records)
	case record.ItemCompleted:
		b = newReasoning(quotedID, first.Get("item"), records[len(records)-1].Get("item"))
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

// Typed returns the item for what was typed into a running command. What the command
// printed in answer is shown with the command.
func Typed(id string, records []record.Record) rawjson.Value {
	o := outcomeOf(records)
	if o.hasStatusLines {
		o = outcome{answered: true}
	}
	return typedInput(rawjson.Quote(id), Arguments(records[0].Payload).Object(), o).Value()
}

func typedInput(id rawjson.Value, p rawjson.Object, o outcome) *rawjson.Builder {
	command := StdinTool
	if typed := p.Get("chars"); typed.HasText() {
		command += " " + string(typed) // in quotes, with control characters spelt out
	}
	o.running = false // that is true of the command, and not of the typing
	return o.command(id, command, nil, "unifiedExecInteraction")
}

// newReasoning returns what a later state of a reasoning item has more than an earlier.
func newReasoning(id, earlier, later rawjson.Value) *rawjson.Builder {
	newParts := func(field string) rawjson.Value {
		parts := slices.Collect(later.Get(field).Elements())
		for old := range earlier.Get(field).Elements() {
			if len(parts) > 0 && bytes.Equal(parts[0], old) {
				parts = parts[1:]
			}
		}
		return rawjson.Array(parts)
	}
	return start("reasoning", id).Raw("summary", newParts("summary_text")).Raw("content", newParts("raw_content"))
}

// Arguments returns the arguments of a tool call: the JSON that a function was
// given, else its input as a string.
func Arguments(call rawjson.Object) rawjson.Value {
	input := call.Get("arguments")
	return rawjson.Repair(input.Bytes()).Or(input).Or(call.Get("input"))
}

func toolCall(id rawjson.Value, call rawjson.Object, o outcome) *rawjson.Builder {
	name, namespace := call.Get("name").Text(), call.Get("namespace").Text()
	if call.Get("type").Is("tool_search_call") {
		name = "tool_search"
	}
	arguments := Arguments(call)
	if server, tool, ok := mcpName(namespace, name); ok {
		b := start("mcpToolCall", id).Text("server", server).Text("tool", tool).Raw("arguments", arguments).
			Text("status", o.status()).Raw("durationMs", o.duration)
		if o.answered {
			b.Raw("result", new(rawjson.Builder).Raw("content", o.content("text", "image", "url")).Value())
		}
		return b
	}
	if b := agentCall(id, name, arguments.Object(), o); b != nil {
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
	if IsShellTool(name) && !p.Get("cmd").Or(p.Get("command")).IsNull() {
		return shellCall(id, p, o)
	}
	switch name {
	case StdinTool:
		return typedInput(id, p, o)
	case PatchTool:
		return patchCall(id, p.Get("input").Or(p.Get("patch")).Or(arguments).Text(), "", o)
	case "update_plan":
		if p.Get("plan").IsArray() {
			return checklist(id, p, o)
		}
	case QuestionTool:
		if p.Get("questions").IsArray() {
			return question(id, p, o)
		}
	case "create_goal", "update_goal":
		if result := o.object().Get("goal"); result.IsObject() {
			return goal(id, result.Object())
		}
	case "view_image":
		// Where Codex could not show the image, its message is the result of an ordinary call.
		refused := len(o.images) == 0 && len(o.output) > 0 && !bytes.HasPrefix(o.output, []byte("attached"))
		if p.Get("path").IsString() && !refused {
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
	case len(argv) == 2 && patchCommand.MatchString(argv[0]):
		line = argv[0] + " " + argv[1]
	case len(argv) > 0:
		line = said.Command(shellJoin(argv))
	}
	cwd := p.Get("workdir").Or(p.Get("working_directory")).Or(p.Get("cwd"))
	if b := patchInShell(id, line, cwd.Text(), o); b != nil {
		return b
	}
	return o.command(id, line, cwd, rawjson.Camel(cmp.Or(p.Get("source").Text(), "agent")))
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
