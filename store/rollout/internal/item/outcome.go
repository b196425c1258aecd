package item

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
)

// These begin the line of a result that names the session of something still running.
const (
	commandRunning = "Process running with session ID "
	scriptRunning  = "Script running with cell ID "
)

// An outcome is what the records after a tool call say of its result.
type outcome struct {
	answered bool
	// hasStatusLines says that a result began with the lines that tell how a command or a
	// script stands, and running that the last of them left it running.
	hasStatusLines, running bool
	verdict                 string // a status, where the records give one outright
	output                  []byte
	images                  []rawjson.Value
	exitCode                rawjson.Value
	duration                rawjson.Value // milliseconds
	cwd                     rawjson.Value
}

func outcomeOf(records []record.Record) outcome {
	var o outcome
	for _, r := range records {
		if r.Kind == record.CallOutput {
			o.addOutput(r.Get("output"))
			o.addToolNames(r.Get("tools"))
		}
	}
	// The event has all of the output, of which the model saw perhaps a part.
	for _, r := range records {
		if r.Kind == record.CommandEnd {
			o.setFromEvent(r.Payload)
		}
	}
	return o
}

func (o *outcome) setFromEvent(p rawjson.Object) {
	o.answered, o.running, o.verdict = true, false, p.Get("status").Text()
	o.exitCode, o.duration, o.cwd = p.Get("exit_code"), milliseconds(p.Get("duration")), p.Get("cwd")
	output := p.Get("aggregated_output").Text()
	if output == "" {
		output = p.Get("stdout").Text() + p.Get("stderr").Text()
	}
	if output != "" {
		o.output = []byte(output)
	}
}

// addOutput reads what a call returned: a string, a list of parts, or, in the
// oldest files, an object.
func (o *outcome) addOutput(output rawjson.Value) {
	switch {
	case output.IsArray():
		for part := range output.Elements() {
			if image := part.Get("image_url"); image.IsString() {
				o.images = append(o.images, image)
			}
		}
		o.addText(JoinText(output, "\n"))
	case output.IsObject():
		o.addText(output.Get("content").Text())
		if string(output.Get("success")) == "false" {
			o.verdict = statusFailed
		}
	default:
		o.addText(output.Text())
	}
}

// addToolNames lists what a search for tools has found.
func (o *outcome) addToolNames(tools rawjson.Value) {
	for tool := range tools.Elements() {
		o.output = append(append(o.output, tool.Get("name").Bytes()...), '\n')
		o.addToolNames(tool.Get("tools")) // those of a namespace
	}
}

// addText reads the text that the model was given. Codex has wrapped a
// command's output in JSON, and later put status lines before it, such as the exit code.
func (o *outcome) addText(text string) {
	o.answered = true
	if strings.HasPrefix(text, "{") {
		wrapper := rawjson.Repair([]byte(text)).Object()
		metadata := wrapper.Get("metadata").Object()
		if wrapper.Get("output").IsString() && metadata != nil {
			o.exitCode = metadata.Get("exit_code")
			o.addSeconds(string(metadata.Get("duration_seconds")))
			o.output = append(o.output, wrapper.Get("output").Bytes()...)
			return
		}
	}
	statusLines, output, found := strings.Cut(text, "\nOutput:")
	if !found || !areStatusLines(statusLines) {
		if !o.hasStatusLines { // a poll that was refused or cut short tells nothing of the command
			o.verdict = verdictOf(text)
			o.output = append(o.output, text...)
		}
		return
	}
	o.hasStatusLines, o.running = true, false
	for line := range strings.SplitSeq(statusLines, "\n") {
		fields := strings.Fields(line)
		switch {
		case hasAnyPrefix(line, "Exit code: ", "Process exited with code "):
			if code, err := strconv.ParseInt(fields[len(fields)-1], 10, 64); err == nil {
				o.exitCode = strconv.AppendInt(nil, code, 10)
			}
		case hasAnyPrefix(line, "Wall time", "Duration: ") && len(fields) > 1:
			o.addSeconds(fields[len(fields)-2])
		case hasAnyPrefix(line, commandRunning, scriptRunning):
			o.running = true
		case line == "Script failed":
			o.verdict = statusFailed
		case line == "Script terminated":
			o.verdict = statusInterrupted
		}
	}
	o.output = append(o.output, strings.TrimPrefix(output, "\n")...)
}

// areStatusLines recognises the lines by the first of them, or else by the time, in case a
// newer Codex puts others first.
func areStatusLines(lines string) bool {
	const maxLines = 10
	if hasAnyPrefix(lines, "Exit code: ", "Chunk ID: ", "Wall time", "Command: ", "Process ", "Script ") {
		return true
	}
	return strings.Count(lines, "\n") < maxLines && strings.Contains(lines, "\nWall time: ")
}

func (o *outcome) addSeconds(number string) {
	const longest = 1e9 // seconds; more is no measurement
	if seconds, err := strconv.ParseFloat(number, 64); err == nil && seconds >= 0 && seconds < longest {
		earlier, _ := o.duration.Int()
		o.duration = strconv.AppendInt(nil, earlier+int64(math.Round(seconds*1e3)), 10)
	}
}

// verdictOf recognises the messages that Codex gives the model in place of a result.
func verdictOf(text string) string {
	failure := hasAnyPrefix(text, "exec_command failed", "write_stdin failed", "execution error",
		"failed to parse function arguments", "failed in sandbox", "apply_patch verification failed",
		"unsupported call", "tool call error", "err: ",
		"approval policy is ", "`justification` requires ", "TTY execution is disabled", "This action was rejected",
		"Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook", "MCP tool call blocked")
	switch {
	case hasAnyPrefix(text, "patch rejected", "exec command rejected", "rejected by user"),
		failure && strings.Contains(text, "rejected by user"):
		return statusDeclined
	case text == "aborted", strings.HasPrefix(text, "aborted by user"), strings.HasSuffix(text, " seconds\naborted by user"):
		return statusInterrupted
	case failure:
		return statusFailed
	default:
		return ""
	}
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func (o *outcome) status() string {
	switch {
	case !o.answered, o.running:
		return statusInProgress
	case o.verdict != "":
		return o.verdict
	case !o.exitCode.IsNull() && string(o.exitCode) != "0":
		return statusFailed
	default:
		return statusCompleted
	}
}

func (o *outcome) command(id rawjson.Value, line string, cwd rawjson.Value, source string) *rawjson.Builder {
	b := start("commandExecution", id).Text("command", line).Text("source", source).Text("status", o.status()).
		Raw("commandActions", rawjson.Array(nil)).Raw("exitCode", o.exitCode).Raw("durationMs", o.duration)
	cwd = o.cwd.Or(cwd)
	if cwd.HasText() {
		b.Text("cwd", localPath(cwd.Text()))
	}
	// The text for a command that was declined or stopped is Codex's word to the model.
	if len(o.output) > 0 && o.verdict != statusDeclined && o.verdict != statusInterrupted {
		b.Text("aggregatedOutput", string(o.output))
	}
	return b
}

// object returns the members of a result that is a JSON object, and else nil.
func (o *outcome) object() rawjson.Object { return rawjson.Repair(o.output).Object() }

// content lists the output as parts of the given types.
func (o *outcome) content(textType, imageType, imageField string) rawjson.Value {
	var parts []rawjson.Value
	if len(o.output) > 0 {
		parts = append(parts, rawjson.Typed(textType).Text("text", string(o.output)).Value())
	}
	for _, image := range o.images {
		parts = append(parts, rawjson.Typed(imageType).Raw(imageField, image).Value())
	}
	return rawjson.Array(parts)
}

// RunningSession returns the id of the command's session, or else of the script's
// cell, that a call left running. Both are empty if it left none. output may be cut
// short: the id comes before the command's own output.
func RunningSession(output rawjson.Value) (session, cell []byte) {
	statusLines, _, found := bytes.Cut(output, []byte(`\nOutput:`))
	if !found {
		return nil, nil
	}
	after := func(prefix string) []byte {
		_, rest, _ := bytes.Cut(statusLines, []byte(prefix))
		id, _, _ := bytes.Cut(rest, []byte(`\n`))
		return id
	}
	return after(commandRunning), after(scriptRunning)
}
