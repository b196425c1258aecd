package render

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"codex-node/store/paths"
	"codex-node/store/rawjson"
	said "codex-node/store/words"
)

const emptyMessage = "(empty message)"

// userMessage shows what was typed, and then a line for each thing that came with it.
func userMessage(d *Doc, item rawjson.Object) {
	content := slices.Collect(listOf(item.Get("content").Or(item.Get("text"))))
	hasImage := slices.ContainsFunc(content, isImage)
	var texts []string
	for _, part := range content {
		if text := userPart(part); !hasImage || !said.IsImageCaption(text) {
			texts = append(texts, text)
		}
	}
	var lines []string
	var rest said.Message
	for _, text := range said.JoinContext(texts) {
		message := said.User(text)
		if len(message) > 0 && message[0].Label == "" {
			lines = append(lines, strings.TrimSpace(message[0].Text))
			message = message[1:]
		}
		rest = append(rest, message...)
	}
	d.message(append(said.Message{{Text: strings.Join(lines, "\n")}}, rest...))
}

// delivered shows a tool's output as the request from another thread or an automation
// that it is, and reports false if it is anything else.
func delivered(d *Doc, item rawjson.Object) bool {
	message, ok := said.Delivered(item)
	if ok {
		d.Type = UserMessage
		d.message(message)
	}
	return ok
}

func (d *Doc) message(parts said.Message) {
	for i, part := range parts {
		if part.Label != "" {
			d.line(attachment(d.folder, part)...)
		}
		if i < len(parts)-1 {
			part.Text = said.CloseFence(part.Text) // or it would take in the lines that follow
		}
		if !isBlank(part.Text) {
			d.prose(part.Text, "")
		}
	}
	d.prose("", emptyMessage)
}

func attachment(folder string, part said.Part) [][]Span {
	// A file's name is mostly the end of its path, and need not be said twice.
	if strings.HasSuffix(part.Place, "/"+part.Name) || strings.HasSuffix(part.Place, `\`+part.Name) {
		part.Name, part.Place = part.Place, ""
	}
	return [][]Span{phrase(words(part.Label), literal(paths.Relative(folder, part.Name))), phrase(literal(paths.Relative(folder, part.Place)))}
}

func isImage(part rawjson.Value) bool {
	return part.Get("type").Is("image") || part.Get("type").Is("localImage")
}

func userPart(part rawjson.Value) string {
	if !part.IsObject() {
		return textOf(part)
	}
	fields := part.Object()
	switch kind := field(fields, "type"); {
	case isImage(part):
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
	d.prose(said.AgentIn(d.folder, proseOf(item.Get("text"))), emptyMessage)
}

func reasoning(d *Doc, item rawjson.Object) {
	thoughts := said.Reasoning(proseOf(item.Get("summary")))
	if thoughts == "" {
		thoughts = proseOf(item.Get("content").Or(item.Get("text")))
	}
	d.prose(thoughts, "(no summary recorded)")
}

func plan(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Plan")))
	d.prose(said.AgentIn(d.folder, proseOf(item.Get("text"))), "")
}

func enteredReviewMode(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Review started")), phrase(literal(proseOf(item.Get("review")))))
}

// findingPlace matches the first line of a review's finding, which ends in a path and its lines.
var findingPlace = regexp.MustCompile(`(?m)^- .* — .+:\d+-\d+$`)

func exitedReviewMode(d *Doc, item rawjson.Object) {
	d.line(phrase(title("Review finished")))
	review := findingPlace.ReplaceAllStringFunc(proseOf(item.Get("review")), func(line string) string {
		start := strings.LastIndex(line, " — ") + len(" — ")
		return line[:start] + paths.Relative(d.folder, line[start:])
	})
	d.prose(said.AgentIn(d.folder, review), "")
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
