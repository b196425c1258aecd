package render

import (
	"strings"
	"unicode"

	"codex-node/store/rawjson"
)

const emptyMessage = "(empty message)"

func userMessage(d *Doc, item rawjson.Object) {
	var lines []string
	for part := range listOf(item.Get("content").Or(item.Get("text"))) {
		if line := strings.TrimSpace(userPart(part)); line != "" {
			lines = append(lines, line)
		}
	}
	d.prose(strings.Join(lines, "\n"), emptyMessage)
}

func userPart(part rawjson.Value) string {
	if !part.IsObject() {
		return textOf(part)
	}
	fields := part.Object()
	switch kind := field(fields, "type"); {
	case kind == "image", kind == "localImage":
		return "[Image attachment]"
	case kind == "audio", kind == "localAudio", kind == "local_audio":
		return "[Audio attachment]"
	case kind == "skill":
		return prefixed("$", field(fields, "name"))
	case kind == "mention":
		return prefixed("@", field(fields, "name"))
	case kind == "text", !fields.Get("text").IsNull():
		return field(fields, "text")
	}
	return "[Attachment]"
}

func prefixed(sign, name string) string {
	if isBlank(name) {
		return ""
	}
	return sign + strings.TrimSpace(name)
}

func agentMessage(d *Doc, item rawjson.Object) {
	d.prose(proseOf(item.Get("text")), emptyMessage)
}

func reasoning(d *Doc, item rawjson.Object) {
	thoughts := proseOf(item.Get("summary"))
	if thoughts == "" {
		thoughts = proseOf(item.Get("content").Or(item.Get("text")))
	}
	d.prose(thoughts, "(no summary recorded)")
}

func plan(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Plan")))
	d.prose(proseOf(item.Get("text")), "")
}

func enteredReviewMode(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Review started")), phrase(literal(proseOf(item.Get("review")))))
}

func exitedReviewMode(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Review finished")))
	d.prose(proseOf(item.Get("review")), "")
}

func contextCompaction(d *Doc, _ rawjson.Object) {
	d.line(phrase(title("Context compacted")), phrase(words("Codex went on from a summary of the turns above")))
}

func hookPrompt(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Prompt from a hook")))
	d.code("", proseOf(item.Get("fragments")), outputLimit)
}

func sleep(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Waited")), duration(item))
}

func turnEnding(d *Doc, item rawjson.Object) {
	switch {
	case item.Get("unended").IsTrue():
		d.line(phrase(title("Turn has no recorded end")), phrase(words("Codex lists it as interrupted, as after a crash, a fork or a review")))
	case field(item, "status") == "interrupted":
		d.line(phrase(alert("Turn interrupted")))
	default:
		d.line(phrase(alert("Turn failed")))
	}
	d.failure(item.Get("error"))
}

func recordedError(d *Doc, item rawjson.Object) {
	d.line(phrase(alert("Error")))
	d.failure(item.Get("message"))
}

// failure adds an error's message and details, or else all that it holds.
func (d *Doc) failure(err rawjson.Value) {
	fields := err.Object()
	message := strings.TrimSpace(field(fields, "message") + "\n" + field(fields, "additionalDetails"))
	if err.IsString() {
		message = strings.TrimSpace(textOf(err))
	}
	switch {
	case message == "":
		d.data(err)
	case len(message) <= maxLiteralBytes && !strings.ContainsAny(message, "\r\n"):
		d.line(phrase(literal(message))) // which wraps in the sidebar, unlike a fence
	default:
		d.code("", message, outputLimit)
	}
}

// unknownItem shows an item from a later Codex by its type and fields.
func unknownItem(d *Doc, item rawjson.Object) {
	heading := phrase(title("Codex item"), literal(field(item, "type")))
	d.line(heading, outcome(item), duration(item))
	var fields strings.Builder
	for _, member := range item {
		switch string(member.Name) {
		case "type", "id", "status", "durationMs", "startedAtMs", "completedAtMs":
		default:
			if s := strings.TrimRightFunc(textOf(member.Value), unicode.IsSpace); s != "" {
				writeAll(&fields, string(member.Name), ": ", s, "\n")
			}
		}
	}
	d.code("", fields.String(), outputLimit)
}
