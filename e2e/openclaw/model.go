package openclaw

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Model stands in for the model of the Gateway's assistant. It serves as much of the
// chat completions API as the Gateway needs, and asks a function what to do.
type Model struct {
	server *httptest.Server
	decide func(Conversation) Move
	calls  atomic.Int64
}

// Conversation is what the model knows of the turn that it is in.
type Conversation struct {
	// Prompt is the newest message of the user's, with whatever the Gateway wrapped it in.
	Prompt string
	// Tools holds the names of those on offer.
	Tools []string
	// Results holds what the tools called in this turn have returned, oldest first.
	Results []string
}

// Move is a call of Tool with Arguments or, if there is no Tool, the reply Text.
type Move struct {
	Tool      string
	Arguments Params
	Text      string
}

// StartModel starts a model on loopback. The caller closes it.
func StartModel(decide func(Conversation) Move) *Model {
	m := &Model{decide: decide}
	m.server = httptest.NewServer(http.HandlerFunc(m.respond))
	return m
}

// Close stops the model.
func (m *Model) Close() { m.server.Close() }

// URL is the base of its API.
func (m *Model) URL() string { return m.server.URL + "/v1" }

// Calls counts the requests so far.
func (m *Model) Calls() int64 { return m.calls.Load() }

type completionRequest struct {
	Messages []struct {
		Role string `json:"role"`
		// Content is a string, or a list of parts.
		Content jsontext.Value `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Function toolFunction `json:"function"`
	} `json:"tools"`
}

type toolFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type toolCall struct {
	Index    int          `json:"index"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function toolFunction `json:"function"`
}

type choice struct {
	Delta struct {
		Role      string     `json:"role"`
		Content   string     `json:"content,omitzero"`
		ToolCalls []toolCall `json:"tool_calls,omitzero"`
	} `json:"delta"`
	FinishReason string `json:"finish_reason"`
}

func (m *Model) respond(w http.ResponseWriter, r *http.Request) {
	m.calls.Add(1)
	var request completionRequest
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	move := m.decide(request.conversation())
	answer := choice{FinishReason: "stop"}
	answer.Delta.Role, answer.Delta.Content = "assistant", move.Text
	if move.Tool != "" {
		arguments, _ := json.Marshal(move.Arguments) // they are plain values
		answer.FinishReason = "tool_calls"
		answer.Delta.ToolCalls = []toolCall{{ID: "call_" + rand.Text(), Type: "function", Function: toolFunction{move.Tool, string(arguments)}}}
	}
	encoded, _ := json.Marshal(answer)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"id\":%q,\"object\":\"chat.completion.chunk\",\"choices\":[%s]}\n\ndata: [DONE]\n\n", rand.Text(), encoded)
}

func (r completionRequest) conversation() (c Conversation) {
	for _, tool := range r.Tools {
		c.Tools = append(c.Tools, tool.Function.Name)
	}
	previousRole := ""
	for _, message := range r.Messages {
		switch {
		case message.Role == "tool":
			c.Results = append(c.Results, textOf(message.Content))
		case message.Role != "user":
		case previousRole == "user" || previousRole == "tool": // context that the Gateway adds in the user's name
			c.Prompt += "\n" + textOf(message.Content)
		default:
			c.Prompt, c.Results = textOf(message.Content), nil
		}
		previousRole = message.Role
	}
	return c
}

func textOf(content jsontext.Value) (text string) {
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var parts []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(content, &parts) // content of another shape has no text
	for _, part := range parts {
		text += part.Text
	}
	return text
}
