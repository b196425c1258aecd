package storetest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// flushBytes is how much of a rollout is gathered before it is written.
const flushBytes = 1 << 20

// Turn describes a turn to add. Each text that is set makes an item, in this order.
type Turn struct {
	ID     string
	Prompt string
	// Image is the URL of an image sent with the prompt.
	Image                      string
	Reasoning, Command, Output string
	Reply                      string
	// Steps are further messages of the agent's, before Reply.
	Steps []string
	// Error makes the turn fail.
	Error string
	// Unfinished leaves out the turn's ending, as when it is running or Codex crashed.
	Unfinished bool
	StartedAt  time.Time
}

// file writes a rollout. It leaves the history database empty, since we never read it.
type file struct {
	home   *Home
	thread Thread
	position
	path           string
	pending        []byte
	ends           []position // of each turn that still counts
	turns, reverts int
	turnID         string // of the last turn
	now            time.Time
}

// position is where the next record goes.
type position struct {
	rolloutID       string
	ordinal, offset int64
}

func mode(legacy bool) string {
	if legacy {
		return "legacy"
	}
	return "paginated"
}

// object is fmt.Sprintf for JSON: each string comes out quoted.
func object(format string, args ...any) jsontext.Value {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i], _ = jsontext.AppendQuote(nil, arg) // an invalid byte becomes U+FFFD
		case jsontext.Value:
			args[i] = []byte(arg) // or an empty one would print as null
		}
	}
	return fmt.Appendf(nil, format, args...)
}

func (f *file) record(kind string, payload jsontext.Value) {
	ordinal := jsontext.Value{}
	if !f.thread.Legacy {
		ordinal = object(`"ordinal":%d,`, f.ordinal)
	}
	line := object(`{"timestamp":%s,%s"type":%s,"payload":%s}`+"\n", f.now.UTC().Format("2006-01-02T15:04:05.000Z"), ordinal, kind, payload)
	f.pending = append(f.pending, line...)
	f.ordinal++
	f.offset += int64(len(line))
	if len(f.pending) > flushBytes {
		f.flush()
	}
}

func (f *file) flush() {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(f.home.t, err)
	_, err = out.Write(f.pending)
	check(f.home.t, errors.Join(err, out.Close()))
	f.pending = nil
}

func (f *file) addHeader(base jsontext.Value) {
	t := f.thread
	source := jsontext.Value(t.Source)
	if !strings.HasPrefix(t.Source, "{") {
		source = object("%s", t.Source)
	}
	f.record("session_meta", object(`{"session_id":%[1]s,"id":%[1]s,"timestamp":%s,"cwd":%s,"originator":%s,"cli_version":%s,`+
		`"source":%s,"model_provider":%s,"history_mode":%s,%s"git":{"branch":"main"}}`,
		t.ID, f.now.UTC().Format(time.RFC3339), t.Cwd, t.Originator, f.home.version, source, t.Provider, mode(t.Legacy), base))
}

func (f *file) addTurn(turn Turn) {
	f.turns++
	f.turnID, f.now = cmp.Or(turn.ID, fmt.Sprintf("turn-%d", f.turns)), turn.StartedAt
	f.record("event_msg", object(`{"type":"task_started","turn_id":%s,"started_at":%d}`, f.turnID, f.now.Unix()))
	if turn.Prompt != "" {
		f.addPrompt(turn.Prompt, turn.Image)
	}
	if turn.Reasoning != "" {
		f.addReasoning(turn.Reasoning)
	}
	if turn.Command != "" {
		f.addCommand(turn.Command, turn.Output)
	}
	for _, step := range turn.Steps {
		f.addReply(step)
	}
	if turn.Reply != "" {
		f.addReply(turn.Reply)
	}
	if !turn.Unfinished {
		f.endTurn(turn.Error)
	}
	f.ends = append(f.ends, f.position)
}

func (f *file) endTurn(message string) {
	var failure jsontext.Value
	if message != "" {
		failure = object(`"error":{"message":%s},`, message)
	}
	f.record("event_msg", object(`{"type":"task_complete","turn_id":%s,%s"started_at":%[3]d,"completed_at":%[3]d,"duration_ms":500}`,
		f.turnID, failure, f.now.Unix()))
}

func (f *file) addPrompt(text, image string) {
	var images, imagePart jsontext.Value
	if image != "" {
		images = object("%s", image)
		imagePart = object(`,{"type":"image","image_url":%s}`, images)
	}
	if f.thread.Legacy {
		f.record("event_msg", object(`{"type":"user_message","message":%s,"images":[%s],"local_images":[],"text_elements":[]}`, text, images))
		return
	}
	f.addItem("UserMessage", object(`"content":[{"type":"text","text":%s,"text_elements":[]}%s]`, text, imagePart))
}

func (f *file) addReasoning(text string) {
	if f.thread.Legacy {
		f.record("event_msg", object(`{"type":"agent_reasoning","text":%s}`, text))
		return
	}
	f.addItem("Reasoning", object(`"summary_text":[%s],"raw_content":[]`, text))
}

func (f *file) addCommand(command, output string) {
	call := fmt.Sprintf("id-%d", f.ordinal+1) // that of the item which follows
	f.record("response_item", object(`{"type":"function_call","name":"exec_command","arguments":%s,"call_id":%s}`,
		string(object(`{"cmd":%s}`, command)), call))
	if !f.thread.Legacy {
		f.addItem("CommandExecution",
			object(`"command":["/bin/bash","-c",%s],"cwd":"file:///tmp","parsed_cmd":[],"source":"agent","status":"completed",`+
				`"aggregated_output":%s,"exit_code":0,"duration":{"secs":0,"nanos":0}`, command, output))
	}
	f.record("response_item", object(`{"type":"function_call_output","call_id":%s,"output":%s}`,
		call, "Wall time: 0.0000 seconds\nProcess exited with code 0\nOutput:\n"+output))
}

func (f *file) addReply(text string) {
	if f.thread.Legacy {
		f.record("event_msg", object(`{"type":"agent_message","message":%s}`, text))
		return
	}
	f.addItem("AgentMessage", object(`"content":[{"type":"Text","text":%s}]`, text))
}

func (f *file) itemID() string { return fmt.Sprintf("id-%d", f.ordinal) }

// addItem records an item of a paginated thread. members are those after its id.
func (f *file) addItem(itemType string, members jsontext.Value) {
	f.record("event_msg", object(`{"type":"item_completed","thread_id":%s,"turn_id":%s,"item":{"type":%s,"id":%s,%s},"started_at_ms":%[6]d,"completed_at_ms":%[6]d}`,
		f.thread.ID, f.turnID, itemType, f.itemID(), members, f.now.UnixMilli()))
}
