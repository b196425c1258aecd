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
	label, sure := senderOf(item, output)
	if label == "" || strings.TrimSpace(output) == "" {
		return nil, false
	}
	request, parts, wrapped := cutWrapper(tidy(output))
	if !wrapped {
		if !sure {
			return nil, false
		}
		request, parts = output, []Part{{Label: label}}
	}
	return append(User(strings.TrimSpace(request)), parts...), true
}

// senderOf returns the label of whoever may have sent an output, or "". Unless sure,
// the output is a request only if it is wrapped as one. Codex 0.177 records no kind.
func senderOf(item rawjson.Object, output string) (label string, sure bool) {
	if kind := item.Get("kind"); kind.IsString() {
		return senders[kind.Text()], true
	}
	switch item.Get("name").Text() {
	case "create_thread", "send_message_to_thread":
		return fromThread, item.Get("call_id").IsNull()
	case "automation_run", "automation_update":
		return fromAutomation, false
	}
	if strings.HasPrefix(strings.TrimLeft(output, leadingSpace), "<codex_delegation>") {
		return fromThread, false
	}
	return "", false
}
