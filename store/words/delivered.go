package words

import (
	"strings"

	"codex-node/store/rawjson"
)

// The labels of those who write to a thread besides its user.
const (
	fromThread     = "From another thread"
	fromAutomation = "Automation"
)

// senders maps each kind of tool output that is a request to the label of its sender.
var senders = map[string]string{"delegation": fromThread, "automation": fromAutomation}

// Delivered reads a request from another thread or from an automation, which Codex records
// as the output of a tool that was never called. ok is false for any other output.
func Delivered(item rawjson.Object) (message Message, ok bool) {
	texts := []string{item.Get("output").Text()}
	for part := range item.Get("output").Elements() {
		texts = append(texts, part.Get("text").Text())
	}
	output := strings.Join(texts, "\n")
	kind := item.Get("kind").Text()
	if kind == "" {
		kind = impliedKind(item.Get("name").Text(), output)
	}
	if senders[kind] == "" || strings.TrimSpace(output) == "" {
		return nil, false
	}
	request, parts, wrapped := cutWrapper(tidy(output))
	if !wrapped {
		if item.Get("kind").IsNull() { // the tool's ordinary result
			return nil, false
		}
		request, parts = output, []Part{{Label: senders[kind]}}
	}
	return append(User(strings.TrimSpace(request)), parts...), true
}

// impliedKind tells what an output may be whose sender is too old to say so.
func impliedKind(tool, output string) string {
	switch {
	case tool == "automation_run", tool == "automation_update":
		return "automation"
	case strings.HasPrefix(strings.TrimLeft(output, leadingSpace), "<codex_delegation>"):
		return "delegation"
	}
	return ""
}
