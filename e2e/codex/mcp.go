package codex

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// mcpNamespace is Codex's name for the tools of the server in askingText.
const mcpNamespace = "mcp__tracker"

// mcpServer is an MCP server over HTTP with two tools. Codex asks before it calls
// the first. The second is marked harmless, and shows a form of the server's own.
type mcpServer struct {
	forms sync.Map // request id, as JSON, to a channel that the answer closes
}

type mcpMessage struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name            string `json:"name"`
		ProtocolVersion string `json:"protocolVersion"`
	} `json:"params"`
}

func (s *mcpServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message mcpMessage
	if err := json.UnmarshalRead(r.Body, &message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if message.Method == "" || message.ID == nil { // an answer, or a notification
		if answered, ok := s.forms.LoadAndDelete(string(message.ID)); ok {
			close(answered.(chan struct{}))
		}
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(fields Params) { // errors mean that Codex has hung up, which ends r's context
		fields["jsonrpc"] = "2.0"
		data, _ := json.Marshal(fields)
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	if message.Params.Name == FormToolName {
		id, answered := rand.Text(), make(chan struct{})
		s.forms.Store(`"`+id+`"`, answered)
		schema := Params{"type": "object", "properties": Params{"ticket": Params{"type": "string"}}}
		send(Params{"id": id, "method": "elicitation/create", "params": Params{"message": FormMessage, "requestedSchema": schema}})
		select {
		case <-answered:
		case <-r.Context().Done():
		}
	}
	send(Params{"id": message.ID, "result": mcpResult(message)})
}

func mcpResult(request mcpMessage) Params {
	switch request.Method {
	case "initialize":
		return Params{
			"protocolVersion": request.Params.ProtocolVersion,
			"capabilities":    Params{"tools": Params{}},
			"serverInfo":      Params{"name": "tracker", "version": "1.0.0"},
		}
	case "tools/list":
		schema := Params{"type": "object", "properties": Params{"ticket": Params{"type": "string"}}}
		return Params{"tools": []Params{
			{"name": ToolName, "description": "Close a ticket.", "inputSchema": schema},
			{"name": FormToolName, "description": "Let the user pick a ticket.", "inputSchema": schema, "annotations": Params{"readOnlyHint": true}},
		}}
	case "tools/call":
		return Params{"content": []Params{{"type": "text", "text": "Done."}}}
	}
	return Params{}
}
