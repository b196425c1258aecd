package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
)

const samplePatch = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** Update File: b.txt\n*** Move to: c.txt\n@@\n-x\n+y\n*** End of File\n*** Delete File: d.txt\n*** End Patch"

const sampleChanges = `"changes":[
	{"path":"a.txt","kind":{"type":"add"},"diff":"one\n"},
	{"path":"b.txt","kind":{"type":"update","move_path":"c.txt"},"diff":"@@\n-x\n+y\n\n\nMoved to: c.txt"},
	{"path":"d.txt","kind":{"type":"delete"},"diff":""}]`

func patchCall(id string) string {
	return response("custom_tool_call", `"call_id":`+quote(id), `"name":"apply_patch"`, `"input":`+quote(samplePatch))
}

func patchEnd(id string, fields ...string) string {
	return event("patch_apply_end", append(fields, `"call_id":`+quote(id), `"stdout":"","stderr":"","success":true,"status":"completed"`)...)
}

func commandEnd(id, source, text string) string {
	return event("exec_command_end", `"call_id":`+quote(id), `"turn_id":"t1","command":["/bin/zsh","-lc","make"],"cwd":"/w"`,
		`"source":`+quote(source), `"aggregated_output":`+quote(text), `"exit_code":2,"duration":{"secs":1,"nanos":5000000},"status":"failed"`)
}

func running(text string) string {
	return "Chunk ID: 1a\nWall time: 1.0000 seconds\nProcess running with session ID 7\nOriginal token count: 1\nOutput:\n" + text
}

func exited(code int, text string) string {
	return fmt.Sprintf("Chunk ID: 1a\nWall time: 0.5000 seconds\nProcess exited with code %d\nOriginal token count: 1\nOutput:\n%s", code, text)
}

func search(query string) string { return `"action":{"type":"search","query":` + quote(query) + `}` }

func TestAddedItems(t *testing.T) {
	const (
		ls       = `"type":"commandExecution","command":"ls -l"`
		make2    = `"type":"commandExecution","command":"make","cwd":"/w","status":"failed","exitCode":2,"durationMs":1005`
		ownPatch = `{"type":"fileChange","changes":[],"status":"completed"}`
	)
	userCommand := response("message", `"role":"user","content":[{"type":"input_text","text":`+quote(
		"<user_shell_command>\n<command>\nls -l\n</command>\n<result>\nExit code: 0\nDuration: 0.0047 seconds\nOutput:\na\n\n</result>\n</user_shell_command>")+`}]`)
	scriptCall := response("custom_tool_call", `"call_id":"c","name":"exec","input":"run()"`)
	much := strings.Repeat("x", 200<<10)

	for name, c := range map[string]struct{ records, want string }{
		"shell, with JSON output": {
			call("c", "shell", `{"command":["bash","-lc","ls -l"],"workdir":"/w"}`) +
				output("c", `{"output":"a\n","metadata":{"exit_code":0,"duration_seconds":0.1}}`),
			`{` + ls + `,"cwd":"/w","status":"completed","exitCode":0,"durationMs":100,"aggregatedOutput":"a\n"}`,
		},
		"shell_command, with figures before the output": {
			call("c", "shell_command", `{"command":"ls -l"}`) + output("c", "Exit code: 1\nWall time: 2 seconds\nOutput:\nOutput:\nb"),
			`{` + ls + `,"status":"failed","exitCode":1,"durationMs":2000,"aggregatedOutput":"Output:\nb"}`,
		},
		"exec_command, with long output": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", exited(0, much)),
			`{` + ls + `,"status":"completed","exitCode":0,"durationMs":500,"aggregatedOutput":"` + much + `"}`,
		},
		"local_shell_call, with output in an object": {
			response("local_shell_call", `"call_id":"c","status":"completed","action":{"type":"exec","command":["ls","-l"]}`) +
				response("function_call_output", `"call_id":"c","output":{"content":"a","success":false}`),
			`{` + ls + `,"status":"failed","aggregatedOutput":"a"}`,
		},
		"a command without a result": {call("c", "exec_command", `{"cmd":"ls -l"}`), `{` + ls + `,"status":"inProgress"}`},
		"a torn result": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", much)[:5000] + "\n",
			`{` + ls + `,"status":"inProgress"}`,
		},
		"a declined command": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", "exec command rejected by user"),
			`{` + ls + `,"status":"declined"}`,
		},
		"calls in parallel": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + call("d", "exec_command", `{"cmd":"ls -l"}`) + output("d", "2") + output("c", "1"),
			`{` + ls + `,"status":"completed","aggregatedOutput":"1"},{` + ls + `,"status":"completed","aggregatedOutput":"2"}`,
		},
		"one id for every call": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", "1") + call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", "2"),
			`{` + ls + `,"status":"completed","aggregatedOutput":"1"},{` + ls + `,"status":"completed","aggregatedOutput":"2"}`,
		},
		"an end event beside the output": {
			call("c", "exec_command", `{"cmd":"make"}`) + commandEnd("c", "agent", "all of it") + output("c", exited(2, "all…")),
			`{` + make2 + `,"aggregatedOutput":"all of it"}`,
		},
		"an end event before its call": {
			commandEnd("c", "agent", "a") + call("c", "exec_command", `{"cmd":"make"}`) + output("c", "a"),
			`{` + make2 + `,"aggregatedOutput":"a"}`,
		},
		"the user's command": {
			userCommand, `{` + ls + `,"status":"completed","exitCode":0,"durationMs":5,"aggregatedOutput":"a\n"}`,
		},
		"the user's command, with its end event": {
			commandEnd("u", "user_shell", "a") + userCommand, `{` + make2 + `,"aggregatedOutput":"a"}`,
		},
		"polls and typed input": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", running("a")) +
				call("p", "write_stdin", `{"session_id":7,"chars":""}`) + output("p", running("b")) +
				call("w", "write_stdin", `{"session_id":7,"chars":"y\n"}`) + output("w", running("c")) +
				call("q", "write_stdin", `{"session_id":7}`) + output("q", exited(0, "d")),
			`{` + ls + `,"status":"completed","exitCode":0,"durationMs":3500,"aggregatedOutput":"abcd"},
			{"type":"commandExecution","command":"write_stdin \"y\\n\"","status":"completed"}`,
		},
		"a poll of an unknown command": {
			call("p", "write_stdin", `{"session_id":7}`) + output("p", exited(0, "d")),
			`{"type":"commandExecution","command":"write_stdin","status":"completed","exitCode":0,"durationMs":500,"aggregatedOutput":"d"}`,
		},

		"a patch": {patchCall("c") + output("c", "Success."), `{"type":"fileChange",` + sampleChanges + `,"status":"completed"}`},
		"a patch that does not apply": {
			call("c", "apply_patch", `{"input":`+quote(samplePatch)+`}`) + output("c", "Failed to find x"),
			`{"type":"fileChange",` + sampleChanges + `,"status":"failed","error":"Failed to find x"}`,
		},
		"a declined patch, through the shell": {
			call("c", "shell", `{"command":["apply_patch",`+quote(samplePatch)+`]}`) + output("c", "patch rejected by user"),
			`{"type":"fileChange",` + sampleChanges + `,"status":"declined","error":"patch rejected by user"}`,
		},
		"a patch in a here-document": {
			call("c", "exec_command", `{"cmd":`+quote("apply_patch <<'END'\n"+samplePatch+"\nEND\n")+`}`) + output("c", exited(0, "")),
			`{"type":"fileChange",` + sampleChanges + `,"status":"completed"}`,
		},
		"a patch that Codex shows":        {patchCall("c") + patchEnd("c") + output("c", "Success."), ownPatch},
		"a patch that Codex shows ahead":  {patchEnd("c") + patchCall("c") + output("c", "Success."), ownPatch},
		"a patch whose end event is torn": {patchCall("c") + patchEnd("c")[:120] + "\n", `{"type":"fileChange",` + sampleChanges + `,"status":"inProgress"}`},

		"searches with and without end events": {
			event("web_search_end", `"call_id":"w","query":"a"`, search("a")) + response("web_search_call", search("a")) + response("web_search_call", search("b")),
			`{"type":"webSearch","query":"a",` + search("a") + `},{"type":"webSearch","query":"b",` + search("b") + `}`,
		},
		"an MCP call": {
			call("c", "mcp__docs__lookup", `{"topic":"x"}`) + output("c", "Wall time: 0.0010 seconds\nOutput:\nnotes"),
			`{"type":"mcpToolCall","server":"docs","tool":"lookup","arguments":{"topic":"x"},"status":"completed","durationMs":1,
			"result":{"content":[{"type":"text","text":"notes"}]}}`,
		},
		"a plan": {
			call("c", "update_plan", `{"explanation":"Why","plan":[{"step":"a","status":"completed"},{"step":"b\nc","status":"in_progress"}]}`) +
				output("c", "Plan updated"),
			`{"type":"checklist","explanation":"Why","steps":[{"step":"a","status":"completed"},{"step":"b\nc","status":"inProgress"}],"status":"completed"}`,
		},
		"a plan that Codex refused": {
			call("c", "update_plan", `{"plan":[]}`) + output("c", "unsupported call: update_plan"),
			`{"type":"checklist","steps":[],"status":"failed","error":"unsupported call: update_plan"}`,
		},
		"questions, one of them secret": {
			call("c", "request_user_input", `{"questions":[{"id":"a","question":"Who?"},{"id":"b","question":"Key?","isSecret":true},{"id":"c","question":"Why?"}]}`) +
				output("c", `{"answers":{"b":{"answers":["hunter2"]},"a":{"answers":["Me"]}}}`),
			`{"type":"question","status":"completed","questions":[
			{"question":"Who?","answers":["Me"]},{"question":"Key?","answers":["(hidden)"]},{"question":"Why?","answers":[]}]}`,
		},
		"a script that is waited for, and prints a command's result": {
			scriptCall + output("c", "Script running with cell ID 7\nWall time 1.0 seconds\nOutput:\na") + call("w", "wait", `{"cell_id":"7"}`) +
				output("w", "Script completed\nWall time 0.5 seconds\nOutput:\n"+`{"wall_time_seconds":0,"exit_code":2,"output":"b\n"}`),
			`{"type":"script","script":"run()","status":"completed","durationMs":1500,"output":"a\nb\n[exit code 2]"}`,
		},
		"a script that repeats its command's output": {
			scriptCall + commandEnd("exec-1", "agent", "b\n") + output("c", "Script completed\nWall time 0 seconds\nOutput:\nb\n"),
			`{"type":"script","script":"run()","status":"completed","durationMs":0,"output":""},{` + make2 + `,"aggregatedOutput":"b\n"}`,
		},
		"a command whose poll is cut short": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", running("a")) +
				call("p", "write_stdin", `{"session_id":7}`) + output("p", "aborted by user after 2.0s"),
			`{` + ls + `,"status":"inProgress","durationMs":1000,"aggregatedOutput":"a"}`,
		},
		"an interrupted command": {
			call("c", "exec_command", `{"cmd":"ls -l"}`) + output("c", "Wall time: 2.0 seconds\naborted by user"),
			`{` + ls + `,"status":"interrupted"}`,
		},
		"a sub-agent": {
			call("c", "wait_agent", `{"targets":["a1"]}`) + output("c", `{"status":{"a1":{"completed":"Nine"}},"timed_out":false}`),
			`{"type":"collabAgentToolCall","tool":"wait","status":"completed","receiverThreadIds":["a1"],"agentsStates":{"a1":{"status":"completed","message":"Nine"}}}`,
		},
		"a search for tools": {
			response("tool_search_call", `"call_id":"c","arguments":{"query":"mail"}`) +
				response("tool_search_output", `"call_id":"c","tools":[{"name":"post","tools":[{"name":"send"}]}]`),
			`{"type":"dynamicToolCall","tool":"tool_search","arguments":{"query":"mail"},"status":"completed","contentItems":[{"type":"inputText","text":"post\nsend\n"}]}`,
		},
		"a goal that the model sets": {
			call("c", "create_goal", `{"objective":"Ship"}`) + output("c", `{"goal":{"objective":"Ship","status":"active","tokenBudget":9}}`),
			`{"type":"goal","objective":"Ship","status":"active","tokenBudget":9}`,
		},
		"images": {
			call("c", "view_image", `{"path":"/w/a.png"}`) + response("image_generation_call", `"id":"g","status":"completed","result":"AA=="`),
			`{"type":"imageView","path":"/w/a.png"},{"type":"imageGeneration","status":"completed","result":"AA=="}`,
		},
		"another tool": {
			call("c", "ticket", `not JSON`) +
				response("function_call_output", `"call_id":"c","output":[{"type":"input_text","text":"a"},{"type":"input_image","image_url":"u"}]`),
			`{"type":"dynamicToolCall","tool":"ticket","arguments":"not JSON","status":"completed",
			"contentItems":[{"type":"inputText","text":"a"},{"type":"inputImage","imageUrl":"u"}]}`,
		},
		"errors, but for the one that ends the turn": {
			event("error", `"message":"a"`) + event("error", `"message":"b"`) + event("task_complete", `"turn_id":"t1","error":{"message":"b"}`),
			`{"type":"error","message":"a"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, item := range read(t, NewCache(), write(t, meta()+started("t1")+c.records), transcriptView)[0].Items {
				got = append(got, string(without(item.JSON, "id", "source", "commandActions")))
			}
			if diff := cmp.Diff(decoded([]byte("["+c.want+"]")), decoded([]byte("["+strings.Join(got, ",")+"]"))); diff != "" {
				t.Errorf("%.2000s", diff)
			}
		})
	}
}

func TestAddedItemsStandInPlaceAndMoveNothing(t *testing.T) {
	first := meta() + user("a") + thought("x")
	called := first + call("c", "exec_command", `{"cmd":"ls"}`)
	second := called + thought("y") + agent("b") + event("turn_aborted", `"reason":"interrupted"`)
	path := write(t, second+call("d", "exec_command", `{"cmd":"pwd"}`)+user("next")+output("c", "late"))

	wantOutline(t, NewCache(), path, "rollout-1 interrupted item-1 item-2 item-3; rollout-8 completed item-4")
	turns := read(t, NewCache(), path, transcriptView)
	want := fmt.Sprintf("rollout-1 interrupted item-1 item-2 added-%d added-%d item-3 added-%d; rollout-8 completed item-4", len(first), len(called), len(second))
	if got := outline(turns); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for at, part := range map[int]jsontext.Value{1: []byte(`["x","y"]`), 2: []byte(`"late"`), 3: []byte(`["y"]`)} {
		if got := turns[0].Items[at].JSON; !strings.Contains(string(got), string(part)) {
			t.Errorf("%s lacks %s", got, part)
		}
	}
}

func TestALongTurnStillJoinsResultsToCalls(t *testing.T) {
	var records strings.Builder
	for i := range 3 * fewItems {
		records.WriteString(call(fmt.Sprint(i), "exec_command", `{"cmd":"ls"}`) + patchEnd("p"))
	}
	for i := range 3 * fewItems {
		records.WriteString(output(fmt.Sprint(i), "done"))
	}
	items := read(t, NewCache(), write(t, meta()+started("t1")+records.String()), transcriptView)[0].Items
	if len(items) != 3*fewItems+1 || items[1].ID != "p" {
		t.Fatalf("%d items, the second %s", len(items), items[1].ID)
	}
	for _, item := range items {
		if !strings.Contains(string(item.JSON), `"status":"completed"`) {
			t.Fatalf("no result in %s", item.JSON)
		}
	}
}
