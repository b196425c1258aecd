package chat

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
)

const (
	// maxEventBytes leaves 1 MiB for one string, far above any answer. A longer event,
	// such as a command with its output, is shortened as it arrives.
	maxEventBytes = 4 << 20
	// maxStderrBytes holds Codex's last error with its backtrace.
	maxStderrBytes = 4 << 10
)

// What is said where Codex says nothing.
const (
	noReason  = "Codex gave no reason"
	noMessage = "Codex finished the turn without a message."
)

// events follows the JSON lines that codex exec --json writes to it.
type events struct {
	line        *rawjson.Stream // nil between lines
	lastMessage string
	failure     string
}

func (e *events) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if e.line == nil {
			e.line = rawjson.NewStream(maxEventBytes)
		}
		_, _ = e.line.Write(part)
		if part[len(part)-1] == '\n' {
			e.endLine()
		}
	}
	return len(p), nil
}

func (e *events) endLine() {
	if e.line == nil {
		return
	}
	var event struct {
		Type string `json:"type"`
		Item struct {
			Type string `json:"type"`
			Text string `json:"text"`
		} `json:"item"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	err := json.Unmarshal(e.line.Value(), &event, jsontext.AllowInvalidUTF8(true))
	e.line = nil
	switch {
	case err != nil: // a wrapper script's chatter, or an event of another shape
	case event.Type == "item.completed" && event.Item.Type == "agent_message":
		e.lastMessage = cmp.Or(strings.TrimSpace(event.Item.Text), e.lastMessage)
	case event.Type == "turn.failed":
		e.failure = cmp.Or(event.Error.Message, noReason)
	}
}

func (e *events) answer() string {
	return cmp.Or(e.lastMessage, noMessage)
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = (*b)[max(len(*b)-maxStderrBytes, 0):]
	return len(p), nil
}
