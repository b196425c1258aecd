// Package record tells what one line of a rollout is.
package record

import (
	"bytes"
	"time"
	"unicode/utf8"

	"codex-node/store/rawjson"
)

// A Kind is a type of record that has a bearing on what we show.
type Kind uint8

// The kinds of record. Other stands for all the rest.
const (
	Other Kind = iota
	SessionMeta
	Compacted

	TurnStarted
	TurnComplete
	TurnAborted
	RolledBack

	UserMessage
	AgentMessage
	Reasoning
	RawReasoning
	ContextCompacted
	PatchEnd
	MCPEnd
	WebSearchEnd
	ImageEnd
	SubAgentActivity
	ItemCompleted
	ReviewEntered
	ReviewExited
	Message

	// Codex's answer leaves out the kinds from here on.

	GoalUpdated
	Call
	ShellCall
	CallOutput
	WebSearchCall
	ImageCall
	CommandEnd
	Error
)

// Unlisted reports whether Codex's answer leaves out the records of this kind.
func (k Kind) Unlisted() bool { return k >= GoalUpdated }

// A Record is one line of a rollout. It shares that line's memory.
type Record struct {
	Kind    Kind
	Payload rawjson.Object
	// Bare marks a line with no envelope, which counts only in a file of such lines.
	Bare bool
	line rawjson.Value
}

// Get returns a member of the payload, or nil.
func (r Record) Get(name string) rawjson.Value { return r.Payload.Get(name) }

// Ordinal returns the record's place in a paginated history.
func (r Record) Ordinal() (int64, bool) { return r.line.Get("ordinal").Int() }

// Time returns when the record was written, or the zero time.
func (r Record) Time() time.Time {
	written, _ := time.Parse(time.RFC3339, r.line.Get("timestamp").Text())
	return written
}

// Peek tells a line's kind from its beginning, without checking the line. Codex
// writes the type fields first; where another writer did not, and head stops
// before them, sure is false.
func Peek(head []byte) (kind Kind, sure bool) {
	line := rawjson.Value(bytes.TrimLeft(head, " \t\r"))
	outer := line.Get("type")
	switch string(outer.Bytes()) {
	case "event_msg":
		inner := line.From("payload").Get("type")
		return eventKind(inner.Bytes()), inner.IsString()
	case "response_item":
		inner := line.From("payload").Get("type")
		return responseKind(inner.Bytes()), inner.IsString()
	case "session_meta":
		return SessionMeta, true
	case "compacted":
		return Compacted, true
	}
	return bareKind(line, outer), outer.IsString() || !line.IsObject()
}

// A Parser parses records in the same memory, each valid until the next.
type Parser struct {
	members [12]rawjson.Member // few payloads have more
}

// Skim returns as much of a record as head holds, unchecked. The last member may
// be cut short.
func (p *Parser) Skim(kind Kind, head []byte) Record {
	line := rawjson.Value(bytes.TrimLeft(head, " \t\r"))
	return Record{Kind: kind, Payload: line.From("payload").ObjectIn(p.members[:]), line: line}
}

// Parse returns the record on a whole line. Its kind is Other if the line is not
// JSON, or lacks the one field without which its kind means nothing. No other field
// is checked, since a newer Codex may put anything there.
func (p *Parser) Parse(line []byte) Record {
	valid := rawjson.Repair(line)
	if valid == nil && !utf8.Valid(line) {
		// A write stopped inside a character, and the next may have gone on in the
		// same line. Codex gives up on such a file, so reading more than it does
		// cannot make our item ids differ from its own.
		lastStart := bytes.LastIndex(line, []byte(`{"timestamp":"`))
		valid = rawjson.Repair(line[max(lastStart, 0):])
	}
	valid, bare := enveloped(valid)
	kind, _ := Peek(valid)
	if kind == Other {
		return Record{}
	}
	r := p.Skim(kind, valid)
	r.Bare = bare
	if !r.usable() {
		return Record{}
	}
	return r
}

func (r Record) usable() bool {
	switch r.Kind {
	case TurnStarted, TurnComplete:
		// Old versions wrote these without an id, and Codex takes them for no turn.
		return r.Get("turn_id").IsString()
	case ReviewEntered:
		// The same goes for this in its first form. Showing it would shift every later id.
		return r.Get("prompt") == nil || r.Get("target") != nil
	case RolledBack:
		count, ok := r.Get("num_turns").Int()
		return ok && count >= 0
	case ItemCompleted:
		return r.Get("item").IsObject()
	default:
		return r.Payload != nil
	}
}

func eventKind(name []byte) Kind {
	switch string(name) {
	case "task_started", "turn_started":
		return TurnStarted
	case "task_complete", "turn_complete":
		return TurnComplete
	case "turn_aborted":
		return TurnAborted
	case "thread_rolled_back":
		return RolledBack
	case "thread_goal_updated":
		return GoalUpdated
	case "user_message":
		return UserMessage
	case "agent_message":
		return AgentMessage
	case "agent_reasoning":
		return Reasoning
	case "agent_reasoning_raw_content":
		return RawReasoning
	case "context_compacted":
		return ContextCompacted
	case "patch_apply_end":
		return PatchEnd
	case "mcp_tool_call_end":
		return MCPEnd
	case "web_search_end":
		return WebSearchEnd
	case "image_generation_end":
		return ImageEnd
	case "sub_agent_activity":
		return SubAgentActivity
	case "item_completed":
		return ItemCompleted
	case "entered_review_mode":
		return ReviewEntered
	case "exited_review_mode":
		return ReviewExited
	case "exec_command_end":
		return CommandEnd
	case "error":
		return Error
	}
	return Other
}

func responseKind(name []byte) Kind {
	switch string(name) {
	case "message":
		return Message
	case "function_call", "custom_tool_call", "tool_search_call":
		return Call
	case "local_shell_call":
		return ShellCall
	case "function_call_output", "custom_tool_call_output", "tool_search_output":
		return CallOutput
	case "web_search_call":
		return WebSearchCall
	case "image_generation_call":
		return ImageCall
	}
	return Other
}
