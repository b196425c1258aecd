package nodecmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"codex-node/nodecmd/request"
	"codex-node/pty"
	"codex-node/store/storetest"
)

type homePage struct {
	HomeID      string `json:"sourceHomeId"`
	CanContinue bool   `json:"canContinueCodex"`
	NextCursor  string `json:"nextCursor"`
}

func listHomePage(t *testing.T, n *Node, params string) (page homePage) {
	t.Helper()
	payload, err := n.Call(t.Context(), n.declared[0], []byte(params), nil)
	if err == nil {
		err = json.Unmarshal(payload, &page)
	}
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestHomeIDIsStableAndOpaque(t *testing.T) {
	home := storetest.New(t)
	home.AddMany(2, nil)
	n := newNode(t, Options{CodexHome: home.Dir})
	first := listHomePage(t, n, `{"limit":1}`)
	if first.HomeID == "" || len(first.HomeID) > 256 || strings.Contains(first.HomeID, "codex") {
		t.Errorf("the id is %q", first.HomeID)
	}
	if second := listHomePage(t, n, `{"cursor":"`+first.NextCursor+`"}`); second.HomeID != first.HomeID {
		t.Errorf("the second page has %q, the first %q", second.HomeID, first.HomeID)
	}
	if other := listHomePage(t, newNode(t, Options{}), `{}`); other.HomeID == first.HomeID || other.HomeID == "" {
		t.Errorf("another home has the id %q", other.HomeID)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home.Dir, link); err != nil {
		t.Skip("no links here:", err)
	}
	if linked := listHomePage(t, newNode(t, Options{CodexHome: link}), `{}`); linked.HomeID != first.HomeID {
		t.Errorf("through a link the id is %q, and otherwise %q", linked.HomeID, first.HomeID)
	}
}

func TestContinueIsOfferedOnlyWithChatsCommands(t *testing.T) {
	for surface, want := range map[*Surface]bool{{}: false, {All: true}: true, {All: true, ReadOnly: true}: false} {
		n := newNode(t, Options{Surface: *surface, Codex: "codex"})
		declared := slices.Contains(n.Capabilities(), "codex-cli-session-source")
		if page := listHomePage(t, n, `{}`); page.CanContinue != want || declared != want {
			t.Errorf("%+v: the page says %t, and the capabilities are %q", *surface, page.CanContinue, n.Capabilities())
		}
	}
}

// Codex is a program that does not exist, so a command that gets as far as starting
// it is unavailable, and not invalid.
func TestEveryCommandTakesOurHomeIDAndNoOther(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{}).ID
	n := newNode(t, Options{CodexHome: home.Dir, Codex: filepath.Join(t.TempDir(), "codex"), Surface: Surface{All: true}})
	ours := listHomePage(t, n, `{}`).HomeID
	for name, params := range map[string]string{
		"codex.appServer.threads.list.v1":         `"limit":100`,
		"codex.appServer.thread.turns.list.v1":    `"threadId":"` + id + `"`,
		"codex.sessionCatalog.transcript.read.v1": `"threadId":"` + id + `"`,
		"codex.terminal.resume.v1":                `"threadId":"` + id + `","cols":80,"rows":24`,
		"codex.cli.sessions.list":                 `"searchAll":true`,
		"codex.cli.session.resume":                `"sessionId":"` + id + `","prompt":"go on","agentId":"main"`,
	} {
		command, err := n.Find(name)
		if err != nil {
			t.Fatal(err)
		}
		for homeID, wantRefusal := range map[string]bool{ours: false, "another": true} {
			params := []byte(`{"sourceHomeId":"` + homeID + `",` + params + `}`)
			if command.IsTerminal() {
				err = n.Open(t.Context(), command, params, pty.NewViewer("test"))
			} else {
				_, err = n.Call(t.Context(), command, params, nil)
			}
			refused := err != nil && request.Public(err).Code == request.CodeInvalid
			if refused != wantRefusal {
				t.Errorf("%s with the id %s gave %v", name, homeID, err)
			}
		}
	}
}
