package record

import (
	"sync"

	"codex-node/store/rawjson"
)

// shapes holds what Codex demands of each kind's payload. It skips a record that
// falls short, and since items are numbered in order, showing one record more than
// it does would change the id of every later item. The kinds that Codex does not
// show need only what we read from them.
var shapes = sync.OnceValue(func() map[Kind]shape {
	detail := maybe(oneOf("auto", "low", "high", "original"))
	order := defaulted(list(oneOf("inline", "file")))
	failure := maybe(object(shape{"message": text, "codex_error_info": maybe(errorInfo())}))
	change := tagged(map[string]shape{
		"add":    {"content": text},
		"delete": {"content": text},
		"update": {"unified_diff": text, "move_path": maybe(text)},
	}, nil)

	return map[Kind]shape{
		SessionMeta: {"id": text},
		Compacted: {
			"message": text,
			"replacement_history": maybe(list(tagged(map[string]shape{
				"message": {"role": text, "content": list(anything)},
			}, shape{}))),
		},

		TurnStarted: {
			"turn_id": text, "started_at": maybe(integer),
			"root_turn_id": maybe(text), "client_turn_id": maybe(text),
		},
		TurnComplete: {
			"turn_id": text, "error": failure, "last_agent_message": maybe(text),
			"started_at": maybe(integer), "completed_at": maybe(integer), "duration_ms": maybe(integer),
		},
		TurnAborted: {
			"reason":  oneOf("interrupted", "replaced", "review_ended", "budget_limited"),
			"turn_id": maybe(text), "error": failure,
			"started_at": maybe(integer), "completed_at": maybe(integer), "duration_ms": maybe(integer),
		},
		RolledBack: {"num_turns": count},

		UserMessage: {
			"message": text, "client_id": maybe(text),
			"text_elements": defaulted(list(object(shape{
				"byte_range":  object(shape{"start": count, "end": count}),
				"placeholder": maybe(text),
			}))),
			"images": maybe(list(text)), "image_details": defaulted(list(detail)),
			"file_ids": maybe(list(text)), "file_id_details": defaulted(list(detail)),
			"local_images": defaulted(list(text)), "local_image_details": defaulted(list(detail)),
			"image_order": order, "audio_order": order,
			"audio": maybe(list(text)), "local_audio": defaulted(list(text)),
			"audio_references": maybe(list(either(object(shape{"file_id": text}), object(shape{"audio_url": text})))),
		},
		AgentMessage: {
			"message":  text,
			"phase":    maybe(oneOf("commentary", "partial_answer", "final_answer")),
			"delivery": maybe(oneOf("async")),
			"memory_citation": maybe(object(shape{
				"entries":    list(object(shape{"path": text, "lineStart": count, "lineEnd": count, "note": text})),
				"rolloutIds": list(text),
			})),
			"questions":  maybe(list(object(shape{"title": text, "options": maybe(list(text))}))),
			"moderation": maybe(object(shape{"item_id": text, "moderated": boolean})),
		},
		Reasoning:    {"text": text},
		RawReasoning: {"text": text},
		PatchEnd: {
			"call_id": text, "turn_id": defaulted(text), "stdout": text, "stderr": text, "success": boolean,
			"status": oneOf("completed", "failed", "declined"), "changes": defaulted(mapOf(change)),
		},
		MCPEnd: {
			"call_id": text, "turn_id": defaulted(text),
			"invocation": object(shape{"server": text, "tool": text, "arguments": freeForm}),
			"duration":   object(shape{"secs": count, "nanos": count}),
			"result": either(
				object(shape{"Ok": object(shape{"content": list(freeForm), "structuredContent": freeForm, "isError": maybe(boolean)})}),
				object(shape{"Err": text}),
			),
		},
		WebSearchEnd: {
			"call_id": text, "query": text, "results": maybe(list(freeForm)),
			"action": tagged(map[string]shape{
				"search":       {"query": maybe(text), "queries": maybe(list(text))},
				"open_page":    {"url": maybe(text)},
				"find_in_page": {"url": maybe(text), "pattern": maybe(text)},
			}, shape{}),
		},
		ImageEnd: {
			"call_id": text, "status": text, "revised_prompt": maybe(text), "saved_path": maybe(absolutePath),
			"transparent_background": maybe(boolean), "generation_id": maybe(text),
			"failure":      maybe(object(shape{"type": text, "limitId": text})),
			"input_images": defaulted(list(object(shape{"path": text, "sha256": text}))),
		},
		SubAgentActivity: {
			"event_id": text, "agent_thread_id": threadID, "agent_path": agentPath,
			"kind":           oneOf("started", "interacted", "interrupted", "completed"),
			"occurred_at_ms": defaulted(integer), "model": maybe(text), "reasoning_effort": maybe(text),
		},
		ItemCompleted: {
			"thread_id": threadID, "turn_id": text,
			"started_at_ms": maybe(integer), "completed_at_ms": defaulted(integer),
			"item": tagged(map[string]shape{
				"Plan":               {"id": text, "text": text},
				"FunctionCallOutput": {"id": text, "name": text, "output": either(text, list(anything))},
				"SubAgentActivity":   {"id": text, "agent_thread_id": threadID, "agent_path": agentPath},
			}, shape{"id": text}),
		},
		ReviewEntered: {
			"item_id": maybe(text), "turn_id": maybe(text), "user_facing_hint": maybe(text),
			"target": tagged(map[string]shape{
				"uncommittedChanges": {},
				"baseBranch":         {"branch": text},
				"commit":             {"sha": text},
				"custom":             {"instructions": text},
			}, nil),
		},
		ReviewExited: {"item_id": maybe(text), "turn_id": maybe(text), "review_output": maybe(reviewOutput())},
		Message:      {"role": text, "content": list(anything), "id": maybe(text)},

		Call:       {"name": text, "namespace": maybe(text)},
		ShellCall:  {"action": rawjson.Value.IsObject},
		CallOutput: {"call_id": text},
		ImageCall:  {"status": text},
		CommandEnd: {"call_id": text},
		Error:      {"message": text},
	}
})

// errorInfo accepts any code, alone or with details, but checks the details it knows.
func errorInfo() check {
	status := defaulted(object(shape{"http_status_code": maybe(count)}))
	return either(text, object(shape{
		"http_connection_failed":            status,
		"response_stream_connection_failed": status,
		"response_stream_disconnected":      status,
		"response_too_many_failed_attempts": status,
		"active_turn_not_steerable":         defaulted(object(shape{"turn_kind": oneOf("review", "compact")})),
	}))
}

func reviewOutput() check {
	return object(shape{
		"overall_correctness": text, "overall_explanation": text, "overall_confidence_score": number,
		"findings": list(object(shape{
			"title": text, "body": text, "confidence_score": number, "priority": integer,
			"code_location": object(shape{
				"absolute_file_path": text,
				"line_range":         object(shape{"start": count, "end": count}),
			}),
		})),
	})
}
