package codex

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Step is one thing that the mock model does in a turn.
type Step struct {
	item    *outputItem
	pause   time.Duration
	hold    bool
	fidget  bool
	failure string
	// more says that the response goes on after this call.
	more bool
}

// outputItem is an item of the Responses API, with the fields of every kind in use.
type outputItem struct {
	ID        string        `json:"id"`
	Type      string        `json:"type"`
	Role      string        `json:"role,omitzero"`
	Phase     string        `json:"phase,omitzero"`
	Content   []textPart    `json:"content,omitzero"`
	Summary   []textPart    `json:"summary,omitzero"`
	Name      string        `json:"name,omitzero"`
	Namespace string        `json:"namespace,omitzero"`
	CallID    string        `json:"call_id,omitzero"`
	Arguments string        `json:"arguments,omitzero"`
	Input     string        `json:"input,omitzero"`
	Action    *searchAction `json:"action,omitzero"`
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type searchAction struct {
	Type  string `json:"type"`
	Query string `json:"query"`
}

func (s Step) callsTool() bool { return s.item != nil && s.item.Name != "" }

func message(phase, text string) Step {
	return Step{item: &outputItem{Type: "message", Role: "assistant", Phase: phase, Content: []textPart{{"output_text", text}}}}
}

// Answer is the message that ends a turn.
func Answer(text string) Step { return message("final_answer", text) }

// Remark is a message in the middle of a turn.
func Remark(text string) Step { return message("commentary", text) }

// Think is reasoning with that summary.
func Think(summary string) Step {
	return Step{item: &outputItem{Type: "reasoning", Summary: []textPart{{"summary_text", summary}}}}
}

// Shell has Codex run a command.
func Shell(command string) Step {
	return call("", "exec_command", Params{"cmd": command, "login": false})
}

func call(namespace, name string, arguments Params) Step {
	encoded, _ := json.Marshal(arguments, json.Deterministic(true)) // a string from decoded JSON or from source always encodes
	return Step{item: &outputItem{Type: "function_call", Namespace: namespace, Name: name, Arguments: string(encoded)}}
}

// Patch has Codex change files. body is in the format of its apply_patch tool.
func Patch(body string) Step {
	return Step{item: &outputItem{Type: "custom_tool_call", Name: "apply_patch", Input: "*** Begin Patch\n" + body + "\n*** End Patch\n"}}
}

// Search is a web search that the model did on its own side.
func Search(query string) Step {
	return Step{item: &outputItem{Type: "web_search_call", Action: &searchAction{"search", query}}}
}

// WithNext has Codex start a call together with the next one, and not wait for its end first.
func WithNext(call Step) Step {
	call.more = true
	return call
}

// Pause is a silence in the middle of a response.
func Pause(length time.Duration) Step { return Step{pause: length} }

// Hold keeps the turn running until Model.Release.
func Hold() Step { return Step{hold: true} }

// Fidget is Hold with a status line that keeps changing. Codex then prints in
// seconds as much as its spinner does in minutes, and still redraws nothing else.
func Fidget() Step { return Step{hold: true, fidget: true} }

// Fail ends the turn with an error.
func Fail(reason string) Step { return Step{failure: reason} }

// Working is what the model says when [slow] or [hold] begins.
const Working = "Working on it."

// Keywords tells a person what the model obeys in a prompt.
const Keywords = "[sh COMMAND] [patch] [think] [search QUERY] [slow SECONDS] [fail]"

var keyword = regexp.MustCompile(`\[(sh|patch|think|search|slow|hold|fail|approve|risky|tool|form|ask|agent)\b ?([^\]]*)\]`)

// Reply is the model's last message for a prompt that has no script.
func Reply(prompt string) string {
	const quoted = 200 // characters
	words := []rune(strings.Join(strings.Fields(keyword.ReplaceAllString(prompt, "")), " "))
	return "Mock reply to: " + string(words[:min(len(words), quoted)])
}

// obey turns a prompt's keywords into steps. Besides those in Keywords there is
// [hold], which waits for Model.Release, and there are those in WaitKeywords.
func obey(prompt string) []Step {
	var steps []Step
	for _, match := range keyword.FindAllStringSubmatch(prompt, -1) {
		switch argument := match[2]; match[1] {
		case "sh":
			steps = append(steps, Shell(argument))
		case "patch":
			steps = append(steps, Patch("*** Add File: note-"+strings.ToLower(rand.Text()[:6])+".txt\n+hello"))
		case "think":
			steps = append(steps, Think("**"+cmp.Or(argument, "Weighing the request")+"**"))
		case "search":
			steps = append(steps, Search(cmp.Or(argument, "example")))
		case "slow":
			seconds, err := strconv.Atoi(argument)
			if err != nil {
				return append(steps, Fail("[slow] takes a number of seconds, as in [slow 20]."))
			}
			steps = append(steps, Remark(Working), Step{pause: time.Duration(seconds) * time.Second})
		case "hold":
			steps = append(steps, Remark(Working), Hold())
		case "approve":
			steps = append(steps, Escalate(cmp.Or(argument, ApprovedCommand)))
		case "risky":
			steps = append(steps, Shell(RiskyCommand))
		case "tool":
			steps = append(steps, call(mcpNamespace, ToolName, Params{"ticket": "T-1"}))
		case "form":
			steps = append(steps, call(mcpNamespace, FormToolName, Params{}))
		case "ask":
			steps = append(steps, Ask(cmp.Or(argument, Question), Choices...))
		case "agent":
			steps = append(steps, Delegate("[approve "+cmp.Or(argument, ApprovedCommand)+"] as a sub-agent"))
		case "fail":
			steps = append(steps, Fail(cmp.Or(argument, "The model refused the request.")))
		}
	}
	return append(steps, Answer(Reply(prompt)))
}

// due returns the steps of the next response. A response ends with a tool call,
// so the number of calls that Codex has answered tells where to go on.
func due(steps []Step, answered int) []Step {
	start := 0
	for i, step := range steps {
		if !step.callsTool() {
			continue
		}
		if answered > 0 {
			answered, start = answered-1, i+1
		} else if !step.more {
			return steps[start : i+1]
		}
	}
	return steps[start:]
}
