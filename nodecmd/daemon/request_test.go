//go:build unix

package daemon

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/daemon/daemontest"
	"codex-node/store/rawjson"
)

var requests = []struct {
	method, params string
	want           Request
}{
	{
		"item/commandExecution/requestApproval",
		`"itemId":"c1","reason":"May I?","command":"bash -c 'touch x'","cwd":"/w","availableDecisions":["accept",{"acceptWithExecpolicyAmendment":{}},"new","cancel"]`,
		Request{
			Kind: Command, ItemID: "c1", Reason: "May I?", Command: "bash -c 'touch x'", Cwd: "/w",
			Choices: []string{"Yes", "Yes, and always for commands that start like this", "No, and stop the turn"},
		},
	},
	{
		"item/commandExecution/requestApproval", `"command":null,"networkApprovalContext":{"host":"example.org"}`,
		Request{Kind: Command, Message: "network access to example.org"},
	},
	{
		"item/commandExecution/requestApproval", `"command":"make","additionalPermissions":{"fileSystem":{"write":["/out"]}}`,
		Request{Kind: Command, Command: "make", Message: "write access to /out"},
	},
	{"item/fileChange/requestApproval", `"itemId":"c2","reason":null`, Request{Kind: FileChange, ItemID: "c2"}},
	{
		"item/permissions/requestApproval", `"permissions":{"network":{"enabled":true},"fileSystem":{"read":null,"write":["/etc"]}}`,
		Request{Kind: Permissions, Message: "network access, write access to /etc"},
	},
	{
		"mcpServer/elicitation/request", `"serverName":"s","_meta":{"codex_approval_kind":"mcp_tool_call"},"message":"Allow?"`,
		Request{Kind: ToolCall, Server: "s", Message: "Allow?"},
	},
	{"mcpServer/elicitation/request", `"serverName":"s","_meta":null,"message":"Which?"`, Request{Kind: Form, Server: "s", Message: "Which?"}},
	{
		"item/tool/requestUserInput", `"questions":[{"header":"DB","question":"Which?","options":[{"label":"SQLite","description":"One file"}]},{"question":"Why?","options":null}]`,
		Request{Kind: Question, Questions: []Query{{"Which?", []Option{{"SQLite", "One file"}}}, {Text: "Why?"}}},
	},
}

func TestPendingReadsEveryRequestAndAnswersNone(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	daemon.Request(d.thread.ID, daemontest.WaitingOnApproval, "item/future/request", `"itemId":"c0"`)
	var all []Request
	for _, r := range requests {
		daemon.Request(d.thread.ID, daemontest.WaitingOnApproval, r.method, r.params)
		all = append(all, r.want)
	}
	got, err := d.Pending(t.Context(), d.thread.ID)
	wantError(t, err, nil)
	want(t, got, all)
	awaitNoSubscription(daemon)
}

func TestPendingSubscribesOnlyToAThreadThatWaits(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	for _, status := range []daemontest.Status{daemontest.NotLoaded, daemontest.Idle, daemontest.Active} {
		daemon.Set(d.thread.ID, status)
		got, err := d.Pending(t.Context(), d.thread.ID)
		wantError(t, err, nil)
		want(t, got, nil)
	}
	want(t, daemon.Calls("thread/resume"), nil)
}

func TestPendingWithNoRequest(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	daemon.Set(d.thread.ID, daemontest.WaitingOnApproval)
	waits, got, err := d.pending(t.Context(), d.thread.ID)
	if !waits || got != nil || err != nil {
		t.Errorf("when none is repeated: got %v, %v, %v", waits, got, err)
	}

	daemon.Override("thread/resume", func() string {
		daemon.Set(d.thread.ID, daemontest.Active)
		return `"result":{}`
	})
	waits, got, err = d.pending(t.Context(), d.thread.ID)
	if waits || got != nil || err != nil {
		t.Errorf("when it was just answered: got %v, %v, %v", waits, got, err)
	}
}

func FuzzParseRequest(f *testing.F) {
	for _, r := range requests {
		f.Add(r.method, "{"+r.params+"}")
	}
	f.Fuzz(func(t *testing.T, method, params string) {
		if !jsontext.Value(params).IsValid() {
			return // the connection drops such a frame
		}
		got := parseRequest(message{method: method, params: rawjson.Value(params)})
		if without := parseRequest(message{method: method}); (got.Kind == "") != (without.Kind == "") {
			t.Errorf("the params decide whether the request is known: %q and %q", got.Kind, without.Kind)
		}
	})
}
