// Package assistant holds the tools that a node can publish to the Gateway's
// assistant. Each is a thin entry over what the command line calls, and none
// changes anything: a tool reaches everyone who may write to the assistant.
package assistant

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/request"
)

// The commands that a level declares.
const (
	// CallCommand is how the Gateway calls any tool.
	CallCommand = "mcp.tools.call.v1"
	// These two are never published as tools. As commands they reach only the Gateway's owner.
	SendCommand      = "codex.thread.send.v1"
	InterruptCommand = "codex.thread.interrupt.v1"
)

// pluginID is the name by which the Gateway's tool policy knows all our tools.
const pluginID = "codex-node"

// Options configure an Assistant.
type Options struct {
	Level Level
	// NodeName is this computer's name in the Gateway.
	NodeName    string
	NotifyAfter time.Duration
	Catalog     *catalog.Catalog
}

// Assistant answers calls of the tools. Its methods are safe for concurrent use.
type Assistant struct {
	options  Options
	computer Computer
	waits    waitLog
}

// New returns an Assistant. It publishes nothing at the level Off.
func New(options Options) *Assistant {
	return &Assistant{options: options, computer: ComputerNamed(options.NodeName)}
}

// Level is that of the options.
func (a *Assistant) Level() Level { return a.options.Level }

// Computer is what the tools' names call this computer.
func (a *Assistant) Computer() Computer { return a.computer }

// tool is one entry of the table of tools.
type tool struct {
	name        string
	level       Level
	description string
	// parameters is a JSON Schema. The Gateway checks a model's arguments against it,
	// but not those of someone who invokes the command directly.
	parameters string
	call       func(context.Context, *request.Params) (result, error)
}

func (a *Assistant) tools() []tool {
	all := []tool{
		{"events", Events, eventsDescription, eventsParameters, a.events},
		{"threads", Read, threadsDescription, threadsParameters, a.threads},
		{"read", Read, readDescription, readParameters, a.read},
		{"search", Read, searchDescription, searchParameters, a.search},
	}
	return slices.DeleteFunc(all, func(t tool) bool { return t.level > a.options.Level })
}

// Descriptor is a tool as the Gateway takes it. A key that it does not know would
// fail the whole list.
type Descriptor struct {
	PluginID    string         `json:"pluginId"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
	Command     string         `json:"command"`
	MCP         mcpName        `json:"mcp"`
}

type mcpName struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

// Descriptors returns the tools to publish.
func (a *Assistant) Descriptors() (descriptors []Descriptor) {
	for _, t := range a.tools() {
		descriptors = append(descriptors, Descriptor{
			PluginID:    pluginID,
			Name:        a.computer.toolName(t.name),
			Description: t.description,
			Parameters:  jsontext.Value(t.parameters),
			Command:     CallCommand,
			MCP:         mcpName{Server: a.computer.server(), Tool: t.name},
		})
	}
	return descriptors
}

// result is what a tool returns.
type result struct {
	// Content is what a model reads.
	Content []content `json:"content"`
	// Structured is what a script gets. A model reads it too, so nothing is said in both.
	Structured *eventsPage `json:"structuredContent,omitzero"`
	IsError    bool        `json:"isError,omitzero"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textResult(text string) result { return result{Content: []content{{"text", text}}} }

// Call answers CallCommand. A failure that has words of its own is a result, since the
// Gateway would wrap a failed command in a long warning.
func (a *Assistant) Call(ctx context.Context, params []byte) (jsontext.Value, error) {
	answer, err := a.call(ctx, params)
	if failure, ok := errors.AsType[*request.Error](err); ok {
		if failure.Cause != nil {
			a.options.Catalog.Home.Log.Error("a tool failed", "error", err)
		}
		answer = textResult(failure.Message)
		answer.IsError = true
	} else if err != nil {
		return nil, err
	}
	return json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
}

func (a *Assistant) call(ctx context.Context, params []byte) (result, error) {
	const maxName = 128
	p := request.Parse(params)
	server, name := p.Required("server", maxName), p.Required("tool", maxName)
	arguments := p.Object("arguments")
	if err := p.Err(); err != nil {
		return result{}, err
	}
	for _, t := range a.tools() {
		if t.name == name && server == a.computer.server() {
			return t.call(ctx, arguments)
		}
	}
	return result{}, request.Invalid("this node publishes no tool %q of a server %q", name, server)
}
