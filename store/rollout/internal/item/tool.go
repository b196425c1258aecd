package item

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"codex-node/store/rawjson"
)

// The statuses of a tool's item.
const (
	statusInProgress  = "inProgress"
	statusCompleted   = "completed"
	statusFailed      = "failed"
	statusDeclined    = "declined"
	statusInterrupted = "interrupted"
)

// milliseconds converts a duration of secs and nanos, rounding down.
func milliseconds(duration rawjson.Value) rawjson.Value {
	seconds, ok := duration.Get("secs").Int()
	if !ok {
		return nil
	}
	nanoseconds, _ := duration.Get("nanos").Int()
	return strconv.AppendInt(nil, seconds*1e3+nanoseconds/1e6, 10)
}

func fileChange(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	files := p.Get("changes").Object()
	slices.SortFunc(files, func(a, b rawjson.Member) int { return bytes.Compare(a.Name, b.Name) })
	changes := make([]rawjson.Value, len(files))
	for i, file := range files {
		c := file.Value.Object()
		// The mark that ends a shortened list of files has neither a kind nor a diff.
		diff := c.Get("unified_diff").Or(c.Get("content")).Or(rawjson.Value(`""`))
		changes[i] = change(string(file.Name), cmp.Or(c.Get("type").Text(), "update"), c.Get("move_path"), diff)
	}
	return start("fileChange", id).Raw("changes", rawjson.Array(changes)).Raw("status", p.Get("status").Or(patchStatus(p)))
}

// patchStatus serves for a patch that has no status of its own, as in old files.
func patchStatus(p rawjson.Object) rawjson.Value {
	switch success := p.Get("success"); {
	case success.IsNull():
		return rawjson.Quote(statusInProgress)
	case success.IsTrue():
		return rawjson.Quote(statusCompleted)
	default:
		return rawjson.Quote(statusFailed)
	}
}

func change(path, kind string, movedTo, diff rawjson.Value) rawjson.Value {
	if kind != "update" {
		movedTo = nil
	}
	if !movedTo.IsNull() {
		diff = rawjson.Quote(diff.Text() + "\n\nMoved to: " + movedTo.Text())
	}
	return new(rawjson.Builder).Text("path", path).
		Raw("kind", rawjson.Typed(kind).Raw("move_path", movedTo).Value()).Raw("diff", diff).Value()
}

// mcpEvent builds the item of an mcp_tool_call_end event.
func mcpEvent(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	outcome := p.Get("result").Object()
	result := outcome.Get("Ok").Object()
	b := start("mcpToolCall", id).
		Copy(p.Get("invocation").Object(), "server", "tool", "arguments", "environment_id")
	if result == nil {
		b.Raw("error", new(rawjson.Builder).Raw("message", outcome.Get("Err")).Value())
	}
	status := statusCompleted
	if result == nil || result.Get("isError").IsTrue() {
		status = statusFailed
	}
	return mcpDetails(b.Text("status", status), camelNames(p), result)
}

// mcpItem converts an McpToolCall item.
func mcpItem(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	b := start("mcpToolCall", id).Copy(p, "server", "tool", "arguments", "environmentId", "error")
	return mcpDetails(b.Raw("status", camelWord(p.Get("status"))), p, p.Get("result").Object())
}

func mcpDetails(b *rawjson.Builder, p, result rawjson.Object) *rawjson.Builder {
	b.Copy(p, "mcpAppResourceUri", "mcpAppUi", "pluginId", "readOnlyHint").Raw("durationMs", milliseconds(p.Get("duration")))
	if !p.Get("connectorId").IsNull() {
		b.Raw("appContext", new(rawjson.Builder).Copy(p, "connectorId", "linkId", "appName", "actionName").
			Raw("resourceUri", p.Get("mcpAppResourceUri")).Value())
	}
	if result != nil {
		b.Raw("result", new(rawjson.Builder).Copy(result, "content", "structuredContent").Raw("_meta", result.Get("_meta")).Value())
	}
	return b
}

// camelNames lets one conversion serve an event and an item that differ only in
// how their fields are spelt.
func camelNames(p rawjson.Object) rawjson.Object {
	renamed := make(rawjson.Object, len(p))
	for i, member := range p {
		renamed[i] = rawjson.Member{Name: []byte(rawjson.Camel(string(member.Name))), Value: member.Value}
	}
	return renamed
}

func webSearch(id, query rawjson.Value, p rawjson.Object) *rawjson.Builder {
	b := start("webSearch", id).Raw("query", query).Copy(p, "results")
	if action := p.Get("action"); !action.IsNull() {
		b.Raw("action", SearchAction(action))
	}
	return b
}

// SearchAction converts the action of a web search.
func SearchAction(action rawjson.Value) rawjson.Value {
	p := action.Object()
	switch name := rawjson.Camel(p.Get("type").Text()); name {
	case "search":
		return rawjson.Typed(name).Copy(p, "query", "queries").Value()
	case "openPage":
		return rawjson.Typed(name).Copy(p, "url").Value()
	case "findInPage":
		return rawjson.Typed(name).Copy(p, "url", "pattern").Value()
	default:
		return rawjson.Typed("other").Value()
	}
}

func imageGeneration(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	p = camelNames(p)
	b := start("imageGeneration", id).Copy(p,
		"status", "revisedPrompt", "transparentBackground", "failure", "generationId", "imageMetadata", "fileId")
	if inputs := p.Get("inputImages"); string(inputs) != "[]" {
		b.Raw("inputImages", inputs)
	}
	if saved := p.Get("savedPath"); saved.HasText() {
		b.Text("savedPath", path.Clean(saved.Text()))
	}
	if p.Get("fileId").IsNull() {
		b.Copy(p, "result")
	}
	return b
}

func subAgentActivity(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	return start("subAgentActivity", id).Copy(p, "kind", "agent_path", "model", "reasoning_effort").
		Text("agentThreadId", strings.ToLower(p.Get("agent_thread_id").Text()))
}

// TurnError converts the error that a turn ended with. It is nil if there is none.
func TurnError(failure rawjson.Value) rawjson.Value {
	if failure.IsNull() {
		return nil
	}
	if failure.IsString() {
		return new(rawjson.Builder).Raw("message", failure).Value()
	}
	p := failure.Object()
	return new(rawjson.Builder).Copy(p, "message").Raw("codexErrorInfo", errorInfo(p.Get("codex_error_info"))).Value()
}

func errorInfo(info rawjson.Value) rawjson.Value {
	if info.IsNull() {
		return nil
	}
	switch info.Text() {
	case "context_window_exceeded", "session_budget_exceeded", "usage_limit_exceeded", "rate_limit_exceeded",
		"api_key_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_spend_limit_exceeded",
		"flex_unavailable", "server_overloaded", "model_not_found", "policy_capacity_unavailable",
		"cyber_policy", "bio_policy", "misalignment_policy_violation", "inference_hook_denied", "too_many_denials",
		"internal_server_error", "unauthorized", "bad_request", "sandbox_error", "thread_rollback_failed":
		return camelWord(info)
	}
	for _, code := range info.Object() {
		switch name := string(code.Name); name {
		case "http_connection_failed", "response_stream_connection_failed", "response_stream_disconnected",
			"response_too_many_failed_attempts", "active_turn_not_steerable":
			details := new(rawjson.Builder).Copy(code.Value.Object(), "http_status_code", "turn_kind")
			return new(rawjson.Builder).Raw(rawjson.Camel(name), details.Value()).Value()
		}
	}
	return rawjson.Quote("other")
}
