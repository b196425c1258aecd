package nodecmd

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/assistant"
	"codex-node/nodecmd/request"
)

func newNode(t *testing.T, options Options) *Node {
	options.UploadDir = t.TempDir()
	if options.CodexHome == "" {
		options.CodexHome = t.TempDir()
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	n := New(options)
	t.Cleanup(func() { n.Close() })
	return n
}

func TestSurface(t *testing.T) {
	reads := []string{"codex.appServer.threads.list.v1", "codex.appServer.thread.turns.list.v1", "codex.sessionCatalog.transcript.read.v1"}
	with := func(more ...string) []string { return slices.Concat(reads, more) }
	for _, c := range []struct {
		name    string
		surface Surface
		codex   string
		want    []string
	}{
		{"default", Surface{}, "codex", with("codex.terminal.resume.v1")},
		{"no codex", Surface{All: true}, "", with("terminal.upload", "codex.cli.sessions.list")},
		{"all", Surface{All: true}, "codex", with("codex.terminal.resume.v1", "codex.terminal.start.v1", "terminal.upload", "codex.cli.sessions.list", "codex.cli.session.resume")},
		{"named", Surface{Names: []string{"terminal.upload"}}, "codex", []string{"terminal.upload"}},
		{"read-only over all", Surface{All: true, ReadOnly: true}, "codex", with("codex.cli.sessions.list")},
		{"read-only over names", Surface{Names: with("terminal.upload", "codex.terminal.resume.v1"), ReadOnly: true}, "codex", reads},
	} {
		n := newNode(t, Options{Surface: c.surface, Codex: c.codex})
		if got := n.Commands(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.name, got)
		}
		for _, name := range Names() {
			if _, err := n.Find(name); (err == nil) != slices.Contains(c.want, name) {
				t.Errorf("%s: finding %s: %v", c.name, name, err)
			}
		}
	}
}

func TestAPanicFailsOneRequest(t *testing.T) {
	var log bytes.Buffer
	n := newNode(t, Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	broken := &Command{Name: "broken", call: func(context.Context, []byte) (jsontext.Value, error) { panic("at /secret/path") }}
	if _, err := n.Call(t.Context(), broken, nil, nil); err == nil || strings.Contains(request.Public(err).Message, "secret") {
		t.Errorf("got %v", err)
	}
	if page, err := n.Call(t.Context(), n.declared[0], nil, nil); !bytes.HasPrefix(page, []byte(`{"sessions":[],`)) {
		t.Errorf("the next request got %s, %v", page, err)
	}
	n.Close()
	if !strings.Contains(log.String(), "/secret/path") {
		t.Errorf("the log has %q", &log)
	}
}

func TestEndAllCancelsARunningTurnAndNoLaterOne(t *testing.T) {
	n := newNode(t, Options{})
	turn := &Command{RunsTurn: true, call: func(ctx context.Context, params []byte) (jsontext.Value, error) {
		if params != nil {
			n.EndAll("of the test")
			<-ctx.Done()
		}
		return nil, ctx.Err()
	}}
	_, first := n.Call(t.Context(), turn, []byte("{}"), nil)
	if _, later := n.Call(t.Context(), turn, nil, nil); first == nil || later != nil {
		t.Errorf("got %v, then %v", first, later)
	}
}

func TestOnlyTheAssistantsLevelDeclaresItsCommands(t *testing.T) {
	const call, send, interrupt = "mcp.tools.call.v1", "codex.thread.send.v1", "codex.thread.interrupt.v1"
	for _, c := range []struct {
		surface Surface
		want    []string
		tools   int
	}{
		{Surface{All: true}, nil, 0},
		{Surface{Names: []string{call, send, interrupt}}, nil, 0},
		{Surface{Assistant: assistant.Events}, []string{call}, 1},
		{Surface{Assistant: assistant.Read, Names: []string{"terminal.upload"}}, []string{call}, 4},
		{Surface{Assistant: assistant.Control}, []string{call, send, interrupt}, 4},
		{Surface{Assistant: assistant.Control, ReadOnly: true}, []string{call}, 4},
	} {
		n := newNode(t, Options{Surface: c.surface})
		got := slices.DeleteFunc(n.Commands(), func(name string) bool { return slices.Contains(Names(), name) })
		if tools := len(n.Assistant().Descriptors()); !slices.Equal(got, c.want) || tools != c.tools {
			t.Errorf("%+v declares %q and publishes %d tools", c.surface, got, tools)
		}
	}
}
