// Package item turns the records of a rollout into items as Codex's app server
// gives them, with null fields left out.
package item

import (
	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
)

// start begins an item of the given type.
func start(itemType string, id rawjson.Value) *rawjson.Builder {
	const usualSize = 256 // bytes: enough for the fields around an item's one long value
	return new(rawjson.Builder).Grow(usualSize).Text("type", itemType).Raw("id", id)
}

// ownID returns the id that a record gives its item, or else the fallback.
func ownID(recorded, fallback rawjson.Value) rawjson.Value {
	if recorded.IsString() {
		return recorded
	}
	return fallback
}

// Build returns the item that Codex shows for the given records, oldest first.
// They are the parts of one run of reasoning, or else states of one item, of which
// the last counts. id is used unless the item has its own.
func Build(id string, records []record.Record) rawjson.Value {
	quotedID := rawjson.Quote(id)
	last := records[len(records)-1]
	var b *rawjson.Builder
	switch last.Kind {
	case record.Reasoning, record.RawReasoning:
		b = reasoning(quotedID, records)
	case record.ItemCompleted:
		b = completed(quotedID, last.Get("item").Object())
	default:
		b = fromEvent(quotedID, last)
	}

	// Of the times, the first that were recorded count.
	var startedAt, completedAt rawjson.Value
	for _, r := range records {
		switch r.Kind {
		case record.ItemCompleted:
			startedAt = startedAt.Or(r.Get("started_at_ms"))
			completedAt = completedAt.Or(unlessZero(r.Get("completed_at_ms")))
		case record.SubAgentActivity:
			completedAt = completedAt.Or(unlessZero(r.Get("occurred_at_ms")))
		default:
		}
	}
	return b.Raw("startedAtMs", startedAt).Raw("completedAtMs", completedAt).Value()
}

// Damaged returns the item that stands in for records which are not JSON.
func Damaged(id string) rawjson.Value {
	return start("error", rawjson.Quote(id)).Text("message", "This record of the thread is damaged.").Value()
}

func unlessZero(v rawjson.Value) rawjson.Value {
	if string(v) == "0" {
		return nil
	}
	return v
}

// fromEvent builds the item of one record of a legacy rollout.
func fromEvent(id rawjson.Value, r record.Record) *rawjson.Builder {
	p := r.Payload
	switch r.Kind {
	case record.UserMessage:
		return start("userMessage", id).Copy(p, "client_id").Raw("content", userContent(p))
	case record.AgentMessage:
		return agentMessage(ownID(p.Get("moderation").Get("item_id"), id), p.Get("message"), p)
	case record.Message:
		return start("hookPrompt", ownID(p.Get("id"), id)).Raw("fragments", HookFragments(p))
	case record.PatchEnd:
		return fileChange(ownID(p.Get("call_id"), id), p)
	case record.MCPEnd:
		return mcpEvent(ownID(p.Get("call_id"), id), p)
	case record.WebSearchEnd:
		return webSearch(ownID(p.Get("call_id"), id), p.Get("query"), p)
	case record.ImageEnd:
		return imageGeneration(ownID(p.Get("call_id"), id), p)
	case record.SubAgentActivity:
		return subAgentActivity(ownID(p.Get("event_id"), id), p)
	case record.ReviewEntered:
		return enteredReview(ownID(p.Get("item_id"), id), p)
	case record.ReviewExited:
		return exitedReview(ownID(p.Get("item_id"), id), p)
	default:
		return start("contextCompaction", id)
	}
}

// TypeOf returns the type of the item that an item_completed event carries. Items
// of Codex's extensions share one type, and are told apart by their kind.
func TypeOf(carried rawjson.Object) string {
	if carried.Get("type").Is("Extension") {
		return carried.Get("kind").Text()
	}
	return carried.Get("type").Text()
}

// completed builds the item that an item_completed event carries.
func completed(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	id = ownID(p.Get("id"), id)
	switch TypeOf(p) {
	case "UserMessage":
		return start("userMessage", id).Copy(p, "client_id").Raw("content", p.Get("content").Map(userInput))
	case "AgentMessage":
		return agentMessage(id, rawjson.Quote(JoinText(p.Get("content"), "")), p)
	case "Reasoning":
		return start("reasoning", id).
			Raw("summary", p.Get("summary_text").Or(rawjson.Array(nil))).
			Raw("content", p.Get("raw_content").Or(rawjson.Array(nil)))
	case "CommandExecution":
		return commandExecution(id, p)
	case "FileChange":
		return fileChange(id, p)
	case "McpToolCall":
		return mcpItem(id, p)
	case "DynamicToolCall":
		b := start("dynamicToolCall", id).Copy(p, "namespace", "tool", "arguments", "content_items", "success")
		return b.Raw("status", camelWord(p.Get("status"))).Raw("durationMs", milliseconds(p.Get("duration")))
	case "CollabAgentToolCall":
		return collabCall(id, p)
	case "SubAgentActivity":
		return subAgentActivity(id, p)
	case "WebSearch", "web.search":
		return webSearch(id, p.Get("query"), p)
	case "ImageView":
		return start("imageView", id).Text("path", localPath(p.Get("path").Text()))
	case "ImageGeneration", "image_gen.generation":
		return imageGeneration(id, p)
	case "clock.sleep":
		return start("sleep", id).Copy(p, "durationMs")
	case "EnteredReviewMode":
		return enteredReview(id, p)
	case "ExitedReviewMode":
		return exitedReview(id, p)
	case "Plan":
		return start("plan", id).Copy(p, "text")
	case "FunctionCallOutput":
		return start("functionCallOutput", id).Copy(p, "name", "namespace", "kind", "is_steer", "output")
	default:
		return passThrough(id, p)
	}
}

// passThrough respells an item whose fields need no conversion, or are new to us.
func passThrough(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	b := start(rawjson.Camel(p.Get("type").Text()), id)
	written := map[string]bool{"type": true, "id": true, "startedAtMs": true, "completedAtMs": true}
	for _, member := range p {
		if name := rawjson.Camel(string(member.Name)); !written[name] {
			written[name] = true
			b.Raw(name, member.Value)
		}
	}
	return b
}

// camelWord respells a string that names a variant.
func camelWord(v rawjson.Value) rawjson.Value {
	if !v.IsString() {
		return v
	}
	return rawjson.Quote(rawjson.Camel(v.Text()))
}
