package record

import (
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/words"
)

// Until September 2025 Codex wrote bare lines: a header, and then what went to and
// from the model, with no envelope around it, no time and no events. Such a line is
// read as the record that a later Codex would have written for it.

// bareKind returns the kind of record that a bare line stands for, or Other.
func bareKind(line, lineType rawjson.Value) Kind {
	if lineType == nil {
		if line.Get("id").IsString() && line.Get("timestamp").IsString() && line.From("payload") == nil {
			return SessionMeta
		}
		return Other
	}
	switch string(lineType.Bytes()) {
	case "message":
		if line.Get("role").Is("assistant") {
			return AgentMessage
		}
		return UserMessage
	case "reasoning":
		return Reasoning
	}
	return responseKind(lineType.Bytes())
}

// enveloped returns a bare line in today's form, and any other line as it is.
func enveloped(line rawjson.Value) (record rawjson.Value, wasBare bool) {
	if line.From("payload") != nil {
		return line, false
	}
	recordType, payload := "event_msg", line
	switch bareKind(line, line.Get("type")) {
	case Other:
		return line, false
	case SessionMeta:
		recordType = "session_meta"
		payload = new(rawjson.Builder).Copy(line.Object(), "id", "timestamp", "cwd", "git").Text("source", "cli").Value()
	case AgentMessage:
		payload = rawjson.Typed("agent_message").Text("message", texts(line.Get("content"), "")).Value()
	case Reasoning:
		payload = rawjson.Typed("agent_reasoning").Text("text", texts(line.Get("summary"), "\n\n")).Value()
	case UserMessage:
		message := texts(line.Get("content"), "\n")
		if line.Get("role").Is("user") && !words.IsInstructions(message) {
			payload = rawjson.Typed("user_message").Text("message", message).Raw("images", images(line.Get("content"))).Value()
		} else {
			recordType = "response_item" // which has no event today either
		}
	default:
		recordType = "response_item"
	}
	return rawjson.Typed(recordType).Raw("payload", payload).Value(), true
}

func texts(parts rawjson.Value, separator string) string {
	var all []string
	for part := range parts.Elements() {
		if part.Get("text").HasText() {
			all = append(all, part.Get("text").Text())
		}
	}
	return strings.Join(all, separator)
}

func images(parts rawjson.Value) rawjson.Value {
	var urls []rawjson.Value
	for part := range parts.Elements() {
		if url := part.Get("image_url"); url.IsString() {
			urls = append(urls, url)
		}
	}
	return rawjson.Array(urls)
}
