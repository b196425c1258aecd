package rollout

import (
	"bytes"
	"slices"

	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/record"
)

const (
	// userSource is the source that Codex records for a command that the user ran.
	userSource = "user_shell"
	// acceptedOutput is the result, as recorded, of a call that has sent the user a message.
	acceptedOutput = `"{\"accepted\":true}"`
)

// isAdded reports whether only transcripts show a record.
func isAdded(r record.Record) bool {
	if r.Kind == record.Message && r.Get("role").Is("user") {
		_, _, isCommand := item.UserCommand(r.Payload)
		return isCommand
	}
	return r.Kind.Unlisted()
}

// addedInfo returns what the index needs of such a record.
func addedInfo(r record.Record) recordInfo {
	info := commonInfo(r)
	id := r.Get("call_id").Or(r.Get("id")).Bytes()
	switch r.Kind {
	case record.Call:
		describeCall(&info, r)
	case record.ShellCall:
		info.traits = commandTraits(r.Get("action"))
	case record.CallOutput:
		info.session = sessionKey(item.RunningSession(r.Get("output")))
		info.accepted = string(r.Get("output")) == acceptedOutput
	case record.CommandEnd:
		if r.Get("source").Is("unified_exec_interaction") { // repeats the output of a write_stdin call
			return recordInfo{}
		}
		info.traits, info.byUser = commandTraits(r.Get("command")), r.Get("source").Is(userSource)
	case record.Message:
		info.traits.Command = true
	case record.WebSearchCall:
		id = item.SearchAction(r.Get("action"))
	case record.Error:
		id = r.Get("message").Bytes()
	case record.GoalUpdated:
		goal := r.Get("goal").Object()
		if !goal.Get("objective").HasText() {
			return recordInfo{}
		}
		id = slices.Concat(goal.Get("objective"), goal.Get("status"), goal.Get("tokenBudget"))
	default:
	}
	info.added, info.addedKey = true, addedKeyOf(id)
	return info
}

func describeCall(info *recordInfo, r record.Record) {
	switch name := r.Get("name").Text(); {
	case item.IsShellTool(name):
		info.traits = commandTraits(r.Get("arguments"))
	case name == item.PatchTool:
		info.traits.Change = true
	case name == item.StdinTool:
		arguments := item.Arguments(r.Payload).Object()
		info.session = sessionKey(bytes.Trim(arguments.Get("session_id"), `"`), nil)
		info.poll, info.traits.Command = !arguments.Get("chars").HasText(), true
	case name == "request_user_input_async", name == "send_message_to_user_async", name == "send_user_message_async":
		info.speaks = true
	case name == "wait":
		info.session = sessionKey(nil, bytes.Trim(item.Arguments(r.Payload).Get("cell_id"), `"`))
		info.poll = true
	default:
		info.script = item.IsScript(r.Payload)
	}
}

// commandTraits tells a command from a patch that was handed to a shell.
func commandTraits(command []byte) Traits {
	isPatch := bytes.Contains(command, []byte(item.PatchEnd))
	return Traits{Command: !isPatch, Change: isPatch}
}

// sessionKey returns the key of a command's session or of a script's cell, which Codex
// numbers separately. It is 0 if both are empty.
func sessionKey(session, cell []byte) uint64 {
	switch {
	case len(session) > 0:
		return keyOf(session)
	case len(cell) > 0:
		return addedKeyOf(cell)
	default:
		return 0
	}
}
