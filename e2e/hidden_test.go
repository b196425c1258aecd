//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/peers"
)

// Codex gives no preview to a thread that began with a paste or a delegation, and so
// leaves it out of its own list.
func TestThreadsThatCodexHidesAreListed(t *testing.T) {
	t.Parallel()
	const (
		paste      = "# Files mentioned by the user:\n\n## Long brief: /tmp/pasted-text.txt\n\n## My request for Codex:\n"
		delegation = "<codex_delegation>\n  <source_thread_id>parent</source_thread_id>\n  <input>Port the parser</input>\n</codex_delegation>"
	)
	dir := must(os.MkdirTemp(suite.dir, "user"))(t) //nolint:usetesting // t.TempDir is too long a path for a socket
	home := must(codex.NewHome(suite.codex[peers.CodexVersion], dir, codex.Options{}))(t)
	t.Cleanup(home.Close)
	server := must(home.AppServer(t.Context()))(t)
	titles := map[string]string{}
	for _, mode := range []string{"legacy", "paginated"} {
		start := codex.Params{"cwd": home.Project, "historyMode": mode}
		pasted, delegated := must(server.StartThread(start))(t), must(server.StartThread(start))(t)
		check(t, server.Turn(pasted, paste))
		output := codex.Params{"name": "create_thread", "namespace": "codex_app", "output": delegation}
		check(t, server.Call("turn/start", codex.Params{"threadId": delegated, "input": []any{}, "toolOutput": output}, nil))
		check(t, server.WaitTurn(delegated))
		titles[pasted], titles[delegated] = "Long brief", "Port the parser"
	}
	var listed struct {
		Data []struct{ ID, Preview string } `json:"data"`
	}
	check(t, server.Call("thread/list", codex.Params{}, &listed))
	if len(listed.Data) >= len(titles) {
		t.Errorf("Codex now lists them all by itself: %+v", listed.Data)
	}
	check(t, server.Close())

	n := &node.Node{Binary: suite.binary, Home: home}
	for id, title := range titles {
		list := string(must(n.Command(t.Context(), "threads", "--json", "--search", title).Output())(t))
		if !strings.Contains(list, id) {
			t.Errorf("%q is not in %s", title, list)
		}
		// The mock model repeats the prompt, so only the first message is looked at.
		var items []struct{ Type, Text string }
		check(t, json.Unmarshal(must(n.Command(t.Context(), "show", "--json", id).Output())(t), &items))
		if first := items[0]; first.Type != "userMessage" || !strings.Contains(first.Text, title) || strings.ContainsAny(first.Text, "#<") {
			t.Errorf("%q begins with %+v", title, first)
		}
	}
}
