package render

import (
	"strings"

	"codex-node/store/rawjson"
	said "codex-node/store/words"
)

const (
	// quickMs is how long a command may take before a success says how long it took.
	quickMs = 2000
	// maxJoinedBytes keeps a block of commands under the 40,000 characters past which
	// the Control UI stops formatting a message.
	maxJoinedBytes = 38_000
)

// Each line in a block of commands starts with one of these margins, so that output
// cannot pass for a command.
const (
	commandMargin      = "$ "
	continuationMargin = "> "
	noteMargin         = "· "
	outputMargin       = "│ "
)

var commandSources = map[string]string{
	"userShell":              "run by the user",
	"unifiedExecInteraction": "input to a running command",
}

func commandExecution(d *Doc, item rawjson.Object) {
	d.code("sh", said.Command(commandLine(item.Get("command"))), commandLimit)
	source := phrase(words(commandSources[field(item, "source")]))
	switch {
	case len(d.Blocks) == 0:
		d.line(phrase(title("Shell command")))
		fallthrough
	case !succeeded(item):
		d.line(outcome(item), exitCode(item.Get("exitCode")), duration(item), source)
	default:
		d.commands = 1
		d.line(slowDuration(item), source)
	}
	d.code("", collapseProgress(field(item, "aggregatedOutput")), outputLimit)
	d.failure(item.Get("error"))
}

func succeeded(item rawjson.Object) bool {
	code := field(item, "exitCode")
	if code != "" && code != "0" {
		return false
	}
	return outcome(item) == nil && item.Get("error").IsNull()
}

func slowDuration(item rawjson.Object) []Span {
	if ms, _ := item.Get("durationMs").Float(); ms < quickMs {
		return nil
	}
	return append(phrase(words("took")), duration(item)...)
}

// commandLine also takes the list of arguments that older records hold.
func commandLine(command rawjson.Value) string {
	var args []string
	for arg := range listOf(command) {
		args = append(args, textOf(arg))
	}
	return strings.Join(args, " ")
}

func exitCode(code rawjson.Value) []Span {
	if _, isNumber := code.Float(); isNumber && len(code) <= len("-2147483648") {
		return phrase(words("exit code " + string(code)))
	}
	return labelled("exit code", textOf(code))
}

// Join puts successful commands, given oldest first, into one entry with the id of
// the first. It takes as many as fit, which is at least one, and returns how many.
func Join(commands []Entry) (joined Entry, n int) {
	doc := Doc{ID: commands[0].ID, Type: ToolCall}
	size := 0
	for _, command := range commands {
		size += len(command.Text)
		if n > 0 && size > maxJoinedBytes {
			break
		}
		doc.Blocks = append(doc.Blocks, command.Blocks...)
		doc.commands += command.commands
		n++
	}
	return doc.entry(), n
}

// commandsMarkdown writes successful commands as one fence, of which the Control UI
// shows the first lines until it is unfolded.
func (d Doc) commandsMarkdown() string {
	var out strings.Builder
	if d.commands > 1 {
		writeAll(&out, count(d.commands, "command"), paragraphBreak)
	}
	writeFence(&out, "console", d.session())
	return out.String()
}

// session returns the Doc's commands and their output, each line after its margin.
func (d Doc) session() string {
	var out strings.Builder
	out.Grow(d.sizeHint())
	for _, block := range d.Blocks {
		switch {
		case block.Kind == Line:
			out.WriteString(strings.TrimSpace(noteMargin))
			for _, span := range block.Spans {
				writeAll(&out, " ", span.Text)
			}
			out.WriteByte('\n')
		case block.Language == "sh":
			writeAfterMargins(&out, commandMargin, continuationMargin, block.Text)
		default:
			writeAfterMargins(&out, outputMargin, outputMargin, block.Text)
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// writeAfterMargins writes each line of s after a margin, and ends the last.
func writeAfterMargins(out *strings.Builder, first, others, s string) {
	margin := first
	for line := range strings.SplitSeq(s, "\n") {
		if line == "" {
			margin = strings.TrimSpace(margin)
		}
		writeAll(out, margin, line, "\n")
		margin = others
	}
}
