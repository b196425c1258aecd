package daemon

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"codex-node/store/rawjson"
)

// Kind says what a request asks for.
type Kind string

// The kinds of request.
const (
	Command     Kind = "command"     // to run a command
	FileChange  Kind = "fileChange"  // to change files, which only the rollout names
	Permissions Kind = "permissions" // to have more of the disk or the network
	ToolCall    Kind = "toolCall"    // to call an MCP server's tool
	Form        Kind = "form"        // an MCP server's own question
	Question    Kind = "question"
)

// Request is what a thread asks of the user. Its texts come from the model or an MCP
// server, uncut and uncleaned.
type Request struct {
	Kind Kind
	// ItemID is the id of the call in the rollout, unless a script made the call.
	ItemID string
	// Command is as it would be run, with its shell, in Cwd.
	Command, Cwd string
	// Reason is why Codex asks, if it says.
	Reason string
	// Server is the MCP server of a ToolCall or a Form.
	Server string
	// Message is the text of a ToolCall or a Form, or else the access that is asked for.
	Message string
	// Choices are the answers to a Command that Codex offers, in plain words.
	Choices   []string
	Questions []Query
}

// Query is one question of a request.
type Query struct {
	Text    string
	Options []Option
}

// Option is an answer that a question offers.
type Option struct{ Label, Description string }

// Pending returns what a thread waits for, oldest first. There is nothing if it no longer
// waits, or asks in a way that we do not know. It uses a short connection of its own.
func (c *Client) Pending(ctx context.Context, threadID string) ([]Request, error) {
	_, requests, err := c.pending(ctx, threadID)
	return requests, err
}

// pending also reports whether the thread still waits.
func (c *Client) pending(ctx context.Context, threadID string) (waits bool, requests []Request, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return false, nil, err
	}
	defer conn.close()
	t, _, err := conn.read(ctx, threadID)
	if err != nil || !t.Waits() {
		return false, nil, err
	}
	if err := conn.subscribe(ctx, threadID); err != nil {
		return false, nil, err
	}
	first, waits, err := conn.awaitRequest(ctx)
	if err != nil || !first.isRequest {
		return waits, nil, err
	}
	// The daemon repeats the requests together, so the others come before this answer.
	if _, err := conn.call(ctx, "thread/unsubscribe", threadParams{ThreadID: threadID}); err != nil {
		return false, nil, err
	}
	for _, m := range append([]message{first}, conn.backlog...) {
		if r := parseRequest(m); r.Kind != "" {
			requests = append(requests, r)
		}
	}
	return true, requests, nil
}

// awaitRequest returns the subscribed thread's first request, unless the wait ends first
// or the daemon repeats none.
func (c *conn) awaitRequest(ctx context.Context) (request message, waits bool, err error) {
	errNone := errors.New("no request")
	ctx, cancel := context.WithTimeoutCause(ctx, noticeTimeout, errNone)
	defer cancel()
	for {
		m, err := c.next(ctx)
		switch {
		case errors.Is(err, errNone):
			return message{}, true, nil
		case err != nil:
			return message{}, false, err
		case m.threadID != c.subscribed:
		case m.isRequest:
			return m, true, nil
		case m.method == statusChanged && !m.thread().Waits():
			return message{}, false, nil
		}
	}
}

// parseRequest leaves Kind empty for any message that is not a known request to the user.
func parseRequest(m message) Request {
	p := m.params
	r := Request{ItemID: p.Get("itemId").Text(), Cwd: p.Get("cwd").Text(), Reason: p.Get("reason").Text()}
	switch m.method {
	case "item/commandExecution/requestApproval":
		r.Kind = Command
		r.Command = p.Get("command").Text()
		r.Choices = describeDecisions(p.Get("availableDecisions"))
		r.Message = describePermissions(p.Get("additionalPermissions"))
		if host := p.Get("networkApprovalContext").Get("host").Text(); host != "" {
			r.Message = "network access to " + host
		}
	case "item/fileChange/requestApproval":
		r.Kind = FileChange
	case "item/permissions/requestApproval":
		r.Kind = Permissions
		r.Message = describePermissions(p.Get("permissions"))
	case "mcpServer/elicitation/request":
		r.Kind = Form
		if p.Get("_meta").Get("codex_approval_kind").Is("mcp_tool_call") {
			r.Kind = ToolCall
		}
		r.Server = p.Get("serverName").Text()
		r.Message = cmp.Or(p.Get("message").Text(), p.Get("title").Text())
	case "item/tool/requestUserInput":
		r.Kind = Question
		r.Questions = ParseQuestions(p.Get("questions"))
	}
	return r
}

// ParseQuestions reads the questions of a request, or of the tool call that led to it.
func ParseQuestions(list rawjson.Value) (questions []Query) {
	for q := range list.Elements() {
		query := Query{Text: q.Get("question").Text()}
		for option := range q.Get("options").Elements() {
			query.Options = append(query.Options, Option{option.Get("label").Text(), option.Get("description").Text()})
		}
		questions = append(questions, query)
	}
	return questions
}

// decisions puts Codex's names for the answers to an approval into words.
var decisions = map[string]string{
	"accept":                        "Yes",
	"acceptForSession":              "Yes, for the rest of this session",
	"acceptWithExecpolicyAmendment": "Yes, and always for commands that start like this",
	"applyNetworkPolicyAmendment":   "Save a rule for this host",
	"decline":                       "No",
	"cancel":                        "No, and stop the turn",
}

// describeDecisions takes a list whose elements are a name, or an object with the name as its one key.
func describeDecisions(list rawjson.Value) (choices []string) {
	for decision := range list.Elements() {
		name := decision.Text()
		for _, member := range decision.Members() {
			name = string(member.Name)
		}
		if words, known := decisions[name]; known {
			choices = append(choices, words)
		}
	}
	return choices
}

func describePermissions(permissions rawjson.Value) string {
	var parts []string
	if permissions.Get("network").Get("enabled").IsTrue() {
		parts = append(parts, "network access")
	}
	for _, access := range [...]string{"read", "write"} {
		for path := range permissions.Get("fileSystem").Get(access).Elements() {
			parts = append(parts, access+" access to "+path.Text())
		}
	}
	return strings.Join(parts, ", ")
}
