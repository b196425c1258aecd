package nodecmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/assistant"
	"codex-node/nodecmd/request"
	"codex-node/nodecmd/terminals"
)

const (
	threadsCapability = "codex-app-server-threads"
	chatCapability    = "codex-cli-sessions"
	// homeIDCapability tells a Gateway that Chat's turns check the home's id.
	homeIDCapability = "codex-cli-session-source"

	continueCommand = "codex.cli.session.resume"
)

// Command is one entry of the table: all that a Gateway can ask for.
type Command struct {
	Name string
	// Parallel is how many may run at once.
	Parallel int
	// RunsTurn marks a command that goes on when its link is lost.
	RunsTurn bool

	capability string
	optional   bool // declared only when asked for
	runsCodex  bool
	writesFile bool
	// assistantLevel, if it is not Off, alone decides whether the command is declared.
	assistantLevel assistant.Level

	// A command has one of these. page is for an answer that can be large.
	page     func(context.Context, []byte, *request.Permit) (jsontext.Value, error)
	call     func(context.Context, []byte) (jsontext.Value, error)
	terminal func(context.Context, []byte) (terminals.Request, error)
}

// IsTerminal tells a command for Node.Open from one for Node.Call.
func (c *Command) IsTerminal() bool { return c.terminal != nil }

func (n *Node) table() []*Command {
	return []*Command{
		{Name: "codex.appServer.threads.list.v1", capability: threadsCapability, Parallel: 4, call: n.listThreads},
		{Name: "codex.appServer.thread.turns.list.v1", capability: threadsCapability, Parallel: 4, page: n.catalog.ListTurns},
		{Name: "codex.sessionCatalog.transcript.read.v1", capability: threadsCapability, Parallel: 4, page: n.catalog.ReadTranscript},
		{Name: "codex.terminal.resume.v1", capability: threadsCapability, runsCodex: true, terminal: n.resumeTerminal},
		{Name: "codex.terminal.start.v1", capability: threadsCapability, optional: true, runsCodex: true, terminal: n.startTerminal},
		{Name: "terminal.upload", optional: true, writesFile: true, Parallel: 1, call: n.uploads.Save},
		{Name: "codex.cli.sessions.list", capability: chatCapability, optional: true, Parallel: 2, call: n.chat.List},
		{Name: continueCommand, capability: chatCapability, optional: true, runsCodex: true, Parallel: 8, RunsTurn: true, call: n.chat.Resume},
		{Name: assistant.CallCommand, assistantLevel: assistant.Events, Parallel: 4, call: n.assistant.Call},
		{Name: assistant.SendCommand, assistantLevel: assistant.Control, Parallel: 4, call: n.chat.Send},
		{Name: assistant.InterruptCommand, assistantLevel: assistant.Control, Parallel: 4, call: n.chat.Interrupt},
	}
}

func (n *Node) listThreads(ctx context.Context, params []byte) (jsontext.Value, error) {
	n.terminals.Locate(ctx) // on some systems our terminals are the only sign of an open thread
	return n.catalog.ListThreads(ctx, params)
}

// Surface chooses the commands that a node declares. The zero value is the default set.
type Surface struct {
	// Names, if any, is the exact set.
	Names []string
	All   bool
	// Assistant adds its own commands, which neither Names nor All can.
	Assistant assistant.Level
	// ReadOnly overrides the rest: nothing that starts a process, writes a file or changes a thread.
	ReadOnly bool
}

func (s Surface) assistantLevel() assistant.Level {
	if s.ReadOnly {
		return min(s.Assistant, assistant.Read)
	}
	return s.Assistant
}

func (s Surface) includes(c *Command) bool {
	changesThings := c.runsCodex || c.writesFile
	switch {
	case c.assistantLevel != assistant.Off:
		return c.assistantLevel <= s.assistantLevel()
	case s.ReadOnly && changesThings:
		return false
	case len(s.Names) > 0:
		return slices.Contains(s.Names, c.Name)
	}
	return s.All || !c.optional
}

// Names returns the name of every command that can be chosen by its name.
func Names() []string {
	return namesOf(slices.DeleteFunc(new(Node).table(), func(c *Command) bool { return c.assistantLevel != assistant.Off }))
}

func namesOf(commands []*Command) (names []string) {
	for _, c := range commands {
		names = append(names, c.Name)
	}
	return names
}

// ParseNames checks command names as a person typed them.
func ParseNames(typed []string) (names []string, err error) {
	known := Names()
	for _, name := range typed {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no command %q; choose from %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(names, known[i]) {
			names = append(names, known[i])
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("name at least one of %s", strings.Join(known, ", "))
	}
	return names, nil
}
