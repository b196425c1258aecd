package codex

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Model stands in for OpenAI: it serves as much of the Responses API as Codex
// needs, following a script or else the keywords in the prompt.
type Model struct {
	server  *httptest.Server
	release chan struct{}
	scripts sync.Map // prompt to []Step
}

func startModel() *Model {
	m := &Model{release: make(chan struct{})}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/responses", m.respond)
	routes.Handle("POST /mcp", new(mcpServer))
	m.server = httptest.NewServer(routes)
	return m
}

func (m *Model) close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Script sets what the model does when it is given exactly that prompt.
func (m *Model) Script(prompt string, steps ...Step) { m.scripts.Store(prompt, steps) }

// Release lets one turn go on from its [hold], waiting for it to get there.
func (m *Model) Release(ctx context.Context) error {
	select {
	case m.release <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("no turn is waiting at a [hold]: %w", context.Cause(ctx))
	}
}

type modelRequest struct {
	Input []struct {
		Type    string         `json:"type"`
		Role    string         `json:"role"`
		Content []textPart     `json:"content"`
		Output  jsontext.Value `json:"output"`
	} `json:"input"`
	Text struct {
		Format struct {
			Schema struct {
				Properties map[string]jsontext.Value `json:"properties"`
			} `json:"schema"`
		} `json:"format"`
	} `json:"text"`
}

// injected matches the context that Codex adds in the user's name.
var injected = regexp.MustCompile(`^</?[a-z_]+[ >]`)

func (m *Model) steps(request modelRequest) []Step {
	if len(request.Text.Format.Schema.Properties) > 0 {
		// Codex wants a title. Without one it names the row after a prompt, which says more than a made-up name.
		return []Step{Fail("The mock model writes no titles.")}
	}
	prompt, answered := "", 0
	var outputs []jsontext.Value
	for _, item := range request.Input {
		if strings.HasSuffix(item.Type, "_output") {
			outputs = append(outputs, item.Output)
			answered++
		}
		for _, part := range item.Content {
			if item.Role == "user" && part.Text != "" && !injected.MatchString(part.Text) {
				prompt, answered = part.Text, 0
			}
		}
	}
	if script, ok := m.scripts.Load(prompt); ok {
		return withLastID(due(script.([]Step), answered), outputs)
	}
	return due(obey(prompt), answered)
}

type modelEvent struct {
	Type         string         `json:"type"`
	Response     *modelResponse `json:"response,omitzero"`
	Item         *outputItem    `json:"item,omitzero"`
	ItemID       string         `json:"item_id,omitzero"`
	Delta        string         `json:"delta,omitzero"`
	SummaryIndex int            `json:"summary_index"`
}

type modelResponse struct {
	ID    string      `json:"id"`
	Error *modelError `json:"error,omitzero"`
}

type modelError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (m *Model) respond(w http.ResponseWriter, r *http.Request) {
	var request modelRequest
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event modelEvent) { // errors mean that Codex has hung up, which ends r's context
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event.Type, data)
		_ = http.NewResponseController(w).Flush()
	}
	response := &modelResponse{ID: "resp_" + rand.Text()}
	send(modelEvent{Type: "response.created", Response: response})
	for _, step := range m.steps(request) {
		switch {
		case step.item != nil:
			stream(*step.item, send)
		case step.failure != "":
			response.Error = &modelError{Code: "invalid_prompt", Message: step.failure}
			send(modelEvent{Type: "response.failed", Response: response})
			return
		default:
			m.wait(r.Context(), step, send)
		}
	}
	send(modelEvent{Type: "response.completed", Response: response})
}

func (m *Model) wait(ctx context.Context, step Step, send func(modelEvent)) {
	var released <-chan struct{}
	var elapsed, twitch <-chan time.Time
	if step.hold {
		released = m.release
	} else {
		elapsed = time.After(step.pause)
	}
	if step.fidget {
		twitch = time.Tick(20 * time.Millisecond)
	}
	for n := 0; ; n++ {
		select {
		case <-twitch:
			// With spaces between them, each letter costs Codex a cursor movement.
			stream(*Think("**" + strings.Repeat(strconv.Itoa(n%10)+" ", 50) + "...**").item, send)
			continue
		case <-released:
		case <-elapsed:
		case <-ctx.Done():
		}
		return
	}
}

// stream sends an item. Codex's terminal shows text only as it arrives in deltas.
func stream(item outputItem, send func(modelEvent)) {
	item.ID = "item_" + rand.Text()
	opening := item
	switch {
	case item.Content != nil:
		opening.Content = []textPart{}
		send(modelEvent{Type: "response.output_item.added", Item: &opening})
		send(modelEvent{Type: "response.output_text.delta", ItemID: item.ID, Delta: item.Content[0].Text})
	case item.Summary != nil:
		opening.Summary = []textPart{}
		send(modelEvent{Type: "response.output_item.added", Item: &opening})
		send(modelEvent{Type: "response.reasoning_summary_text.delta", ItemID: item.ID, Delta: item.Summary[0].Text})
	case item.Name != "":
		item.CallID = "call_" + rand.Text()
	}
	send(modelEvent{Type: "response.output_item.done", Item: &item})
}
