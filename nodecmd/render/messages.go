package render

import (
	"strings"
	"unicode"
)

const emptyMessage = "(empty message)"

func userMessage(d *Doc, item object) {
	var lines []string
	for part := range item.first("content", "text").list() {
		if line := strings.TrimSpace(userPart(part)); line != "" {
			lines = append(lines, line)
		}
	}
	d.prose(strings.Join(lines, "\n"), emptyMessage)
}

func userPart(part value) string {
	if part.kind() != '{' {
		return part.text()
	}
	fields := part.object()
	switch kind := fields.text("type"); {
	case kind == "image", kind == "localImage":
		return "[Image attachment]"
	case kind == "audio", kind == "localAudio", kind == "local_audio":
		return "[Audio attachment]"
	case kind == "skill":
		return prefixed("$", fields.text("name"))
	case kind == "mention":
		return prefixed("@", fields.text("name"))
	case kind == "text", !fields.get("text").absent():
		return fields.text("text")
	}
	return "[Attachment]"
}

func prefixed(sign, name string) string {
	if isBlank(name) {
		return ""
	}
	return sign + strings.TrimSpace(name)
}

func agentMessage(d *Doc, item object) {
	d.prose(item.get("text").prose(), emptyMessage)
}

func reasoning(d *Doc, item object) {
	thoughts := item.get("summary").prose()
	if thoughts == "" {
		thoughts = item.first("content", "text").prose()
	}
	d.prose(thoughts, "(no summary recorded)")
}

func plan(d *Doc, item object) {
	d.line(phrase(title("Plan")))
	d.prose(item.get("text").prose(), "")
}

func enteredReviewMode(d *Doc, item object) {
	d.line(phrase(title("Review started")), phrase(literal(item.get("review").prose())))
}

func exitedReviewMode(d *Doc, item object) {
	d.line(phrase(title("Review finished")))
	d.prose(item.get("review").prose(), "")
}

func contextCompaction(d *Doc, _ object) {
	d.line(phrase(title("Context compacted")), phrase(words("Codex went on from a summary of the turns above")))
}

func hookPrompt(d *Doc, item object) {
	d.line(phrase(title("Prompt from a hook")))
	d.code("", item.get("fragments").prose(), outputRoom)
}

func sleep(d *Doc, item object) {
	d.line(phrase(title("Waited")), duration(item))
}

func turnEnding(d *Doc, item object) {
	switch {
	case item.get("unended").kind() == 't':
		d.line(phrase(title("Turn has no recorded end")), phrase(words("Codex lists it as interrupted, as after a crash, a fork or a review")))
	case item.text("status") == "interrupted":
		d.line(phrase(alert("Turn interrupted")))
	default:
		d.line(phrase(alert("Turn failed")))
	}
	d.failure(item.get("error"))
}

func recordedError(d *Doc, item object) {
	d.line(phrase(alert("Error")))
	d.failure(item.get("message"))
}

// failure adds an error's message and details, or else all that it holds.
func (d *Doc) failure(err value) {
	fields := err.object()
	message := strings.TrimSpace(fields.text("message") + "\n" + fields.text("additionalDetails"))
	if err.kind() == '"' {
		message = strings.TrimSpace(err.text())
	}
	switch {
	case message == "":
		d.data(err)
	case len(message) <= maxLiteralBytes && !strings.ContainsAny(message, "\r\n"):
		d.line(phrase(literal(message))) // which wraps in the sidebar, unlike a fence
	default:
		d.code("", message, outputRoom)
	}
}

// unknownItem shows an item from a later Codex by its type and fields.
func unknownItem(d *Doc, item object) {
	heading := phrase(title("Codex item"), literal(item.text("type")))
	d.line(heading, outcome(item), duration(item))
	var fields strings.Builder
	for _, field := range item {
		switch field.name {
		case "type", "id", "status", "durationMs", "startedAtMs", "completedAtMs":
		default:
			if s := strings.TrimRightFunc(field.value.text(), unicode.IsSpace); s != "" {
				writeAll(&fields, field.name, ": ", s, "\n")
			}
		}
	}
	d.code("", fields.String(), outputRoom)
}
